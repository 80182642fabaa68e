// Package processors defines what a model must offer to be driven by a stream or a file.
//
// A processor reads no clock and writes nothing. Events go in, and out comes one value,
// Effects, that says what to store and what to publish.
package processors

import "github.com/crowdstream/crowdstream/schemas"

// Processor is one pipeline's model in one process.
//
// Each task or user belongs to one shard. Parameters that all shards need are sums of
// parts: a shard writes only its own part, as shared entries. The processor holds the sum
// once, over the shards this process owns and those it mirrors.
//
// Calls for one shard never overlap. Calls for different shards, and queries, do.
//
// Every shard is opened or mirrored before any steps. A step or a query may read any shard's
// archive, even one that Mirror gave before the shard was opened here.
type Processor[E any] interface {
	// Open takes ownership of a shard. It replaces whatever the processor holds for the
	// shard, uncommitted changes included, with what the archive holds.
	Open(shard int, archive Archive) error
	// Mirror is Open for a shard owned elsewhere: it keeps only the shard's shared entries.
	// The owner may be writing meanwhile; Merge then brings what the read missed.
	Mirror(shard int, archive Archive) error
	// Merge applies a mirrored shard's newer shared entries. Each replaces its earlier value.
	// It must bring every commit since Mirror, in order and only once the archive has it, or else
	// Mirror must be called again. The archive may be any number of commits ahead.
	Merge(shard int, entries []schemas.Entry) error
	// Step applies a minibatch to an owned shard and appends the outcome to out, which is
	// committed before the shard's next Step. After an error, or a commit that may have failed, the
	// shard must be opened or mirrored again. Empty effects need no commit.
	Step(batch Minibatch[E], out *Effects) error
	// Pending reports whether a Step with no events has work to do on an owned shard. It is called
	// only when the shard's last step is committed, and soon after, since other shards may learn of
	// that step only then. It must be polled: their steps and merges can make work for this one.
	Pending(shard int) bool
	// People visits everyone whom an owned shard's committed state names, at least once.
	People(shard int, visit func(schemas.Person)) error
}

// Keeper is a processor whose results stay current until a tombstone ends them.
type Keeper interface {
	// Lacks returns those of an owned shard's keys for which it has no result. Those for which idle
	// work may yet bring one are returned apart, to be asked about again.
	Lacks(shard int, keys []ResultKey) (lacking, owed []ResultKey, err error)
}

// ResultKey names a task's or a worker's result.
type ResultKey struct {
	Topic       schemas.Topic
	Project, ID string
}

// Minibatch is the input of one step.
type Minibatch[E any] struct {
	Shard int
	// Number is above that of every minibatch the shard has committed. Results take it as
	// their version.
	Number uint64
	// Events are valid, stamped and meant for this shard. Their strings last only until
	// Effects is reset. With none, the step does a bounded amount of idle work.
	Events []E
	// Republish starts publishing every current result again. The job is part of the shard's
	// state, so it goes on through later steps and restarts.
	Republish bool
	// Behind is true if more input is waiting, so that work which can wait had better.
	Behind bool
}
