package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
)

// progress reports how many events a system has applied and published so far.
type progress func(context.Context) (int, error)

// system is a running stream processor that has finished its primer.
type system struct {
	topic    string
	progress progress
	members  []*harness.Process
}

// backlog is input that is all in Kafka before a system may see any of it.
type backlog struct {
	events int
	load   func(context.Context) error
}

// cost is what a backlog took.
type cost struct {
	events  int
	elapsed time.Duration
	cpu     cpuSeconds
}

func (c cost) rate() float64 { return float64(c.events) / c.elapsed.Seconds() }

func (c cost) microsEach(seconds float64) float64 { return 1e6 * seconds / float64(c.events) }

// work times a system on a backlog, from the instant when it can read the first event until it
// has published the last. So start-up counts for no system, and no event is free.
func (b *bench) work(ctx context.Context, s system, input backlog) (cost, error) {
	before, err := s.progress(ctx)
	if err != nil {
		return cost{}, err
	}
	gate, err := b.closeGate(ctx, s.topic)
	if err != nil {
		return cost{}, err
	}
	defer gate.Close()
	if err := input.load(ctx); err != nil {
		return cost{}, err
	}
	runtime.GC() // or the harness would collect on the system's cores
	if early, err := s.progress(ctx); err != nil || early > before {
		return cost{}, errors.Join(err, fmt.Errorf("%d events were done before timing began", early-before))
	}

	used, err := b.cpu(ctx, s.members)
	if err != nil {
		return cost{}, err
	}
	began := time.Now()
	if err := gate.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return cost{}, err
	}
	var done int // more than was asked for, if more was loaded
	noted := func(ctx context.Context) (_ int, err error) {
		done, err = s.progress(ctx)
		return done, err
	}
	if err := drain(ctx, noted, before, before+input.events); err != nil {
		return cost{}, err
	}
	elapsed := time.Since(began)
	total, err := b.cpu(ctx, s.members)
	return cost{done - before, elapsed, total.minus(used)}, err
}

// closeGate leaves a transaction open in every partition. Until it ends, it hides all later
// records from read_committed consumers, which every system here is.
func (b *bench) closeGate(ctx context.Context, topic string) (*kgo.Client, error) {
	topics, err := b.admin.ListTopics(ctx, topic)
	if err != nil {
		return nil, err
	}
	gate, err := harness.NewProducer(b.Brokers, kgo.TransactionalID(topic+"-gate"),
		kgo.TransactionTimeout(b.Timeout), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return nil, err
	}
	if err = gate.BeginTransaction(); err == nil {
		err = harness.Produce(ctx, gate, len(topics[topic].Partitions), func(partition int) *kgo.Record {
			return &kgo.Record{Topic: topic, Partition: int32(partition)}
		})
	}
	if err != nil {
		gate.Close()
		return nil, err
	}
	return gate, nil
}

// drain waits until a system has come from one count of events to another. Asking can take CPU
// from the system, so it asks often only when the end looks near.
func drain(ctx context.Context, p progress, from, to int) error {
	const shortest, longest = 10 * time.Millisecond, 200 * time.Millisecond
	began := time.Now()
	for {
		done, err := p(ctx)
		if err == nil && done >= to {
			return nil
		}
		// Progress shows a commit at a time, so the end can be much nearer than it looks.
		wait := time.Since(began) / 25
		if done > from {
			wait = min(wait, time.Since(began)*time.Duration(to-done)/time.Duration(done-from)/4)
		}
		if err == nil {
			err = harness.Sleep(ctx, min(max(wait, shortest), longest))
		}
		if err != nil {
			return fmt.Errorf("at %d of %d events: %w", done, to, err)
		}
	}
}
