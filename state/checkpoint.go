package state

import (
	"slices"

	"github.com/crowdstream/crowdstream/schemas"
)

// Checkpoint says how far a shard has come. It is stored as JSON with each commit, and again
// in Kafka with each published outbox.
type Checkpoint struct {
	// Format is that of the shard's entries. A claim raises the head's format at once, to keep
	// earlier releases out, and this one follows when the entries are migrated. Zero means 1.
	Format int `json:"format,omitempty"`
	// Number is that of the last minibatch.
	Number uint64 `json:"number"`
	// Writer is the token of the owner that committed it, and Parent the Writer of the one before.
	Writer string `json:"writer,omitempty"`
	Parent string `json:"parent,omitempty"`
	Shards int    `json:"shards,omitempty"`
	// Published is the last minibatch whose outputs were known to be in Kafka.
	Published uint64 `json:"published,omitempty"`
	// Recovering is set while the shard replays input whose outputs are already published.
	Recovering bool `json:"recovering,omitempty"`
	// Stale is set from a rebuild or a reset until the results that only the old state had are retired.
	Stale bool `json:"stale,omitempty"`
	// ErasuresID tells the topic that holds the shard's erasures from a later one of the same name.
	ErasuresID string     `json:"erasures_id,omitempty"`
	Positions  []Position `json:"positions,omitempty"`
	Counts
	// Resharded is the number that the last reshard gave the shard, if there was one.
	Resharded uint64    `json:"resharded,omitempty"`
	Rewriting Rewriting `json:"rewriting,omitzero"`
}

// Rewriting says how far a migration or a reshard has come in replacing a shard's tables.
type Rewriting struct {
	Begun bool `json:"begun"`
	// Number is that of the last minibatch. The checkpoint's own counts commits meanwhile.
	Number uint64 `json:"number"`
	// Shards is the number that a reshard aims at, and zero in a migration.
	Shards int `json:"shards,omitempty"`
	// Pages of new entries have been staged, and all of them once Sealed. The first Installed are in place.
	Pages     int  `json:"pages"`
	Sealed    bool `json:"sealed,omitempty"`
	Installed int  `json:"installed,omitempty"`
}

// Counts are a shard's running totals.
type Counts struct {
	// Events were applied by the model. One that goes to every shard counts on shard 0.
	Events      int64 `json:"events,omitempty"`
	DeadLetters int64 `json:"dead_letters,omitempty"`
	// Forwarded events went to other shards, and Received ones came from them.
	Forwarded int64 `json:"forwarded,omitempty"`
	Received  int64 `json:"received,omitempty"`
}

// Input names a partition that a shard reads.
type Input struct {
	Topic     schemas.Topic `json:"topic"`
	Partition int32         `json:"partition"`
}

// Position is a shard's place in one input.
type Position struct {
	Input
	// TopicID tells a topic from a later one of the same name.
	TopicID string `json:"topic_id"`
	// First is the offset from which the state was built, and Next the first not yet applied.
	First int64 `json:"first,omitempty"`
	Next  int64 `json:"next"`
	// Records counts those read before Next, so that a replay can prove it found them all.
	Records int64 `json:"records"`
}

// Position returns the checkpoint's place in an input, or nil.
func (c *Checkpoint) Position(input Input) *Position {
	for i := range c.Positions {
		if c.Positions[i].Input == input {
			return &c.Positions[i]
		}
	}
	return nil
}

// Clone returns a copy that shares no memory.
func (c *Checkpoint) Clone() Checkpoint {
	clone := *c
	clone.Positions = slices.Clone(c.Positions)
	return clone
}
