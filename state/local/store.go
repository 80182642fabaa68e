// Package local keeps shards in one bbolt file, for a single process.
//
// Each shard is a bucket named NAME:PIPELINE:SHARD. It holds its head as JSON, a bucket of
// outboxes, and a bucket t:TABLE for each table.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("another crowdstream process is using it")

// Store implements state.Store.
type Store struct {
	db   *bbolt.DB
	name string
}

// Open creates or opens the file, and locks it until Close or the end of the process.
func Open(path, name string) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: 500 * time.Millisecond, FreelistType: bbolt.FreelistMapType, NoFreelistSync: true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return &Store{db: db, name: name}, nil
}

// Shard implements state.Store.
func (s *Store) Shard(pipeline schemas.Topic, number int) state.Shard {
	return &shard{db: s.db, name: fmt.Appendf(nil, "%s:%s:%d", s.name, pipeline, number)}
}

// CheckClear implements state.Store. Open has the file locked for writing already.
func (s *Store) CheckClear(context.Context) error { return nil }

// Clear implements state.Store.
func (s *Store) Clear(context.Context) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		prefix := []byte(s.name + ":")
		for name, _ := tx.Cursor().Seek(prefix); bytes.HasPrefix(name, prefix); name, _ = tx.Cursor().Seek(prefix) {
			if err := tx.DeleteBucket(name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close implements state.Store.
func (s *Store) Close() error { return s.db.Close() }
