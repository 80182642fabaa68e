package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

func secrets(value []byte) (commit state.Commit) {
	for i := range 500 {
		commit.Entries = append(commit.Entries, schemas.Entry{Table: "users", Key: fmt.Sprint("secret", i), Value: value})
	}
	return commit
}

// rewrites reports whether a scrub made a new file.
func rewrites(t *testing.T, store *Store, by time.Time) bool {
	before, err := os.Stat(store.db.path)
	require.NoError(t, err)
	require.NoError(t, store.Scrub(by))
	after, err := os.Stat(store.db.path)
	require.NoError(t, err)
	return !os.SameFile(before, after)
}

func TestAScrubRemovesWhatWasDeletedOnceThatIsDue(t *testing.T) {
	store := open(t)
	dir, earlier, later := filepath.Dir(store.db.path), time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	require.True(t, rewrites(t, store, earlier), "nothing is known of a file that was never scrubbed")
	for _, remove := range []func(*storetest.Owner){
		func(owner *storetest.Owner) { owner.Must(secrets(nil)) },
		func(*storetest.Owner) { require.NoError(t, store.Clear(t.Context())) },
	} {
		owner := storetest.Claim(t, store.Shard(schemas.TopicSessions, 0))
		owner.Must(secrets([]byte(strings.Repeat("v", 100))))
		require.True(t, rewrites(t, store, later))
		remove(owner)
		require.False(t, rewrites(t, store, earlier))
		require.NotEmpty(t, testkit.FilesWith(t, dir, "secret"))
		require.True(t, rewrites(t, store, later))
		require.Empty(t, testkit.FilesWith(t, dir, "secret"))
	}
	storetest.Claim(t, store.Shard(schemas.TopicLabels, 0))
	require.False(t, rewrites(t, store, later), "an idle state must not be copied again")
	_, err := Open(store.db.path, "other")
	require.ErrorIs(t, err, ErrLocked)
}

func TestCommitsAndReadsGoOnThroughScrubs(t *testing.T) {
	const writes = 30
	store := open(t)
	owner := storetest.Claim(t, store.Shard(schemas.TopicLabels, 0))
	var scrubs sync.WaitGroup
	for i := range writes {
		scrubs.Go(func() {
			if err := store.Scrub(time.Now().Add(time.Hour)); err != nil {
				t.Error(err)
			}
		})
		owner.Must(storetest.Write(fmt.Sprint(i)))
		owner.Expect(uint64(i+1), fmt.Sprint(i))
	}
	scrubs.Wait()
	owner.Expect(writes, fmt.Sprint(writes-1))
}

func TestTheCopyOfAScrubCutShortIsDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	require.NoError(t, os.WriteFile(path+".tmp", []byte("secret"), 0o600))
	store, err := Open(path, "test")
	require.NoError(t, err)
	require.NoError(t, store.Close())
	require.Empty(t, testkit.FilesWith(t, filepath.Dir(path), "secret"))
}
