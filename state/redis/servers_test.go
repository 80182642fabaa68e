//go:build integration

package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

func init() { anyServer = func(t *testing.T) string { return startServer(t, "").address } }

// server is a redis-server of the test's own. Its default user takes any password unless
// the settings require one.
type server struct {
	*goredis.Client
	address, port string
	process       *os.Process
}

func freePort(t testing.TB) string {
	return portOf(testkit.FreeAddress(t))
}

func startServer(t testing.TB, settings string, arguments ...string) server {
	dir, port := t.TempDir(), freePort(t)
	path := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "bind 127.0.0.1\nport %s\ndir %q\n%s\n", port, dir, settings), 0o600))
	command := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"), append([]string{path}, arguments...)...)
	require.NoError(t, command.Start())
	s := server{address: "127.0.0.1:" + port, port: port, process: command.Process}
	s.Client = goredis.NewClient(&goredis.Options{Addr: s.address, Password: password})
	t.Cleanup(func() { _, _ = s.Close(), command.Wait() })
	testkit.Eventually(t, time.Minute, func() error { return s.Ping(t.Context()).Err() })
	return s
}

func (s server) await(t *testing.T, text string, command ...any) {
	t.Helper()
	testkit.Eventually(t, time.Minute, func() error {
		if reply := s.Do(t.Context(), command...).String(); !strings.Contains(reply, text) {
			return fmt.Errorf("no %q in %s", text, reply)
		}
		return nil
	})
}

func TestTLSAndPasswordsOnRedis(t *testing.T) {
	certificate, port := testkit.NewCertificate(t), freePort(t)
	startServer(t, fmt.Sprintf("requirepass %s\ntls-port %s\ntls-cert-file %[3]q\ntls-key-file %[3]q\ntls-auth-clients no", password, port, certificate.File))
	checkSecured(t, "127.0.0.1:"+port, certificate)
}

func TestAnEvictingPolicyIsRefused(t *testing.T) {
	s := startServer(t, "maxmemory 100mb\nmaxmemory-policy allkeys-lru")
	_, err := Open(t.Context(), Config{URL: s.address}, "test")
	expectError(t, err, "allkeys-lru", "noeviction")
	// Only the feed has a lifetime.
	require.NoError(t, s.ConfigSet(t.Context(), "maxmemory-policy", "volatile-lru").Err())
	written(t, s.address)
}

func TestFullMemoryRefusesWholeCommitsAndPasses(t *testing.T) {
	server := startServer(t, "")
	s, owner := written(t, server.address)
	commit := storetest.Write("second")
	for i := range 20_000 {
		commit.Entries = append(commit.Entries, schemas.Entry{Table: "bulk", Key: fmt.Sprint(i), Value: make([]byte, 500)})
	}
	// The first limit is passed already, and the second in the middle of the commit.
	for _, limit := range []string{"1", "6mb"} {
		require.NoError(t, server.ConfigSet(t.Context(), "maxmemory", limit).Err())
		err := owner.Try(commit)
		if expectError(t, err, "memory is full"); !errors.Is(err, state.ErrUnavailable) {
			t.Fatalf("%v would not be tried again", err)
		}
		owner.Expect(1, "first")
		if head, _, err := s.Follow(t.Context(), state.Head{Owner: owner.Token, Sequence: 1}); err != nil || head.Checkpoint.Number != 1 {
			t.Fatalf("following a full Redis: %+v, %v", head, err)
		}
	}
	require.NoError(t, server.ConfigSet(t.Context(), "maxmemory", "0").Err())
	storetest.Claim(t, s).Must(commit)
	owner.Expect(2, "second")
}

func TestCluster(t *testing.T) {
	t.Parallel()
	const slots = 16384
	var nodes []server
	for i := range 3 {
		bus := freePort(t)
		node := startServer(t, "cluster-enabled yes\ncluster-port "+bus+"\nrequirepass "+password)
		require.NoError(t, node.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", i*slots/3, (i+1)*slots/3-1).Err())
		for _, earlier := range nodes {
			require.NoError(t, earlier.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", node.port, bus).Err())
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.await(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
	config := Config{URL: "redis+cluster://" + nodes[0].address, Password: password}
	runSuite(t, config)
	for _, node := range nodes {
		node.addUser(t, "-@dangerous")
	}
	limited := Config{URL: "redis+cluster://" + limitedUser + nodes[0].address}
	runSuite(t, limited)
	for _, node := range nodes {
		node.addUser(t, "-unlink")
		expectPermanent(t, newShard(t, limited).CheckClear(t.Context()), "NOPERM")
		node.addUser(t)
	}
	lone := newShard(t, Config{URL: nodes[0].address, Password: password}).Store
	var refusals []error
	for shard := range 64 {
		_, err := lone.Shard(schemas.TopicLabels, shard).Head(t.Context())
		refusals = append(refusals, err)
	}
	expectPermanent(t, errors.Join(refusals...), "+cluster")
	require.NoError(t, nodes[2].Do(t.Context(), "CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lfu").Err())
	_, err := Open(t.Context(), config, "test")
	expectError(t, err, "allkeys-lfu")
}

func TestSentinelFailoverThatLosesACommit(t *testing.T) {
	t.Parallel()
	secured := fmt.Sprintf("requirepass %[1]s\nmasterauth %[1]s\nrepl-diskless-sync-delay 0\n", password)
	master := startServer(t, secured)
	replica := startServer(t, secured+"replicaof 127.0.0.1 "+master.port)
	replica.await(t, "master_link_status:up", "INFO")
	sentinel := startServer(t, fmt.Sprintf("sentinel monitor main 127.0.0.1 %s 1\nsentinel auth-pass main %s\nsentinel down-after-milliseconds main 2000",
		master.port, password), "--sentinel")
	sentinel.await(t, "master-link-status:ok", "SENTINEL", "REPLICAS", "main")
	url := "redis+sentinel://:" + password + "@" + sentinel.address + "?master_name=main"
	runSuite(t, Config{URL: url})

	s, owner := written(t, url)
	replica.await(t, "first", "HGET", s.key("t:own"), "key")
	require.NoError(t, replica.ConfigSet(t.Context(), "masterauth", "cut off").Err())
	require.NoError(t, master.ClientKillByFilter(t.Context(), "TYPE", "replica").Err())
	owner.Must(storetest.Write("lost"))
	require.NoError(t, master.process.Kill())
	replica.await(t, "role:master", "INFO")
	var err error
	testkit.Eventually(t, time.Minute, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.Head(ctx)
		return err
	})
	if err = owner.Try(storetest.Write("after the lost one")); !errors.Is(err, state.ErrFenced) {
		t.Fatalf("committing on top of a lost commit: %v", err)
	}
	owner = storetest.Claim(t, s)
	owner.Expect(1, "first")
	owner.Must(storetest.Write("second"))
	owner.Expect(2, "second")
}
