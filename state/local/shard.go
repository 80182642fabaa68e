package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

type shard struct {
	db   *file
	name []byte
	// reader, if set, is the owner that table reads are fenced by.
	reader string
}

var headKey, outboxBucket = []byte("head"), []byte("outbox")

type storedHead struct {
	Format     int              `json:"format"`
	Owner      string           `json:"owner"`
	Checkpoint state.Checkpoint `json:"checkpoint"`
	Sequence   uint64           `json:"sequence"`
}

func (s *shard) readHead(root *bbolt.Bucket) (state.Head, error) {
	var stored storedHead
	if root == nil || root.Get(headKey) == nil {
		return state.Head{}, nil
	}
	err := json.Unmarshal(root.Get(headKey), &stored)
	if err = cmp.Or(state.CheckFormat(stored.Format), err); err != nil {
		return state.Head{}, fmt.Errorf("cannot use %s: %w", s.db.path, err)
	}
	return state.Head{Owner: stored.Owner, Checkpoint: stored.Checkpoint, Sequence: stored.Sequence}, nil
}

// update runs change in one transaction, and stores the head it leaves.
func (s *shard) update(change func(root *bbolt.Bucket, head *state.Head) error) (head state.Head, err error) {
	err = s.db.Update(func(tx *bbolt.Tx) error {
		root, err := tx.CreateBucketIfNotExists(s.name)
		if err != nil {
			return err
		}
		if head, err = s.readHead(root); err != nil {
			return err
		}
		if err := change(root, &head); err != nil {
			return err
		}
		encoded, err := json.Marshal(storedHead{state.Format, head.Owner, head.Checkpoint, head.Sequence})
		if err != nil {
			return err
		}
		return root.Put(headKey, encoded)
	})
	return head, err
}

func (s *shard) Head(context.Context) (head state.Head, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		head, err = s.readHead(tx.Bucket(s.name))
		return err
	})
	return head, err
}

func (s *shard) Claim(_ context.Context, owner string) (state.Head, error) {
	return s.update(func(_ *bbolt.Bucket, head *state.Head) error {
		head.Owner = owner
		return nil
	})
}

func (s *shard) Commit(_ context.Context, commit *state.Commit) error {
	// bbolt splits pages only at the end of a transaction, so unsorted inserts are quadratic.
	entries := slices.Concat(commit.Entries, commit.Shared)
	slices.SortFunc(entries, func(a, b schemas.Entry) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key))
	})
	_, err := s.update(func(root *bbolt.Bucket, head *state.Head) error {
		if head.Owner != commit.Owner || head.Checkpoint.Number != commit.Previous {
			return state.ErrFenced
		}
		head.Checkpoint = commit.Checkpoint
		if len(commit.Shared) > 0 {
			head.Sequence++
		}
		return cmp.Or(dropTables(root, commit.Dropped), putEntries(root, entries), putOutbox(root, commit), noteChange(root.Tx()))
	})
	return err
}

func putOutbox(root *bbolt.Bucket, commit *state.Commit) error {
	outboxes, err := root.CreateBucketIfNotExists(outboxBucket)
	if err != nil {
		return err
	}
	cursor := outboxes.Cursor()
	for key, _ := cursor.First(); key != nil && binary.BigEndian.Uint64(key) <= commit.Checkpoint.Published; key, _ = cursor.First() {
		if err := cursor.Delete(); err != nil {
			return err
		}
	}
	if commit.Outbox == nil {
		return nil
	}
	return outboxes.Put(binary.BigEndian.AppendUint64(nil, commit.Checkpoint.Number), commit.Outbox)
}

// view runs read on the shard's bucket, if it exists.
func (s *shard) view(read func(root *bbolt.Bucket)) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		root := tx.Bucket(s.name)
		if s.reader != "" {
			if head, err := s.readHead(root); err != nil || head.Owner != s.reader {
				return cmp.Or(err, state.ErrFenced)
			}
		}
		if root != nil {
			read(root)
		}
		return nil
	})
}

func (s *shard) Outboxes(_ context.Context, after uint64) (outboxes []state.Outbox, err error) {
	err = s.view(func(root *bbolt.Bucket) {
		bucket := root.Bucket(outboxBucket)
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		for key, data := cursor.Seek(binary.BigEndian.AppendUint64(nil, after+1)); key != nil; key, data = cursor.Next() {
			outboxes = append(outboxes, state.Outbox{Number: binary.BigEndian.Uint64(key), Data: bytes.Clone(data)})
		}
	})
	return outboxes, err
}

// Follow keeps no feed, because the one process that has the file owns every shard.
func (s *shard) Follow(ctx context.Context, since state.Head) (state.Head, []schemas.Entry, error) {
	head, err := s.Head(ctx)
	if err == nil && (!head.Continues(since) || head.Sequence != since.Sequence) {
		err = state.ErrGap
	}
	return head, nil, err
}
