// Package engagement is QI-E: it predicts how much of a video a user will watch, from their
// interest and the quality of service (QoS), and learns from each view after scoring it.
package engagement

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement/repeats"
	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

// DefaultResidentUsers is the default of Config.ResidentUsers.
const DefaultResidentUsers = 1_000_000

// Config sets up a Processor. Zero values take defaults.
type Config struct {
	Shards int
	Model  Model
	// ResidentUsers is how many users the process keeps in memory between minibatches.
	ResidentUsers int
}

// Processor implements processors.Processor for views, and answers queries beside it.
type Processor struct {
	config  Config
	formula *formula
	shards  []atomic.Pointer[shard]

	// mu guards what all shards share. It is taken after a shard's users' lock.
	mu         sync.RWMutex
	interest   *interest.Model
	intervals  intervals
	regression *regression
	tables     []*interest.Table
	// warmed is never read. See interest.Row.Warm.
	warmed float32
}

var _ processors.Processor[schemas.Session] = (*Processor)(nil)

// shard is what is private to one shard. Of a mirrored one, only the way to its users is kept.
type shard struct {
	owned    bool
	users    *users
	repeats  *repeats.Memory
	erasures *erasures
	// The rest is reusable room for Step.
	novelties []repeats.Novelty
	events    []*schemas.Session
	slots     []int32
}

// New returns a processor whose shards are yet to be opened or mirrored.
func New(config Config) (*Processor, error) {
	config = Config{cmp.Or(config.Shards, 1), cmp.Or(config.Model, ModelDefault), cmp.Or(config.ResidentUsers, DefaultResidentUsers)}
	if config.Shards < 0 || config.ResidentUsers < 0 {
		return nil, fmt.Errorf("shards (%d) and resident users (%d) cannot be negative", config.Shards, config.ResidentUsers)
	}
	formula, err := formulaOf(config.Model)
	if err != nil {
		return nil, err
	}
	p := &Processor{
		config: config, formula: formula, shards: make([]atomic.Pointer[shard], config.Shards),
		interest:   interest.New(formula.params, config.Shards),
		intervals:  newIntervals(config.Shards),
		regression: newRegression(formula, config.Shards),
	}
	p.tables = append(p.interest.Tables(), p.intervals.Table)
	return p, nil
}

// Pending implements processors.Processor. Views leave no idle work.
func (p *Processor) Pending(int) bool { return false }

// lockedViews is how many views or entries are handled under one hold of the lock, and so how
// long a query waits: about a tenth of a millisecond for each shard at work.
const lockedViews = 256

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
	if s.slots, err = s.users.seat(s.slots[:0], s.events); err != nil {
		return fmt.Errorf("reading the users of shard %d: %w", batch.Shard, err)
	}
	out.Scores = slices.Grow(out.Scores, len(s.events))
	for start := 0; start < len(s.events); start += lockedViews {
		end := min(start+lockedViews, len(s.events))
		p.apply(batch.Shard, s.users, s.events[start:end], s.slots[start:end], out)
	}

	p.mu.Lock()
	p.regression.tallies[batch.Shard].countIgnored(out.Ignored[ignored:])
	p.mu.Unlock()
	if !stored {
		return nil
	}
	return p.flush(batch.Shard, s, out)
}

func (p *Processor) apply(number int, users *users, events []*schemas.Session, slots []int32, out *processors.Effects) {
	users.mu.Lock()
	defer users.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()

	// In loops of their own, cache misses overlap.
	videos := make([]int32, 0, lockedViews)
	for _, event := range events {
		if !event.Erase {
			videos = append(videos, p.interest.Videos.Slot(event.Video))
		}
	}
	p.warmed = p.interest.Videos.Warm(number, videos) + users.warm(slots)

	var f forecast
	for i, event := range events {
		user := users.rows.At(slots[i])
		if event.Erase {
			user.Clear()
			users.change(slots[i])
			continue
		}
		length, before := storedLength(event.Length.Value), user.Clock
		view := interest.View{
			Shard: number, UserID: event.User, User: user, Video: videos[0], Length: length,
			Setting: p.formula.setting(length, interest.ContextSlot(event.Context)),
		}
		videos = videos[1:]
		out.Scores = append(out.Scores, p.scoreAndLearn(event, &view, &f))
		if user.Clock != before {
			users.change(slots[i])
		}
	}
}

// storedLength keeps a tiny length from rounding to zero, which means unknown.
func storedLength(seconds float64) float32 { return float32(clip(seconds, 0.001, schemas.MaxMeasure)) }

// shard returns nil for a shard that is neither open nor mirrored.
func (p *Processor) shard(number int) *shard {
	if number < 0 || number >= len(p.shards) {
		return nil
	}
	return p.shards[number].Load()
}

func (p *Processor) ownedShard(number int) (*shard, error) {
	if s := p.shard(number); s != nil && s.owned {
		return s, nil
	}
	return nil, fmt.Errorf("shard %d is not open", number)
}

func (p *Processor) ownedShards() (owned int) {
	for number := range p.shards {
		if s := p.shard(number); s != nil && s.owned {
			owned++
		}
	}
	return owned
}
