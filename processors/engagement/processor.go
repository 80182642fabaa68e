// Package engagement is QI-E: it predicts how much of a video a user will watch, from their
// interest and the quality of service (QoS), and learns from each view after scoring it.
package engagement

import (
	"cmp"
	"fmt"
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

	// These are what all shards share. Each is safe for concurrent use.
	interest   *interest.Model
	intervals  *interest.Table
	regression *sharedRegression
	workspaces sync.Pool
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
	return &Processor{
		config: config, formula: formula, shards: make([]atomic.Pointer[shard], config.Shards),
		interest:   interest.New(formula.params, config.Shards),
		intervals:  newIntervalsTable(config.Shards),
		regression: newSharedRegression(formula, config.Shards),
	}, nil
}

func (p *Processor) tables() []*interest.Table {
	return []*interest.Table{p.interest.Videos, p.interest.Levels, p.intervals}
}

// Pending implements processors.Processor. Views leave no idle work.
func (p *Processor) Pending(int) bool { return false }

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
