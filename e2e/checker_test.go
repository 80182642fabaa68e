package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/schemas"
)

// findings holds the breaches of each guarantee.
type findings map[string][]string

func (f findings) add(guarantee, format string, args ...any) {
	f[guarantee] = append(f[guarantee], fmt.Sprintf(format, args...))
}

func (f findings) String() string {
	var lines []string
	for _, guarantee := range slices.Sorted(maps.Keys(f)) {
		breaches := f[guarantee]
		lines = append(lines, fmt.Sprintf("%q is breached %d times, such as:\n\t%s", guarantee, len(breaches), strings.Join(breaches[:min(len(breaches), 3)], "\n\t")))
	}
	return strings.Join(lines, "\n")
}

func compare[K, V comparable](found findings, guarantee string, got, want map[K]V) {
	for key, wanted := range want {
		if value, ok := got[key]; !ok {
			found.add(guarantee, "%v is missing; want %v", key, wanted)
		} else if value != wanted {
			found.add(guarantee, "%v has %v; want %v", key, value, wanted)
		}
	}
	for key, value := range got {
		if _, ok := want[key]; !ok {
			found.add(guarantee, "%v has %v; want nothing", key, value)
		}
	}
}

const oneScoreEach = "one score for each view"

// result is the latest record of a task or a worker.
type result struct {
	Label   string `json:"label"`
	Labels  int    `json:"labels"`
	Banned  bool   `json:"banned"`
	Version uint64 `json:"version"`
	// value is empty after a tombstone.
	value string
}

// outputs is what a read_committed consumer ends up with.
type outputs struct {
	tasks, workers map[name]result
	scores         []schemas.Score
}

// checkOutputs holds the output topics to what the input topics imply.
func (d *deployment) checkOutputs(want *expected, found findings) *outputs {
	got := &outputs{tasks: d.results(schemas.TopicTaskResults, found), workers: d.results(schemas.TopicWorkerResults, found)}
	count := func(r result) int { return r.Labels }
	compare(found, "each task's label count is exact", mapValues(got.tasks, count), want.tasks)
	compare(found, "each worker's label count is exact", mapValues(got.workers, count), want.workers)
	for worker, r := range got.workers {
		if r.Banned != want.banned[worker] {
			found.add("the latest ban or unban stands", "%v has banned = %t", worker, r.Banned)
		}
	}
	views := map[view]int{}
	d.read(schemas.TopicScores, func(record *kgo.Record) error {
		var score schemas.Score
		err := json.Unmarshal(record.Value, &score)
		views[view{score.Session, score.User, score.Video}]++
		got.scores = append(got.scores, score)
		return err
	})
	for erased, count := range want.erasedViews { // each has one score or none
		if views[erased] -= min(max(views[erased]-want.views[erased], 0), count); views[erased] == 0 {
			delete(views, erased)
		}
	}
	compare(found, oneScoreEach, views, want.views)
	d.checkDeadLetters(want, found)
	d.checkModelUpdates(found)
	return got
}

func mapValues[K comparable, V, W any](from map[K]V, convert func(V) W) map[K]W {
	to := make(map[K]W, len(from))
	for key, value := range from {
		to[key] = convert(value)
	}
	return to
}

// results returns each key's last record, unless that is a tombstone.
func (d *deployment) results(topic schemas.Topic, found findings) map[name]result {
	latest := map[name]result{}
	d.read(topic, func(record *kgo.Record) error {
		project, id, _ := strings.Cut(string(record.Key), "/")
		key := name{project, id}
		before, now := latest[key], result{value: string(record.Value)}
		if record.Value == nil {
			now.Version = before.Version
		} else if err := json.Unmarshal(record.Value, &now); err != nil {
			return err
		} else if now.Version <= before.Version {
			found.add("versions only grow", "%v in %s has %d after %d", key, topic, now.Version, before.Version)
		}
		latest[key] = now
		return nil
	})
	maps.DeleteFunc(latest, func(_ name, r result) bool { return r.value == "" })
	return latest
}

func (d *deployment) checkDeadLetters(want *expected, found findings) {
	const guarantee = "one dead letter for each bad record"
	copies := map[place]int{}
	d.read(schemas.TopicDeadLetters, func(record *kgo.Record) error {
		headers := map[string]string{}
		for _, header := range record.Headers {
			headers[header.Key] = string(header.Value)
		}
		partition, _ := strconv.ParseInt(headers["partition"], 10, 32)
		offset, _ := strconv.ParseInt(headers["offset"], 10, 64)
		at := place{headers["topic"], int32(partition), offset}
		if copies[at]++; headers["reason"] == "" || !bytes.Contains(record.Value, []byte(want.deadLetters[at])) {
			found.add(guarantee, "%v has the reason %q and the value %q", at, headers["reason"], record.Value)
		}
		return nil
	})
	compare(found, guarantee, copies, mapValues(want.deadLetters, func(string) int { return 1 }))
}

func (d *deployment) checkModelUpdates(found findings) {
	type source struct {
		Project string `json:"project"`
		Shard   int    `json:"shard"`
	}
	latest := map[source]uint64{}
	d.read(schemas.TopicModelUpdates, func(record *kgo.Record) error {
		var update struct {
			source
			Minibatch uint64 `json:"minibatch"`
		}
		err := json.Unmarshal(record.Value, &update)
		if update.Minibatch <= latest[update.source] {
			found.add("each model update comes once, in order", "%v has minibatch %d after %d", update.source, update.Minibatch, latest[update.source])
		}
		latest[update.source] = update.Minibatch
		return err
	})
}

// check holds outputs and state to the input and to each other, and stops the instances.
// Outputs come first, because local mode's broker stops with its instance.
func (d *deployment) check() (*expected, *outputs, findings) {
	d.t.Helper()
	want, found := d.expect(), findings{}
	got := d.checkOutputs(want, found)
	for len(d.instances) > 0 {
		d.stop(d.instances[0])
	}
	store := d.openStore()
	d.checkCounts(store, want, found)
	d.checkCrowd(store, want, got, found)
	d.checkEngagement(store, want, found)
	d.checkErased(store, want, found)
	return want, got, found
}

// verify waits for the stream to go idle, and fails the test on any breach.
func (d *deployment) verify() (*expected, *outputs) {
	d.t.Helper()
	must(d.t, d.awaitIdle())
	want, got, found := d.check()
	if len(found) > 0 {
		d.t.Fatal(found)
	}
	return want, got
}
