package redis

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

// anyServer returns the address of miniredis or, with the integration tag, of Redis.
var anyServer = func(t *testing.T) string { return miniredis.RunT(t).Addr() }

// smallHash makes a table split at about a hundred entries.
const smallHash = 8 << 10

func runSuite(t *testing.T, config Config) {
	storetest.Run(t, storetest.Backend{KeepsFeed: true, Open: func(name string) (state.Store, error) {
		store, err := Open(t.Context(), config, name)
		if err == nil {
			store.hashBytes = smallHash
		}
		return store, err
	}})
}

func TestSuite(t *testing.T) { runSuite(t, Config{URL: anyServer(t)}) }

func newShard(t *testing.T, config Config) *shard {
	t.Helper()
	store, err := Open(t.Context(), config, rand.Text())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store.Shard(schemas.TopicLabels, 0).(*shard)
}

// written returns a shard with one commit, of the value "first".
func written(t *testing.T, url string) (*shard, *storetest.Owner) {
	t.Helper()
	s := newShard(t, Config{URL: url})
	owner := storetest.Claim(t, s)
	owner.Must(storetest.Write("first"))
	return s, owner
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("want an error with %q, got %v", part, err)
		}
	}
}

func expectPermanent(t *testing.T, err error, parts ...string) {
	t.Helper()
	expectError(t, err, parts...)
	require.NotErrorIs(t, err, state.ErrUnavailable)
}

func TestAnEmptiedRedisFencesTheOwner(t *testing.T) {
	s, owner := written(t, anyServer(t))
	require.NoError(t, s.Clear(t.Context()))
	if err := owner.Try(storetest.Write("second")); !errors.Is(err, state.ErrFenced) {
		t.Fatalf("committing: %v", err)
	}
}

func TestAnExpiredFeedIsAGap(t *testing.T) {
	s, owner := written(t, anyServer(t))
	since, _, _ := s.Follow(t.Context(), state.Head{})
	owner.Must(storetest.Write("second"))
	owner.Must(storetest.Write("third"))
	if lifetime := s.client().TTL(t.Context(), s.feedKey(2)).Val(); lifetime <= 0 {
		t.Fatalf("the feed's lifetime is %v", lifetime)
	}
	require.NoError(t, s.client().Del(t.Context(), s.feedKey(2)).Err())
	if _, entries, err := s.Follow(t.Context(), since); !errors.Is(err, state.ErrGap) {
		t.Fatalf("followed %v, %v", entries, err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	s := newShard(t, Config{URL: anyServer(t)})
	require.NoError(t, s.client().HSet(t.Context(), s.key(headName), "format", 1000, "sequence", "changed").Err())
	_, err := s.Claim(t.Context(), "new")
	expectError(t, err, "format 1000", "upgrade")
	_, err = s.Head(t.Context())
	expectError(t, err, "format 1000", "upgrade")
}

func TestANameCannotMatchOtherDeployments(t *testing.T) {
	_, err := Open(t.Context(), Config{URL: anyServer(t)}, "*")
	expectError(t, err, "other deployments")
}
