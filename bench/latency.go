package main

import (
	"bytes"
	"context"
	"runtime"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/internal/harness"
)

const (
	latencyWarmUp = 2 * time.Second
	// Following one task in this many keeps the observer from taking the system's cores.
	followOneIn = 8
)

// latency measures the time from a label to the first committed result that counts it.
func (b *bench) latency(ctx context.Context) error {
	rate := float64(b.LatencyRate)
	if top, measured := b.figures.median(streamsRate); rate == 0 && measured {
		rate = top / 2
	} else if rate == 0 {
		rate = 100_000
	}
	b.figures.add(latencyRate, rate)

	s, err := b.profiled(ctx)
	if err != nil {
		return err
	}
	if err := b.follow(ctx, b.name+".labels", b.name, rate, labelP50, labelP99); err != nil {
		return err
	}
	if err := s.Stop(ctx); err != nil || !b.Peers {
		return err
	}
	name := b.name + "-streams"
	return b.streamsJob(ctx, name, keyed, b.CommitInterval, func(running system) error {
		return b.follow(ctx, running.topic, name, rate, streamsP50, streamsP99)
	})
}

// follow sends labels on a fixed schedule while it reads the results. A label's wait counts
// from when it was due, so a system that holds up the producer gains nothing by it.
func (b *bench) follow(ctx context.Context, topic, name string, rate float64, p50, p99 figure) error {
	labels := b.simulatedLabels(int(rate * (latencyWarmUp + b.Window).Seconds()))
	due := func(i int) time.Duration { return time.Duration(float64(i) / rate * float64(time.Second)) }
	waits := newWaits(labels, due)
	records := labelRecords(topic, labels, keyed)
	runtime.GC() // or the harness would collect on the system's cores
	began := time.Now()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return harness.Produce(ctx, b.kafka, len(labels), func(i int) *kgo.Record {
			if early := due(i) - time.Since(began); early > 0 {
				time.Sleep(max(early, time.Millisecond))
			}
			return &records[i]
		})
	})
	group.Go(func() error {
		return harness.Consume(ctx, b.Brokers, name+".task-results", func(record *kgo.Record, at time.Time) (bool, error) {
			return waits.observe(record.Value, at.Sub(began))
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	b.figures.add(p50, quantile(waits.millis, 0.5))
	b.figures.add(p99, quantile(waits.millis, 0.99))
	return nil
}

// waits matches results to the labels of the followed tasks.
type waits struct {
	open   map[string]*followedTask
	millis []float64
}

type followedTask struct {
	due     []time.Duration // of each label, in order
	counted int
}

func newWaits(labels []label, due func(int) time.Duration) *waits {
	w := &waits{open: map[string]*followedTask{}}
	seen := map[string]bool{}
	for i, l := range labels {
		if !seen[l.Task] && len(seen)%followOneIn == 0 {
			w.open[l.Task] = &followedTask{}
		}
		seen[l.Task] = true
		if task := w.open[l.Task]; task != nil {
			task.due = append(task.due, due(i))
		}
	}
	return w
}

// observe takes one result and reports whether every followed label has now been counted.
func (w *waits) observe(value []byte, at time.Duration) (bool, error) {
	_, rest, _ := bytes.Cut(value, []byte(`"task":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	task := w.open[string(id)]
	if task == nil {
		return false, nil
	}
	var result taskResult
	if err := json.Unmarshal(value, &result); err != nil {
		return false, err
	}
	for ; task.counted < min(result.Labels, len(task.due)); task.counted++ {
		if due := task.due[task.counted]; due >= latencyWarmUp {
			w.millis = append(w.millis, millis(at-due))
		}
	}
	if task.counted == len(task.due) {
		delete(w.open, string(id))
	}
	return len(w.open) == 0, nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
