package engagement

import (
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// draftViews is the most views that a shard learns in one workspace, and so how far behind it
	// the other shards and queries can be.
	draftViews = 4096
	// lockedViews is how many it learns under one hold of its users' lock, for which a query may wait.
	lockedViews = 128
)

// Step implements processors.Processor. A score is an event and not a current result, so
// Republish has nothing to do.
func (p *Processor) Step(batch processors.Minibatch[schemas.Session], out *processors.Effects) error {
	s, err := p.ownedShard(batch.Shard)
	if err != nil || len(batch.Events) == 0 {
		return err
	}
	stored := s.users.archive != nil
	if stored {
		s.users.evict(p.config.ResidentUsers / p.ownedShards())
	}
	ignored := len(out.Ignored)
	if err := s.admit(batch.Events, out); err != nil {
		return err
	}
	defer clear(s.events)
	p.countIgnored(batch.Shard, out.Ignored[ignored:])
	if s.slots, err = s.users.seat(s.slots, s.events); err != nil {
		return fmt.Errorf("reading the users of shard %d: %w", batch.Shard, err)
	}
	out.Scores = slices.Grow(out.Scores, len(s.events))
	for events, slots := s.events, s.slots; len(events) > 0; {
		// A young model changes fast, so shards hear from each other more often.
		size := int(min(lockedViews+p.regression.Load().clock/64, draftViews, uint64(len(events))))
		p.learn(batch.Shard, s.users, events[:size], slots[:size], out)
		events, slots = events[size:], slots[size:]
	}
	if !stored {
		return nil
	}
	return p.flush(batch.Shard, s, out)
}

func (p *Processor) countIgnored(shard int, ignored []processors.Rejection) {
	if len(ignored) > 0 {
		own := p.regression.Load().tallies[shard].clone()
		own.countIgnored(ignored)
		p.regression.publish(shard, own, 0)
	}
}

// learn copies the shared parameters that the events need, applies the events, and merges the copies.
func (p *Processor) learn(shard int, users *users, events []*schemas.Session, slots []int32, out *processors.Effects) {
	w := p.borrow()
	defer p.giveBack(w)
	before := w.regression
	w.regression = before.fork(shard)
	for _, event := range events {
		w.want(event.Video)
	}
	w.interest.Videos.Fetch()

	for start := 0; start < len(events); start += lockedViews {
		end := min(start+lockedViews, len(events))
		w.apply(shard, users, events[start:end], slots[start:end], w.videos[start:end], out)
	}

	w.interest.Merge(shard)
	w.intervals.Merge(shard)
	p.regression.publish(shard, w.regression.tallies[shard], w.regression.clock-before.clock)
}

func (w *workspace) apply(
	shard int, users *users, events []*schemas.Session, slots []int32, videos []*interest.Copy, out *processors.Effects,
) {
	users.mu.Lock()
	defer users.mu.Unlock()
	users.warm(slots)
	var f forecast
	for i, event := range events {
		user := users.rows.At(slots[i])
		if event.Erase {
			user.Clear()
			users.unsaved.Add(slots[i])
			continue
		}
		length, before := storedLength(event.Length.Value), user.Clock
		view := interest.View{
			UserID: event.User, User: user, Video: videos[i], Length: length, Levels: w.levels(length, event.Context),
		}
		out.Scores = append(out.Scores, w.scoreAndLearn(shard, event, &view, &f))
		if user.Clock != before {
			users.unsaved.Add(slots[i])
		}
	}
}

// storedLength keeps a tiny length from rounding to zero, which means unknown.
func storedLength(seconds float64) float32 { return float32(clip(seconds, 0.001, schemas.MaxMeasure)) }

// flush encodes what a step changed.
func (p *Processor) flush(number int, s *shard, out *processors.Effects) error {
	value, err := p.regression.Load().tallies[number].appendTo(out.Bytes)
	if err != nil {
		return err
	}
	out.Shared = append(out.Shared, p.regressionEntry(out.Keep(value)))
	for _, table := range p.tables() {
		table.Flush(number, out)
	}
	s.users.flush(s.events, out)
	return s.erasures.flush(out)
}
