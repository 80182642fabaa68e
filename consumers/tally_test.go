package consumers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// tally is a processor that any repeated or lost event shows up in. It counts each task's
// events, scores each event by its id, and shares each shard's total. A ban counts on every
// shard, a retraction deletes its task for good, and the class "bad" is rejected.
type tally struct {
	shards int
	mu     sync.Mutex
	tasks  map[int]map[string]int
	totals map[int]int
	// archives are all read in each step that has events, which fails on one of format 1.
	archives map[int]processors.Archive
}

const retracted = -1

func newTally(shards int) *tally {
	return &tally{shards: shards, tasks: map[int]map[string]int{}, totals: map[int]int{}, archives: map[int]processors.Archive{}}
}

// banTasks count the bans, each on its own shard.
var banTasks = strings.Fields("b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11")

func readCounts(archive processors.Archive, table string) (map[string]int, error) {
	return readCountsOf(archive, table, state.Format)
}

func readCountsOf(archive processors.Archive, table string, format int) (map[string]int, error) {
	counts := map[string]int{}
	return counts, processors.ScanAll(archive, table, func(key string, value []byte) (err error) {
		if format == 1 {
			value = value[len(oldPrefix):]
		}
		counts[key], err = strconv.Atoi(string(value))
		return err
	})
}

// asFormat1 returns a tally's entries as format 1 had them, with a table that is no longer used.
func asFormat1(entries []schemas.Entry) []schemas.Entry {
	old := []schemas.Entry{{Table: "unused", Key: "key", Value: []byte("value")}}
	for _, entry := range entries {
		old = append(old, schemas.Entry{Table: entry.Table, Key: entry.Key, Value: append([]byte(oldPrefix), entry.Value...)})
	}
	return old
}

func (p *tally) Open(shard int, archive processors.Archive) error {
	tasks, err := readCounts(archive, "tasks")
	p.mu.Lock()
	p.tasks[shard] = tasks
	p.mu.Unlock()
	return errors.Join(err, p.Mirror(shard, archive))
}

func (p *tally) Mirror(shard int, archive processors.Archive) error {
	totals, err := readCounts(archive, "totals")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals[shard] = totals["events"]
	p.archives[shard] = archive
	return err
}

func (p *tally) Merge(shard int, entries []schemas.Entry) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals[shard], err = strconv.Atoi(string(entries[len(entries)-1].Value))
	return err
}

func (p *tally) Pending(int) bool { return false }

func (p *tally) total() (total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.totals {
		total += part
	}
	return total
}

func (p *tally) Step(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, archive := range p.archives {
		if len(batch.Events) == 0 {
			break
		}
		if _, err := readCounts(archive, "totals"); err != nil {
			return err
		}
	}
	tasks, changed := p.tasks[batch.Shard], map[string]bool{}
	for i, event := range batch.Events {
		if event.Class == "bad" {
			out.Rejected = append(out.Rejected, processors.Rejection{Event: i, Reason: errors.New("bad is not a class")})
			continue
		}
		p.totals[batch.Shard]++
		task := strings.Clone(event.Task)
		switch event.Kind {
		case schemas.KindBan:
			for _, task := range banTasks {
				if schemas.PartitionOf(task, p.shards) == batch.Shard {
					changed[task] = true
					tasks[task]++
				}
			}
			continue
		case schemas.KindRetract:
			tasks[task] = retracted
		default:
			out.Scores = append(out.Scores, schemas.Score{Session: event.ID, User: task})
		}
		if changed[task] = true; tasks[task] != retracted {
			tasks[task]++
		}
	}
	for _, task := range slices.Sorted(maps.Keys(tasks)) {
		if changed[task] || (batch.Republish && tasks[task] != retracted) {
			out.Entries = append(out.Entries, schemas.Entry{Table: "tasks", Key: task, Value: fmt.Append(nil, tasks[task])})
			out.Tasks = append(out.Tasks, schemas.TaskResult{
				Project: "p", Task: task, Labels: tasks[task], Version: batch.Number, Deleted: tasks[task] == retracted,
			})
		}
	}
	if len(batch.Events) > 0 {
		out.Shared = append(out.Shared, schemas.Entry{Table: "totals", Key: "events", Value: fmt.Append(nil, p.totals[batch.Shard])})
	}
	return nil
}

func (p *tally) People(int, func(schemas.Person)) error { return nil }

func (p *tally) Lacks(shard int, keys []processors.ResultKey) (lacking, owed []processors.ResultKey, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(keys), func(key processors.ResultKey) bool { return p.tasks[shard][key.ID] > 0 }), nil, nil
}

// oldPrefix begins each value of a tally in format 1.
const oldPrefix = "old "

// Even a tally's few entries fill several pages.
func init() { pageBytes = 128 }

// Rewrite writes each entry twice, a wrong one first, so that the order of pages matters.
func (p *tally) Rewrite(job processors.Rewrite) error {
	right := make([][]schemas.Entry, job.Shards)
	totals := make([]int, job.Shards)
	for from, archive := range job.From {
		if archive == nil {
			continue
		}
		counts, err := readCountsOf(archive, "tasks", job.Format)
		total, totalErr := readCountsOf(archive, "totals", job.Format)
		if err != nil || totalErr != nil {
			return errors.Join(err, totalErr)
		}
		totals[from%job.Shards] += total["events"]
		for _, task := range slices.Sorted(maps.Keys(counts)) {
			home := schemas.PartitionOf(task, job.Shards)
			right[home] = append(right[home], schemas.Entry{Table: "tasks", Key: task, Value: fmt.Append(nil, counts[task])})
		}
	}
	for shard, entries := range right {
		if len(entries) == 0 && totals[shard] == 0 {
			continue
		}
		entries = append(entries, schemas.Entry{Table: "totals", Key: "events", Value: fmt.Append(nil, totals[shard])})
		var wrong []schemas.Entry
		for _, entry := range entries {
			wrong = append(wrong, schemas.Entry{Table: entry.Table, Key: entry.Key, Value: []byte("wrong")})
		}
		if err := job.Write(shard, append(wrong, entries...)); err != nil {
			return err
		}
	}
	return nil
}
