package local

import (
	"encoding/binary"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
)

// bbolt leaves what was deleted or overwritten in free pages, and in the keys of branches. The
// scrub bucket holds the time of the first change since the file was last rid of all that. A file
// without the bucket never was.
var scrubBucket, changedKey = []byte("scrub"), []byte("changed")

func noteChange(tx *bbolt.Tx) error {
	bucket := tx.Bucket(scrubBucket)
	if bucket == nil || bucket.Get(changedKey) != nil {
		return nil
	}
	return bucket.Put(changedKey, binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMilli())))
}

// Scrub rewrites the file with only its live entries, if it may hold any that were deleted or
// overwritten by the given time.
func (s *Store) Scrub(by time.Time) error {
	due := true
	err := s.db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(scrubBucket); bucket != nil {
			changed := bucket.Get(changedKey)
			due = changed != nil && int64(binary.BigEndian.Uint64(changed)) <= by.UnixMilli()
		}
		return nil
	})
	if err != nil || !due {
		return err
	}
	err = s.db.rewrite(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(scrubBucket)
		if err != nil {
			return err
		}
		return bucket.Delete(changedKey)
	})
	if err != nil {
		return fmt.Errorf("cannot rewrite %s: %w", s.db.path, err)
	}
	return nil
}
