package local

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

func BenchmarkStore(b *testing.B) {
	store, err := Open(filepath.Join(b.TempDir(), "state.db"), "bench")
	require.NoError(b, err)
	defer store.Close()
	storetest.Bench(b, store, func(*testing.B) func() { return func() {} })
}

func TestSuite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	storetest.Run(t, storetest.Backend{Open: func(name string) (state.Store, error) { return Open(path, name) }})
}

func open(t *testing.T) *Store {
	store, err := Open(filepath.Join(t.TempDir(), "state.db"), "test")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestASecondOpenIsRefused(t *testing.T) {
	if _, err := Open(open(t).db.path, "other"); !errors.Is(err, ErrLocked) {
		t.Fatalf("opening twice: %v", err)
	}
}

func TestACommitThatFailsHalfWayLeavesNothing(t *testing.T) {
	owner := storetest.Claim(t, open(t).Shard(schemas.TopicLabels, 0))
	owner.Must(storetest.Write("kept"))
	commit := storetest.Write("dropped")
	commit.Shared[0].Key = strings.Repeat("k", bbolt.MaxKeySize+1)
	if err := owner.Try(commit); err == nil {
		t.Fatal("an oversized key was stored")
	}
	owner.Expect(1, "kept")
}

// writeByHand stores shard 0 as format 1 lays it out.
func writeByHand(t *testing.T, store *Store, head string) state.Shard {
	require.NoError(t, store.db.Update(func(tx *bbolt.Tx) error {
		root, err := tx.CreateBucket([]byte("test:labels:0"))
		require.NoError(t, err)
		for name, key := range map[string]string{"t:own": "key", "t:shared": "key", "outbox": "\x00\x00\x00\x00\x00\x00\x00\x01"} {
			bucket, err := root.CreateBucket([]byte(name))
			require.NoError(t, err)
			require.NoError(t, bucket.Put([]byte(key), []byte("value")))
		}
		return root.Put([]byte("head"), []byte(head))
	}))
	return store.Shard(schemas.TopicLabels, 0)
}

func TestFormatOneIsRead(t *testing.T) {
	shard := writeByHand(t, open(t), `{"format":1,"owner":"old","checkpoint":{"number":1},"sequence":1}`)
	storetest.Claim(t, shard).Expect(1, "value")
}

func TestANewerFormatIsRefused(t *testing.T) {
	shard := writeByHand(t, open(t), `{"sequence":"changed","format":99}`)
	_, claimErr := shard.Claim(t.Context(), "new")
	_, headErr := shard.Head(t.Context())
	for _, err := range []error{claimErr, headErr, shard.Commit(t.Context(), &state.Commit{})} {
		if err == nil || !strings.Contains(err.Error(), "format 99") || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("using format 99: %v", err)
		}
	}
}
