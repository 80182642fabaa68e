// Package local keeps shards in one bbolt file, for a single process.
//
// Each shard is a bucket named NAME:PIPELINE:SHARD. It holds its head as JSON, a bucket of
// outboxes, and a bucket t:TABLE for each table. The bucket "scrub" says since when the
// file may hold more than that.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("another crowdstream process is using it")

// Store implements state.Store.
type Store struct {
	db   *file
	name string
}

// Open creates or opens the file, and locks it until Close or the end of the process.
func Open(path, name string) (*Store, error) {
	db, err := openFile(path)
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
		return noteChange(tx)
	})
}

// Checkpoints returns those of every deployment in the file, by the deployment's name.
func (s *Store) Checkpoints() (map[string][]state.Checkpoint, error) {
	checkpoints := map[string][]state.Checkpoint{}
	reader := shard{db: s.db}
	return checkpoints, s.db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, root *bbolt.Bucket) error {
			deployment, _, isShard := bytes.Cut(name, []byte(":"))
			if !isShard {
				return nil
			}
			head, err := reader.readHead(root)
			checkpoints[string(deployment)] = append(checkpoints[string(deployment)], head.Checkpoint)
			return err
		})
	})
}

// Close implements state.Store.
func (s *Store) Close() error { return s.db.Close() }
