// Package state defines where shards keep their entities, offsets and unpublished outputs.
package state

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/crowdstream/crowdstream/schemas"
)

// Format is the version of everything a shard stores, the processors' entries included.
const Format = 2

var (
	// ErrFenced means the shard has another owner, or is no longer at the expected commit.
	ErrFenced = errors.New("the shard was claimed by another instance, or its state went back")
	// ErrGap means a follower missed changes and must read the shared tables again.
	ErrGap = errors.New("the shard's recent changes are no longer kept")
	// ErrUnavailable marks a failure that may pass. The call may still have taken effect.
	ErrUnavailable = errors.New("the state store is unavailable")
)

// Store holds the shards of one deployment.
type Store interface {
	Shard(pipeline schemas.Topic, number int) Shard
	// CheckClear changes nothing, and fails if Clear would be refused.
	CheckClear(ctx context.Context) error
	// Clear deletes every shard.
	Clear(ctx context.Context) error
	Close() error
}

// Shard is one shard's state. Anyone may read it, but only its owner can commit.
type Shard interface {
	// Claim makes owner, a token never used before, the only one who can commit.
	Claim(ctx context.Context, owner string) (Head, error)
	// Commit applies all of the commit or none of it.
	Commit(ctx context.Context, commit *Commit) error
	Head(ctx context.Context) (Head, error)
	// Outboxes returns those numbered above after, in order.
	Outboxes(ctx context.Context, after uint64) ([]Outbox, error)
	// TableNames returns the tables that have entries, sorted.
	TableNames(ctx context.Context) ([]string, error)
	// Follow returns the head and the shared entries written after since, oldest first.
	// With ErrGap the head is still valid.
	Follow(ctx context.Context, since Head) (Head, []schemas.Entry, error)

	Tables
	// Owned returns tables whose reads fail with ErrFenced unless owner holds the shard. A
	// failover can undo a later claim, and what was read under that claim must not be built on.
	Owned(owner string) Tables
}

// Tables implements processors.Archive and processors.MultiGetter. If a commit lands during a
// call, some of the values may be from before it and some from after.
type Tables interface {
	Get(table string, keys []string) ([][]byte, error)
	GetAll(lookups []schemas.Lookup) error
	Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error)
}

// Head is a shard's latest commit and present owner. It is zero for a new shard.
type Head struct {
	Owner      string
	Checkpoint Checkpoint
	// Sequence counts the commits that changed shared entries.
	Sequence uint64
}

// Continues reports whether the shared changes between since and h form one unbroken run.
// A new owner may have started from older state.
func (h Head) Continues(since Head) bool {
	return h.Owner == since.Owner && h.Sequence >= since.Sequence
}

// Commit is the outcome of one minibatch.
type Commit struct {
	// Owner and Previous, the number of the last commit, are the fence. The token alone would
	// pass after a failover that lost recent commits.
	Owner    string
	Previous uint64

	Checkpoint Checkpoint
	// Dropped tables are deleted whole, before the entries apply. Follow does not report it.
	Dropped []string
	// No table and key comes twice.
	Entries []schemas.Entry
	Shared  []schemas.Entry
	// Outbox, if any, is kept under the checkpoint's number. Outboxes up to the checkpoint's
	// Published are dropped.
	Outbox []byte
}

// ByTable yields each run of entries that belong to one table.
func ByTable(entries []schemas.Entry) iter.Seq[[]schemas.Entry] {
	return func(yield func([]schemas.Entry) bool) {
		for first, end := 0, 0; first < len(entries); first = end {
			for end < len(entries) && entries[end].Table == entries[first].Table {
				end++
			}
			if !yield(entries[first:end:end]) {
				return
			}
		}
	}
}

// Outbox holds the encoded outputs of one commit until Kafka has them.
type Outbox struct {
	Number uint64
	Data   []byte
}

// CheckFormat refuses state that this build cannot read.
func CheckFormat(stored int) error {
	if stored > Format {
		return fmt.Errorf("the state has format %d, and this crowdstream reads formats up to %d: upgrade crowdstream", stored, Format)
	}
	return nil
}
