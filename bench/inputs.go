package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	keyed          = true
	labelsPerTask  = 5
	workers        = 5000
	catalogueViews = 3    // of each video
	primerEvents   = 1000 // enough to reach every partition
)

// label is a label event, as a producer would write it.
type label struct {
	Project string `json:"project,omitempty"`
	Task    string `json:"task"`
	Worker  string `json:"worker"`
	Label   string `json:"label"`
}

// input writes a file of n events on first use, and returns its path.
type input func(n int) (path string, err error)

// labelRecords returns the Kafka record of each label, keyed by task or not at all.
func labelRecords(topic string, labels []label, byTask bool) []kgo.Record {
	records := make([]kgo.Record, len(labels))
	for i := range labels {
		records[i] = kgo.Record{Topic: topic, Value: encode(&labels[i])}
		if byTask {
			records[i].Key = []byte(labels[i].Task)
		}
	}
	return records
}

// unkeyedLabels is the backlog of the usual labels, with no keys.
func (b *bench) unkeyedLabels(name string, n int) backlog {
	return backlog{n, func(ctx context.Context) error {
		records := labelRecords(schemas.TopicLabels.In(name), b.simulatedLabels(n), !keyed)
		return harness.Produce(ctx, b.kafka, n, func(i int) *kgo.Record { return &records[i] })
	}}
}

// keyedLabels is the same labels as `crowdstream send` loads them.
func (b *bench) keyedLabels(name string, n int) backlog {
	return b.sending(name, schemas.TopicLabels, b.labelsFile, n)
}

func (b *bench) labelsFile(n int) (string, error) { return b.jobFile("labels", b.simulatedLabels)(n) }

// jobFile has a project column only if the job names projects.
func (b *bench) jobFile(name string, labels job) input {
	return func(n int) (string, error) {
		return b.csvFile(fmt.Sprintf("%s-%d.csv", name, n), func(yield func([]string) bool) {
			all, columns := labels(n), 4
			if all[0].Project == "" {
				columns = 3
			}
			row := []string{"task", "worker", "label", "project"}
			for i := 0; yield(row[:columns]) && i < n; i++ {
				row = append(row[:0], all[i].Task, all[i].Worker, all[i].Label, all[i].Project)
			}
		})
	}
}

// sendPrimer creates a deployment's topics and sends a few events. A system that has published
// their results has finished starting.
func (b *bench) sendPrimer(ctx context.Context, name string, pipeline schemas.Topic) error {
	file := b.jobFile("primer", primerLabels)
	if pipeline == schemas.TopicSessions {
		file = b.primerViews
	}
	return b.sending(name, pipeline, file, primerEvents).load(ctx)
}

func (b *bench) primerViews(n int) (string, error) {
	audience := simulator.NewAudience(simulator.AudienceConfig{Seed: 2, Users: n})
	return b.csvFile("primer-views.csv", viewRows(n, func(i int) schemas.Session {
		view := audience.Next()
		view.ID = "primer" + strconv.Itoa(i)
		return view
	}))
}

// viewsFile holds about 20 views a user and 100 a video.
func (b *bench) viewsFile(n int) (string, error) {
	audience := simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Users: n/20 + 1, Videos: n/100 + 1})
	return b.csvFile(fmt.Sprintf("views-%d.csv", n), viewRows(n, func(int) schemas.Session { return audience.Next() }))
}

// catalogueFile deals views to the videos in turn, so that the model knows every one of them.
// It returns the user of each view too.
func (b *bench) catalogueFile() (path string, users, videos []string, err error) {
	views := simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Users: b.Videos/10 + 1}).Take(catalogueViews * b.Videos)
	for i := range views {
		views[i].Video = "v" + strconv.Itoa(i%b.Videos)
		users, videos = append(users, views[i].User), append(videos, views[i].Video)
	}
	path, err = b.csvFile("catalogue.csv", viewRows(len(views), func(i int) schemas.Session { return views[i] }))
	return path, users, videos[:b.Videos], err
}

func viewRows(n int, view func(i int) schemas.Session) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		row := []string{
			"session", "user", "video", "context", "video_length_s", "played_s",
			"startup_delay_s", "buffer_count", "buffer_s", "seek_count",
		}
		for i := 0; yield(row) && i < n; i++ {
			v := view(i)
			row = append(row[:0], v.ID, v.User, v.Video, v.Context)
			for _, m := range []schemas.Measure{v.Length, v.Played, v.StartupDelay, v.BufferCount, v.BufferSeconds, v.SeekCount} {
				row = append(row, strconv.FormatFloat(m.Value, 'f', -1, 32))
			}
		}
	}
}

// csvFile writes a file on first use and returns its path.
func (b *bench) csvFile(name string, rows iter.Seq[[]string]) (string, error) {
	path := b.path(name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return path, nil
	} else if err != nil {
		return "", err
	}
	w := csv.NewWriter(file)
	for row := range rows {
		if w.Write(row) != nil {
			break
		}
	}
	w.Flush()
	return path, errors.Join(w.Error(), file.Close())
}
