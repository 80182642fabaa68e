package consumers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/state"
)

// run is consecutive records of one input.
type run struct {
	state.Input
	records []kafka.Record
	// fetched is set in the last run of a fetch, to the records of them all.
	fetched []kafka.Record
	// next is the offset after them.
	next  int64
	bytes int
	// empty is for a run that only keeps a promise.
	empty bool
	promise
}

// promise says when a reader will send its next run. With neither field set, that is when there is news.
type promise struct {
	// behind is true if the input already holds more.
	behind bool
	// again is when the reader will look again, and send a run even if it finds nothing.
	again time.Time
}

// events guesses the count in forwards, whose records each hold many, from a small event's size.
func (r *run) events() int {
	const smallEventBytes = 64
	if slices.Contains(inputTopics, r.Topic) {
		return len(r.records)
	}
	return r.bytes / smallEventBytes
}

// leaveBacklog reports whether some input holds more after the last of its runs.
func leaveBacklog(runs []run) bool {
	behind := map[state.Input]bool{}
	for i := range runs {
		behind[runs[i].Input] = runs[i].behind
	}
	return slices.Contains(slices.Collect(maps.Values(behind)), true)
}

// recycle is for runs that have been committed, as have all before them.
func recycle(runs []run) {
	for i := range runs {
		if runs[i].fetched != nil {
			kafka.Recycle(runs[i].fetched)
		}
	}
}

const (
	// runBytes is the size of run to aim for, once decompressed.
	runBytes = 1 << 20
	// More shards than fullSizeShards get smaller runs, since each reader holds one while it waits.
	fullSizeShards = 16
	fetchWait      = 5 * time.Second
)

// reader fetches one input, from next up to limit.
type reader struct {
	log   Log
	topic string
	state.Input
	next, limit int64
	// maxBytes follows the compression ratio, so that a fetch expands to about runBytes.
	runBytes, maxBytes int
	// wait is how long the broker may hold a fetch that finds nothing.
	wait time.Duration
}

func (o *owner) readers() (readers []*reader) {
	size := runBytes / ((o.config.Shards + fullSizeShards - 1) / fullSizeShards)
	for i := range o.positions {
		position := &o.positions[i]
		readers = append(readers, &reader{
			log: o.log, topic: position.Topic.In(o.config.Name), Input: position.Input,
			next: position.Next, limit: o.limit(position), runBytes: size, maxBytes: size / 8, wait: fetchWait,
		})
	}
	return readers
}

// read returns no runs if the wait ends with no news.
func (r *reader) read(ctx context.Context) ([]run, error) {
	fetched, err := r.log.Fetch(ctx, kafka.FetchRequest{Topic: r.topic, Partition: r.Partition, Offset: r.next, MaxBytes: r.maxBytes, Wait: r.wait})
	if err != nil {
		return nil, fmt.Errorf("fetching: %w", err)
	}
	if fetched.Next <= r.next {
		return nil, nil
	}
	r.next = min(fetched.Next, r.limit)
	const recordOverhead = 16
	runs, total := []run{{Input: r.Input}}, 1
	for start, i := 0, 0; i < len(fetched.Records) && fetched.Records[i].Offset < r.limit; i++ {
		record, last := &fetched.Records[i], &runs[len(runs)-1]
		if last.bytes >= runBytes {
			last.next, last.behind, start = record.Offset, true, i
			runs = append(runs, run{Input: r.Input})
			last = &runs[len(runs)-1]
		}
		size := len(record.Key) + len(record.Value) + recordOverhead
		last.records, last.bytes, total = fetched.Records[start:i+1], last.bytes+size, total+size
	}
	last := &runs[len(runs)-1]
	last.next, last.behind = r.next, r.next < min(fetched.Stable, r.limit)
	last.fetched = fetched.Records
	if len(fetched.Records) > 0 { // a transaction's end marker says nothing of the ratio
		r.maxBytes = min(max(r.runBytes*fetched.WireBytes/total, r.runBytes/32), r.runBytes)
	}
	return runs, nil
}

// feed fetches a backlog as fast as it is taken, and a flowing input once on each beat. A broker
// would answer a waiting fetch for every write, at a cost far above that of the records.
func (r *reader) feed(ctx context.Context, beat beat, to chan<- run) error {
	for promised := false; r.next < r.limit; {
		runs, err := r.read(ctx)
		if err != nil {
			return err
		}
		var again time.Time
		if len(runs) == 0 && promised {
			runs = []run{{Input: r.Input, empty: true}}
		} else if last := len(runs) - 1; last >= 0 && !runs[last].behind && r.next < r.limit {
			now := time.Now()
			again = now.Add(min(beat.after(now).Sub(now), idleAfter))
			runs[last].again = again
		}
		for _, run := range runs {
			select {
			case to <- run:
			case <-ctx.Done():
				return nil
			}
			promised = run.promise != promise{}
		}
		if r.wait = fetchWait; promised {
			r.wait = 0
		}
		if !again.IsZero() && !kafka.Sleep(ctx, time.Until(again)) {
			return nil
		}
	}
	return nil
}
