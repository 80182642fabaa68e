package consumers

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// simShard is a shard's state in memory. It remembers its past, so that it can fall back as
// Redis does in a failover.
type simShard struct {
	call    func(unavailable error, request func() error) error
	history []simSnapshot
	// unfenced accepts any commit.
	unfenced bool
}

type simSnapshot struct {
	head     state.Head
	entries  []schemas.Entry
	outboxes map[uint64][]byte
}

func (s *simShard) now() simSnapshot {
	if len(s.history) == 0 {
		return simSnapshot{outboxes: map[uint64][]byte{}}
	}
	return s.history[len(s.history)-1]
}

func (s *simShard) archive() *processortest.Archive {
	archive := &processortest.Archive{}
	archive.Apply(s.now().entries)
	return archive
}

// restoreFormat1 goes back to a recent state, as the first release would have stored it.
func (s *simShard) restoreFormat1(back int) {
	if len(s.history) <= back {
		return
	}
	old := s.history[len(s.history)-1-back]
	if stored := &old.head.Checkpoint; stored.Format != state.Format || stored.Rewriting.Begun {
		return
	}
	old.head.Owner, old.head.Checkpoint.Format, old.entries = "first release", 0, asFormat1(old.entries)
	s.history = []simSnapshot{old}
}

func (s *simShard) Claim(_ context.Context, owner string) (head state.Head, err error) {
	err = s.call(state.ErrUnavailable, func() error {
		next := s.now()
		next.head.Owner = owner
		s.history, head = append(s.history, next), next.head
		return nil
	})
	return head, err
}

func (s *simShard) Commit(_ context.Context, commit *state.Commit) error {
	return s.call(state.ErrUnavailable, func() error {
		next, archive := s.now(), s.archive()
		if !s.unfenced && (next.head.Owner != commit.Owner || next.head.Checkpoint.Number != commit.Previous) {
			return state.ErrFenced
		}
		for _, entry := range archive.Entries() {
			if slices.Contains(commit.Dropped, entry.Table) {
				archive.Apply([]schemas.Entry{{Table: entry.Table, Key: entry.Key}})
			}
		}
		archive.Apply(slices.Concat(commit.Entries, commit.Shared))
		next.head.Checkpoint, next.entries, next.outboxes = commit.Checkpoint.Clone(), archive.Entries(), maps.Clone(next.outboxes)
		maps.DeleteFunc(next.outboxes, func(number uint64, _ []byte) bool { return number <= commit.Checkpoint.Published })
		if commit.Outbox != nil {
			next.outboxes[commit.Checkpoint.Number] = bytes.Clone(commit.Outbox)
		}
		s.history = append(s.history, next)
		return nil
	})
}

func (s *simShard) Head(context.Context) (head state.Head, err error) {
	err = s.call(state.ErrUnavailable, func() error {
		head = s.now().head
		return nil
	})
	return head, err
}

func (s *simShard) Outboxes(_ context.Context, after uint64) (outboxes []state.Outbox, err error) {
	err = s.call(state.ErrUnavailable, func() error {
		stored := s.now().outboxes
		for _, number := range slices.Sorted(maps.Keys(stored)) {
			if number > after {
				outboxes = append(outboxes, state.Outbox{Number: number, Data: stored[number]})
			}
		}
		return nil
	})
	return outboxes, err
}

func (s *simShard) Follow(ctx context.Context, _ state.Head) (state.Head, []schemas.Entry, error) {
	head, _ := s.Head(ctx)
	return head, nil, state.ErrGap
}

func (s *simShard) Get(table string, keys []string) ([][]byte, error) {
	return s.archive().Get(table, keys)
}

func (s *simShard) GetAll(lookups []schemas.Lookup) error {
	return processors.GetAll(s.archive(), lookups)
}

func (s *simShard) TableNames(context.Context) (names []string, err error) {
	for _, entry := range s.now().entries {
		names = append(names, entry.Table)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (s *simShard) Scan(table, cursor string, limit int) ([]schemas.Entry, string, error) {
	return s.archive().Scan(table, cursor, limit)
}

func (s *simShard) Owned(owner string) state.Tables { return simTables{s, owner} }

type simTables struct {
	*simShard
	owner string
}

func (t simTables) Get(table string, keys []string) (values [][]byte, err error) {
	err = t.read(func() (err error) {
		values, err = t.simShard.Get(table, keys)
		return err
	})
	return values, err
}

func (t simTables) read(request func() error) error {
	return t.call(state.ErrUnavailable, func() error {
		if t.owner != "" && t.now().head.Owner != t.owner && !t.unfenced {
			return state.ErrFenced
		}
		return request()
	})
}

func (t simTables) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	err = t.read(func() (err error) {
		page, next, err = t.simShard.Scan(table, cursor, limit)
		return err
	})
	return page, next, err
}

type simStore struct {
	state.Store
	shards []*simShard
}

// Shard keeps only the labels' shards.
func (s *simStore) Shard(pipeline schemas.Topic, number int) state.Shard {
	if pipeline != schemas.TopicLabels {
		return &simShard{call: s.shards[0].call}
	}
	for len(s.shards) <= number {
		s.shards = append(s.shards, &simShard{call: s.shards[0].call})
	}
	return s.shards[number]
}
