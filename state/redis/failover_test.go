//go:build integration

package redis

import (
	"net"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

// demote makes the server a replica that falls behind, since its primary never answers.
func (s server) demote(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	require.NoError(t, s.Do(t.Context(), "REPLICAOF", "127.0.0.1", portOf(silent.Addr().String())).Err())
}

// fillPools leaves idle connections in both of the client's pools.
func fillPools(t *testing.T, s *shard) {
	var group errgroup.Group
	for range 4 {
		wait := func(c goredis.Cmdable) error { return c.BLPop(t.Context(), time.Second, "empty").Err() }
		group.Go(func() error { return wait(s.client()) })
		group.Go(func() error {
			_, err := s.client().Pipelined(t.Context(), func(tx goredis.Pipeliner) error { return wait(tx) })
			return err
		})
	}
	require.ErrorIs(t, group.Wait(), goredis.Nil)
}

func TestFailoverBehindOneAddress(t *testing.T) {
	for name, call := range map[string]func(*shard, *storetest.Owner) error{
		"Commit": func(_ *shard, o *storetest.Owner) error { return o.Try(storetest.Write("refused")) },
		"Claim":  func(s *shard, _ *storetest.Owner) error { _, err := s.Claim(t.Context(), "next"); return err },
		"Follow": func(s *shard, _ *storetest.Owner) error { _, _, err := s.Follow(t.Context(), state.Head{}); return err },
		"Head":   func(s *shard, _ *storetest.Owner) error { _, err := s.Head(t.Context()); return err },
		"Get":    func(s *shard, _ *storetest.Owner) error { _, err := s.Get("own", []string{"key"}); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old := startServer(t, "repl-diskless-sync-delay 0")
			promoted := startServer(t, "replicaof 127.0.0.1 "+old.port)
			address := startProxy(t, old.address)
			s, owner := written(t, address.Addr().String())
			fillPools(t, s)
			promoted.await(t, "first", "HGET", s.key("t:own"), "key")
			require.NoError(t, promoted.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
			old.demote(t)
			address.server.Store(promoted.address)

			require.ErrorIs(t, call(s, owner), state.ErrUnavailable)
			owner = storetest.Claim(t, s)
			owner.Must(storetest.Write("second"))
			owner.Expect(2, "second")
			old.await(t, "connected_clients:1\r", "INFO", "clients")
		})
	}
}

func TestAReplicaCanBeReadOnPurposeButNotServed(t *testing.T) {
	server := startServer(t, "")
	s, _ := written(t, server.address)
	server.demote(t)
	store, err := Open(t.Context(), Config{URL: server.address}, s.name)
	require.NoError(t, err)
	defer store.Close()
	values, err := store.Shard(schemas.TopicLabels, 0).Get("own", []string{"key"})
	require.NoError(t, err)
	require.Equal(t, "first", string(values[0]))

	_, err = store.Shard(schemas.TopicLabels, 0).Claim(t.Context(), "during a failover")
	require.ErrorIs(t, err, state.ErrUnavailable)
	store.primaryDue = time.Now()
	_, err = store.Shard(schemas.TopicLabels, 0).Claim(t.Context(), "long after")
	require.ErrorContains(t, err, "it is a replica")
	require.NotErrorIs(t, err, state.ErrUnavailable)
}
