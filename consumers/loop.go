package consumers

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A minibatch starts as soon as this much input is waiting. With one run waiting for each
	// input and outboxQueue outboxes waiting for Kafka, it bounds a shard's buffers.
	minibatchBytes, minibatchEvents = 10 << 20, 56_000
	// More shards than fullSizeShards get smaller minibatches, so that their buffers do not add up.
	fullSizeShards = 16
	outboxQueue    = 2
	// idleAfter keeps idle work from competing with input that is about to arrive.
	idleAfter = 250 * time.Millisecond
	// checkInterval is how often an owner looks for changes that no request would reveal.
	checkInterval = 2 * time.Second
	// drainTimeout is how long a stopping owner may take to publish what it has committed.
	drainTimeout = 5 * time.Second
)

// errCaughtUp ends the tenure of a replay, whose readers stop at its target.
var errCaughtUp = errors.New("the replay has ended")

// serve overlaps fetching, committing and publishing until ctx ends or one of them fails.
func (o *owner) serve(ctx context.Context) error {
	drain, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, abandon) })()

	group, ctx := errgroup.WithContext(ctx)
	runs, outboxes := make(chan run), make(chan *outbox, outboxQueue)
	for _, reader := range o.readers() {
		group.Go(func() error { return reader.feed(ctx, runs) })
	}
	known := slices.Clone(o.positions)
	group.Go(func() error { return o.watchInputs(ctx, known) })
	if o.checkpoint.Stale && o.target == nil {
		group.Go(func() error { return o.awaitPublishedKeys(ctx) })
	}
	group.Go(func() error {
		defer close(outboxes)
		return o.commitLoop(ctx, drain, runs, outboxes)
	})
	group.Go(func() error {
		defer abandon()
		return o.publishLoop(drain, outboxes)
	})
	return group.Wait()
}

// commitLoop stops between commits, since one that is cut short costs a reload.
func (o *owner) commitLoop(ctx, drain context.Context, from <-chan run, to chan<- *outbox) error {
	lastInput, lastCommit, lastCheck := time.Now(), time.Time{}, time.Now()
	for ctx.Err() == nil && drain.Err() == nil {
		replaying, wait := o.target != nil, idleAfter
		pending := o.pipeline.Pending(o.number) || o.publishedKeys.Load() != nil
		o.busy.Store(pending || o.checkpoint.Stale || o.published.Load() < o.checkpoint.Number)
		if pending && !replaying {
			wait = time.Until(lastInput.Add(idleAfter))
		}
		runs := o.gather(ctx, from, wait, lastCommit.Add(o.config.CommitInterval))
		if len(runs) == 0 && time.Since(lastCheck) >= checkInterval {
			if err := o.tidy(drain); err != nil {
				return err
			}
			lastCheck = time.Now()
		}
		if len(runs) == 0 && !pending && !replaying {
			o.batch = nil // an idle shard gives up its own buffers
			continue
		}
		lastCommit = time.Now()
		o.busy.Store(true)
		out, err := o.commit(drain, runs)
		if err != nil {
			return err
		}
		if out != nil {
			select {
			case to <- out:
			case <-drain.Done():
			}
		}
		if len(runs) > 0 {
			lastInput = time.Now()
		}
		if replaying && o.target == nil {
			return errCaughtUp
		}
	}
	return nil
}

// gather waits for a first run, then takes more until the minibatch is due or full. A backlog
// always fills it, because a worker or video is stored once for each minibatch that it is in.
func (o *owner) gather(ctx context.Context, from <-chan run, wait time.Duration, due time.Time) (runs []run) {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	share := (o.config.Shards + fullSizeShards - 1) / fullSizeShards
	for bytes, events := 0, 0; bytes < minibatchBytes/share && events < minibatchEvents/share; {
		var next run
		select {
		case next = <-from: // what is ready comes before the timer
		default:
			select {
			case next = <-from:
			case <-timer.C:
				return runs
			case <-ctx.Done():
				return nil
			}
		}
		runs, bytes, events = append(runs, next), bytes+next.bytes, events+next.events()
		if next.behind {
			timer.Reset(idleAfter)
		} else {
			timer.Reset(time.Until(due))
		}
	}
	return runs
}

// publishLoop puts all waiting outboxes in one transaction, so a slow broker gets fewer. Each
// publish checks that the one before does not hang. When none follows, an empty one does that.
func (o *owner) publishLoop(ctx context.Context, from <-chan *outbox) error {
	idle := time.NewTimer(checkInterval) // the takeover may have published
	defer idle.Stop()
	for {
		select {
		case <-idle.C:
			if err := o.publisher.Publish(ctx, nil); err != nil {
				return err
			}
		case first, open := <-from:
			if !open {
				return nil
			}
			outboxes := []*outbox{first}
			for range len(from) {
				outboxes = append(outboxes, <-from)
			}
			if err := o.publish(ctx, outboxes); err != nil {
				return err
			}
			idle.Reset(checkInterval)
		}
	}
}
