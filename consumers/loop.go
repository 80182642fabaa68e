package consumers

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/state"
)

const (
	// outboxQueue is how many outboxes may wait for Kafka.
	outboxQueue = 2
	// idleAfter keeps idle work from competing with input that is about to arrive.
	idleAfter    = 250 * time.Millisecond
	shortestWait = 10 * time.Millisecond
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
		group.Go(func() error { return reader.feed(ctx, o.beat(), runs) })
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
	input := gatherer{from: from, promised: map[state.Input]promise{}, permits: o.pipeline.permits}
	defer input.returnPermit()
	var lastWork time.Time
	lastInput, lastCheck, due := time.Now(), time.Now(), time.Now()
	for ctx.Err() == nil && drain.Err() == nil {
		o.pipeline.spares.dropUnused()
		// Shards give each other idle work in rounds, so one that has just had some looks again soon.
		replaying, wait := o.target != nil, min(max(time.Since(lastWork), shortestWait), idleAfter)
		pending := o.pipeline.Pending(o.number) || o.publishedKeys.Load() != nil
		o.busy.Store(pending || o.checkpoint.Stale || o.published.Load() < o.checkpoint.Number)
		if pending && !replaying {
			wait = max(time.Until(lastInput.Add(idleAfter)), time.Until(lastWork.Add(o.idlePause())))
		}
		runs := input.gather(ctx, wait, due)
		if len(runs) == 0 && time.Since(lastCheck) >= checkInterval {
			if err := o.tidy(drain); err != nil {
				return err
			}
			lastCheck = time.Now()
		}
		if len(runs) == 0 && !pending && !replaying {
			input.returnPermit()
			continue
		}
		due = o.beat().after(time.Now())
		o.busy.Store(true)
		out, err := o.commit(drain, runs)
		input.returnPermit()
		if err != nil {
			return err
		}
		recycle(runs)
		if out != nil {
			select {
			case to <- out:
			case <-drain.Done():
			}
		}
		if len(runs) > 0 {
			lastInput = time.Now()
		} else if out != nil {
			lastWork = time.Now()
		}
		if replaying && o.target == nil {
			return errCaughtUp
		}
	}
	return nil
}

// idlePause spaces idle steps out while other shards have a backlog, so that all together take
// little from it.
func (o *owner) idlePause() time.Duration {
	if len(o.pipeline.permits) == 0 {
		return 0
	}
	return min(idleAfter*time.Duration(o.config.Shards), 4*checkInterval)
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
