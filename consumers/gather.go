package consumers

import (
	"context"
	"slices"
	"time"

	"github.com/crowdstream/crowdstream/state"
)

// A minibatch starts as soon as this much input is waiting. A backlog always fills it, because
// a task or video is stored once for each minibatch that it is in.
const minibatchBytes, minibatchEvents = 10 << 20, 48_000

// fullness counts input and forwards apart, since most of an input that has no keys is sent on.
// Each minibatch then takes as much input on every shard. Shards stay abreast, and the forwards
// of one task tend to arrive together.
type fullness struct{ bytes, input, forwarded int }

func (f *fullness) add(r *run) {
	f.bytes += r.bytes
	if slices.Contains(inputTopics, r.Topic) {
		f.input += r.events()
	} else {
		f.forwarded += r.events()
	}
}

func (f *fullness) full() bool {
	return f.bytes >= minibatchBytes || max(f.input, f.forwarded) >= minibatchEvents
}

// beat is the moments at which a shard fetches and commits, one in each commit interval. Shards
// are spread evenly over the interval, so that they do not all want the cores at once.
type beat struct {
	origin   time.Time
	interval time.Duration
}

var processStart = time.Now()

func (s *shard) beat() beat {
	interval := s.config.CommitInterval
	return beat{processStart.Add(interval * time.Duration(s.number) / time.Duration(s.config.Shards)), interval}
}

// after returns the first beat after a time.
func (b beat) after(t time.Time) time.Time {
	if b.interval == 0 {
		return t
	}
	since := t.Sub(b.origin)
	past := (since%b.interval + b.interval) % b.interval
	return b.origin.Add(since - past + b.interval)
}

// permits has a place for each of a pipeline's shards that may work on a backlog at once. More
// would be no faster, and each holds tens of megabytes.
type permits chan struct{}

// gatherer cuts the runs of a shard's readers into minibatches.
type gatherer struct {
	from <-chan run
	// promised holds what each input's reader said with its last run.
	promised  map[state.Input]promise
	permits   permits
	hasPermit bool
}

// gather waits for a first run, then takes more until the minibatch is full, or is due and has
// what each input held at that time. It may take a permit, which lasts until returnPermit.
func (g *gatherer) gather(ctx context.Context, wait time.Duration, due time.Time) (runs []run) {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	// progressed is when the first run came, or the last of a backlog.
	progressed := time.Now()
	if due.Before(progressed) { // the last commit overran, so what the readers hold is old
		due = progressed
	}
	var size fullness
	for !size.full() {
		behind, awaited := g.outlook(due)
		if behind && !g.hasPermit {
			if !g.takePermit(ctx) {
				return nil
			}
			progressed, due = time.Now(), time.Now() // others may be waiting for the permit
			continue
		}
		expecting := behind || awaited && len(runs) > 0
		if expecting {
			timer.Reset(max(time.Until(due), time.Until(progressed)) + idleAfter)
		} else if len(runs) > 0 {
			timer.Reset(time.Until(due))
		}
		next, arrived := g.receive(ctx, timer)
		if ctx.Err() != nil {
			return nil
		}
		if !arrived {
			if expecting {
				clear(g.promised) // a broker that hangs delays the other inputs only once
			}
			return runs
		}
		if len(runs) == 0 || next.behind {
			progressed = time.Now()
		}
		g.promised[next.Input] = next.promise
		if !next.empty {
			runs = append(runs, next)
			size.add(&next)
		}
	}
	return runs
}

// outlook reports whether some input has a backlog, and whether some reader is to report by a time.
func (g *gatherer) outlook(due time.Time) (behind, awaited bool) {
	for _, promise := range g.promised {
		behind = behind || promise.behind
		awaited = awaited || !promise.again.IsZero() && !promise.again.After(due)
	}
	return behind, awaited
}

// receive puts a run that is ready before the timer.
func (g *gatherer) receive(ctx context.Context, timer *time.Timer) (next run, arrived bool) {
	select {
	case next = <-g.from:
		return next, true
	default:
	}
	select {
	case next = <-g.from:
		return next, true
	case <-timer.C:
	case <-ctx.Done():
	}
	return next, false
}

func (g *gatherer) takePermit(ctx context.Context) bool {
	select {
	case g.permits <- struct{}{}:
		g.hasPermit = true
	case <-ctx.Done():
	}
	return g.hasPermit
}

func (g *gatherer) returnPermit() {
	if g.hasPermit {
		<-g.permits
		g.hasPermit = false
	}
}
