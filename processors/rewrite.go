package processors

import "github.com/crowdstream/crowdstream/schemas"

// Rewriter is a processor whose stored state can be moved to the present format, and to
// another number of shards. It uses nothing that the processor holds in memory.
type Rewriter interface {
	Rewrite(job Rewrite) error
}

// Rewrite asks for the whole state of some shards to be written anew.
type Rewrite struct {
	// From has a place for each of the old shards, which nothing writes to meanwhile. They may owe
	// idle work, but in a reshard each has had every event that goes to all. A migration
	// may leave all but one nil. Shards is then len(From), and only that shard is written.
	From []Archive
	// Format is that of the entries in From. Every event in them arrived before NowMicros.
	Format    int
	NowMicros int64

	// Shards is the number of shards to write.
	Shards int
	// Write takes some entries of a new shard, and is done with their memory when it returns.
	// A later entry replaces an earlier one of its key. What is not written is not kept.
	Write func(shard int, entries []schemas.Entry) error
}
