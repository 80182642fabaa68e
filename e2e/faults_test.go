//go:build chaos

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/internal/harness"
)

// fault does harm and then takes its cause away. It fails if the instances do not carry on.
type fault struct {
	name    string
	inflict func(*storm) error
}

var (
	kill         = fault{"kill -9", (*storm).kill}
	pause        = fault{"pause until the shards are lost", (*storm).pause}
	join         = fault{"join and leave", (*storm).joinAndLeave}
	cut          = fault{"cut connections", (*storm).cutConnections}
	restartRedis = fault{"restart Redis", (*storm).restartRedis}
	switchRedis  = fault{"Redis fails over behind one address", (*storm).switchRedis}
	rewindRedis  = fault{"Redis loses its latest writes", (*storm).rewindRedis}
	fillRedis    = fault{"Redis is out of memory", (*storm).fillRedis}
)

func (s *storm) victim() *harness.Server { return s.instances[s.random.IntN(len(s.instances))] }

func (s *storm) kill() error {
	victim := s.victim()
	if err := victim.Alive(); err != nil {
		return err
	}
	s.remove(victim).Kill()
	s.start()
	return nil
}

// pause wakes an instance that still believes it owns shards, with input already fetched.
func (s *storm) pause() error {
	victim := s.remove(s.victim())
	must(s.t, victim.Signal(syscall.SIGSTOP))
	err := s.awaitOwners()
	s.linger(s.perSecond)
	s.instances = append(s.instances, victim)
	return errors.Join(err, victim.Signal(syscall.SIGCONT))
}

func (s *storm) joinAndLeave() error {
	s.start()
	err := s.awaitOwners()
	s.linger(s.perSecond)
	s.stop(s.victim())
	return err
}

func (s *storm) cutConnections() error {
	for range 20 {
		if s.random.IntN(2) == 0 {
			s.toRedis.cut()
		} else {
			for _, n := range s.nodes {
				n.proxy.cut()
			}
		}
		s.linger(s.perSecond / 5)
	}
	return nil
}

func (s *storm) services(args ...string) string {
	said, err := exec.Command("../scripts/services.sh", args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("services.sh %v: %v: %s", args, err, said)
	}
	return strings.TrimSpace(string(said))
}

func (s *storm) restartRedis() error {
	s.services("stop", "redis")
	s.linger(s.perSecond)
	s.services("start", "redis")
	return nil
}

// switchRedis fails over to a standby and back, so that the checker finds Redis where it was.
func (s *storm) switchRedis() error {
	s.services("start", "standby")
	defer s.services("wipe", "standby")
	standby := redis.NewClient(&redis.Options{Addr: portAbove(s.t, s.nodes[0].address, 5)})
	defer standby.Close()
	if err := s.failOver(s.redis, standby); err != nil {
		return err
	}
	return s.failOver(standby, s.redis)
}

// failOver does as a hosted Redis does: open connections stay with what is now a replica.
func (s *storm) failOver(primary, replica *redis.Client) error {
	must(s.t, s.await(func(ctx context.Context) error {
		if replica.InfoMap(ctx, "replication").Item("Replication", "master_link_status") != "up" {
			return errors.New("the replica has not caught up")
		}
		return nil
	}))
	harmed := time.Now()
	host, port, err := net.SplitHostPort(replica.Options().Addr)
	must(s.t, err)
	must(s.t, replica.Do(s.t.Context(), "replicaof", "no", "one").Err())
	must(s.t, primary.Do(s.t.Context(), "replicaof", host, port).Err())
	s.toRedis.redirect(replica.Options().Addr)
	return s.awaitRecovery(harmed)
}

// rewindRedis cuts the latest minibatches of every shard off Redis's log, as a failover to a lagging replica would.
func (s *storm) rewindRedis() error {
	// Until the restart, no rewrite may start another log.
	must(s.t, s.redis.ConfigSet(s.t.Context(), "auto-aof-rewrite-percentage", "0").Err())
	var logs []string
	must(s.t, s.await(func(ctx context.Context) (err error) {
		rewriting := s.redis.InfoMap(ctx, "persistence").Item("Persistence", "aof_rewrite_in_progress")
		logs, err = filepath.Glob(filepath.Join(setting(s.t, "SERVICES_DIR"), "redis", "data", "appendonlydir", "*.incr.aof"))
		if rewriting != "0" || len(logs) != 1 {
			return fmt.Errorf("want one append-only log and no rewrite, found %v", logs)
		}
		return err
	}))
	before, err := os.Stat(logs[0])
	if err != nil {
		return err
	}
	s.linger(2 * s.perSecond)
	if err := s.awaitPublishing(); err != nil {
		return err
	}
	return s.provoke("rebuilt the state from Kafka", func() {
		s.services("kill", "redis")
		must(s.t, os.Truncate(logs[0], before.Size()))
		s.services("start", "redis")
	})
}

func (s *storm) fillRedis() error {
	limit := func(bytes int) { must(s.t, s.redis.ConfigSet(s.t.Context(), "maxmemory", strconv.Itoa(bytes)).Err()) }
	defer limit(0)
	defer s.linger(2 * s.perSecond)
	return s.provoke("its memory is full", func() {
		// Just above what is in use, so that it runs out in the middle of a commit.
		used, err := strconv.Atoi(s.redis.InfoMap(s.t.Context(), "memory").Item("Memory", "used_memory"))
		must(s.t, err)
		limit(used + 100_000)
	})
}

// provoke waits until an instance logs the words, which shows that the harm was felt.
func (s *storm) provoke(words string, harm func()) error {
	before := s.logged(words)
	harm()
	return s.await(func(context.Context) error {
		if s.logged(words) == before {
			return fmt.Errorf("no instance logged %q", words)
		}
		return nil
	})
}

func (s *storm) logged(words string) int {
	log, err := os.ReadFile(s.logPath)
	must(s.t, err)
	return strings.Count(string(log), words)
}
