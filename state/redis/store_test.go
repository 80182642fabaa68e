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

func runSuite(t *testing.T, config Config) {
	storetest.Run(t, storetest.Backend{KeepsFeed: true, Open: func(name string) (state.Store, error) { return Open(t.Context(), config, name) }})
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

func TestAnEvictedTableIsNotReadAsEmpty(t *testing.T) {
	s, owner := written(t, anyServer(t))
	require.NoError(t, s.client().Del(t.Context(), s.tableKey("own")).Err())
	_, err := s.Owned(owner.Token).Get("own", []string{"key"})
	expectPermanent(t, err, "damaged", "noeviction")
	_, _, err = s.Scan("own", "", 10)
	expectPermanent(t, err, "damaged", "noeviction")
}

func TestDamageIsNoticedBeforeAnythingIsWritten(t *testing.T) {
	for name, damage := range map[string][]any{
		"a deleted table": {"DEL", ":t:shared"}, "a deleted entry": {"HDEL", ":t:shared", "key"}, "an added entry": {"HSET", ":t:shared", "x", "y"},
		"a deleted outbox": {"DEL", ":outbox"}, "a deleted head": {"DEL", ":head"},
		"a table of the wrong type": {"SET", ":t:shared", "x"}, "an outbox of the wrong type": {"SET", ":outbox", "x"}, "a head of the wrong type": {"SET", ":head", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			s, owner := written(t, anyServer(t))
			damage[1] = s.tag + damage[1].(string)
			require.NoError(t, s.client().Do(t.Context(), damage...).Err())
			if err := owner.Try(storetest.Write("second")); err == nil || errors.Is(err, state.ErrUnavailable) {
				t.Fatalf("committing: %v", err)
			}
			if value, err := s.client().HGet(t.Context(), s.tableKey("own"), "key").Result(); value != "first" {
				t.Fatalf("half of the commit was applied: %q, %v", value, err)
			}
			for range 2 {
				_, err := s.Claim(t.Context(), rand.Text())
				expectError(t, err, "damaged", s.tag, s.address)
			}
		})
	}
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

func TestFormatOneIsRead(t *testing.T) {
	s := newShard(t, Config{URL: anyServer(t)})
	for key, fields := range map[string][]any{
		"head":  {"format", 1, "owner", "old", "number", 1, "checkpoint", `{"number":1}`, "sequence", 1, "outboxes", 1, "size:own", 1, "size:shared", 1},
		"t:own": {"key", "value"}, "t:shared": {"key", "value"}, "outbox": {1, "value"},
	} {
		require.NoError(t, s.client().HSet(t.Context(), "{"+s.name+":labels:0}:"+key, fields...).Err())
	}
	storetest.Claim(t, s).Expect(1, "value")
}

func TestANewerFormatIsRefused(t *testing.T) {
	s := newShard(t, Config{URL: anyServer(t)})
	require.NoError(t, s.client().HSet(t.Context(), s.headKey(), "format", 1000, "sequence", "changed").Err())
	_, err := s.Claim(t.Context(), "new")
	expectError(t, err, "format 1000", "upgrade")
	_, err = s.Head(t.Context())
	expectError(t, err, "format 1000", "upgrade")
}

func TestANameCannotMatchOtherDeployments(t *testing.T) {
	_, err := Open(t.Context(), Config{URL: anyServer(t)}, "*")
	expectError(t, err, "other deployments")
}
