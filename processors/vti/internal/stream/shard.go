// Package stream drives the model for one shard, a minibatch at a time. A shard owns its memory,
// takes parameters from the learner as immutable snapshots, and knows nothing of other shards.
//
// step.go has the way of a label, from an event to its result. pass.go says when a task is
// revisited, and journal.go how the workers' sums reach the learner.
package stream

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// Config says which shard to open.
type Config struct {
	Number, Shards int
	Archive        processors.Archive
	Learner        *learner.Learner
	// ResidentTasks is how many tasks the shards of the process keep in memory together.
	ResidentTasks int
}

// Shard is an owned shard. Its calls must not overlap.
type Shard struct {
	Config
	orders answers.Orders
	// republishBelow is the version that every result must reach.
	republishBelow int64
	// parts are the projects in memory.
	parts  map[string]*part
	agenda agenda
	// unconfirmed are the last step's shared entries, which the learner gets once they are committed.
	unconfirmed []schemas.Entry
	// fault is an error that Pending could not report.
	fault error
	// clock counts the turns that projects have had.
	clock uint64
}

// Open reads the shard's orders. Projects are read when they are needed.
func Open(config Config) (*Shard, error) {
	s := &Shard{Config: config, parts: map[string]*part{}}
	var err error
	if s.orders, err = records.ReadOrders(config.Archive); err != nil {
		return nil, err
	}
	s.republishBelow, err = records.ReadRepublishBelow(config.Archive)
	return s, err
}

// Pending is processors.Processor's.
func (s *Shard) Pending() bool {
	s.confirm()
	return s.fault != nil || !s.agenda.empty() || s.Learner.HasNews(s.Number)
}

// confirm is for when the last step is known to be committed.
func (s *Shard) confirm() {
	s.fault = cmp.Or(s.fault, s.Learner.Merge(s.Number, s.unconfirmed))
	s.unconfirmed = nil
}

// Clone copies entries that point into a step's effects.
func Clone(entries []schemas.Entry) []schemas.Entry {
	clones := make([]schemas.Entry, len(entries))
	for i, entry := range entries {
		clones[i] = schemas.Entry{Table: entry.Table, Key: strings.Clone(entry.Key), Value: bytes.Clone(entry.Value)}
	}
	return clones
}

// share returns how many tasks this shard may keep in memory.
func (s *Shard) share() int { return s.ResidentTasks / max(s.Learner.Owned(), 1) }

func (s *Shard) resident() (tasks int) {
	for _, p := range s.parts {
		tasks += p.weight()
	}
	return tasks
}

// evict makes room by dropping the oldest tasks of the idlest projects, and then those projects.
// Nothing is lost: the archive has them, or will have before the next step.
func (s *Shard) evict() {
	share := s.share()
	excess := s.resident() - share
	if excess <= 0 {
		return
	}
	excess += share / 32 // so that the parts are not sorted at every step
	for _, p := range slices.SortedFunc(maps.Values(s.parts), func(a, b *part) int { return cmp.Compare(a.lastTurn, b.lastTurn) }) {
		if excess <= 0 {
			break
		}
		if work := s.agenda.byProject[p.Name]; work != nil {
			work.pass.inArchive = true
		}
		rest := p.weight() - excess
		excess -= p.weight()
		if rest < partWeight {
			delete(s.parts, p.Name)
			continue
		}
		p.shrink(rest)
		excess = 0
	}
}
