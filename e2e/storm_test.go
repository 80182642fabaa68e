//go:build chaos

package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

var seedFlag = flag.Uint64("seed", 0, "the seed of the input and of the order of faults; 0 draws one")

// storm is three instances behind proxies, fed without pause while faults strike.
type storm struct {
	*deployment
	seed   uint64
	random *rand.Rand
	// nodes are the brokers, in the order of their ids.
	nodes   []node
	toRedis *proxy
	redis   *redis.Client
	logPath string
	sent    atomic.Int64
	// perSecond is how many events the feed sends at most.
	perSecond int
}

func newStorm(t *testing.T, binary string) *storm {
	setting(t, "KAFKA_PROXIED")
	s := &storm{deployment: newDeployment(t, 6), seed: cmp.Or(*seedFlag, rand.Uint64N(1e6)+1)}
	s.random, s.binary = rand.New(rand.NewPCG(s.seed, 0)), binary
	for i, address := range strings.Split(s.brokers, ",") {
		toBroker := newProxy(t, portAbove(t, address, 4), portAbove(t, address, 3))
		s.nodes = append(s.nodes, node{id: int32(i + 1), address: address, proxy: toBroker})
	}
	redisAddress := strings.TrimPrefix(s.redisURL, "redis://")
	s.toRedis = newProxy(t, "127.0.0.1:0", redisAddress)
	s.bootstrapFrom(s.nodes...)
	s.redis = redis.NewClient(&redis.Options{Addr: redisAddress})
	t.Cleanup(func() { s.redis.Close() })

	log, err := os.CreateTemp("", "crowdstream-chaos-*.log") //nolint:usetesting // kept after a failure
	must(t, err)
	s.log, s.logPath = log, log.Name()
	t.Cleanup(func() {
		if log.Close(); t.Failed() {
			t.Log("the instances' log is kept in", s.logPath)
		} else {
			os.Remove(s.logPath)
		}
	})
	t.Log("seed", s.seed)
	return s
}

// portAbove finds an address by the layout of scripts/services.sh.
func portAbove(t *testing.T, address string, by uint16) string {
	base, err := netip.ParseAddrPort(address)
	must(t, err)
	return netip.AddrPortFrom(base.Addr(), base.Port()+by).String()
}

// bootstrapFrom sets which brokers the instances that start from now on are told of.
func (s *storm) bootstrapFrom(nodes ...node) {
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, n.proxy.address)
	}
	s.flags = []string{
		"--brokers", strings.Join(addresses, ","), "--redis", "redis://" + s.toRedis.address,
		"--resident-tasks", "3000", "--resident-users", "2000",
	}
}

// feed sends events at up to the given rate. The function it returns ends that, once Kafka has them all.
func (s *storm) feed(perSecond int) (stop func()) {
	const interval = 50 * time.Millisecond
	s.perSecond = perSecond
	// Impatient, so that a stall after a broker's failure is the instances' and not the feed's.
	producer := s.producer(kgo.ProduceRequestTimeout(2*time.Second), kgo.RequestTimeoutOverhead(time.Second),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }))
	input := newWorkload(s.name, s.seed)
	input.deletes = true
	must(s.t, producer.ProduceSync(s.t.Context(), input.settings()).FirstErr())
	must(s.t, s.awaitIdle())
	s.sent.Store(1)

	feeding, end := context.WithCancel(s.t.Context())
	failure := make(chan error, 1)
	go func() {
		var err error
		for tick, batch := time.Tick(interval), perSecond/int(time.Second/interval); err == nil && feeding.Err() == nil; <-tick {
			err = harness.Produce(s.t.Context(), producer, batch, func(int) *kgo.Record { return input.next() })
			s.sent.Add(int64(batch))
		}
		if err != nil && s.t.Context().Err() == nil {
			fmt.Fprintln(s.log, "FEED", err)
		}
		failure <- err
	}()
	return func() {
		end()
		must(s.t, <-failure)
	}
}

// strike inflicts a fault and lets the instances recover. After one kill in three it does not
// wait, so that the next lands in the middle of a takeover.
func (s *storm) strike(f fault, nextIsKill bool) error {
	fmt.Fprintf(s.log, "time=%s FAULT %s\n", time.Now().Format(time.RFC3339Nano), f.name)
	if err := f.inflict(s); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	if f.name == kill.name && nextIsKill && s.random.IntN(3) == 0 {
		s.linger(3 * s.perSecond)
		return nil
	}
	if err := s.awaitOwners(); err != nil {
		return fmt.Errorf("after %s: %w", f.name, err)
	}
	s.linger(s.perSecond)
	return nil
}

// linger waits until a random number of further events has been sent.
func (s *storm) linger(atMost int) {
	target := s.sent.Load() + int64(s.random.IntN(atMost))
	must(s.t, s.await(func(context.Context) error {
		if s.sent.Load() < target {
			return errors.New("the feed has stalled")
		}
		return nil
	}))
}

// awaitPublishing waits until every shard has committed and published a new minibatch.
func (s *storm) awaitPublishing() error {
	_, err := s.longestStall(time.Now())
	return err
}

// awaitRecovery waits until the instances work as before, and logs for how long they did not.
func (s *storm) awaitRecovery(harmed time.Time) error {
	if err := s.awaitOwners(); err != nil {
		return err
	}
	stall, err := s.longestStall(harmed)
	if err == nil {
		s.t.Logf("%26swork resumed; the longest that a shard published nothing was %.1f s", "", stall.Seconds())
	}
	return err
}

// longestStall waits for two more markers of every shard, since the first may be of an earlier
// commit. It returns the longest time between two markers of a shard.
func (s *storm) longestStall(since time.Time) (longest time.Duration, err error) {
	now := time.Now()
	for _, input := range []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions} {
		markers := (input + "-markers").In(s.name)
		err = s.await(func(ctx context.Context) error {
			previous := slices.Repeat([]time.Time{since}, s.shards)
			fresh := make([]int, s.shards)
			err := harness.Consume(ctx, s.brokers, markers, func(marker *kgo.Record, _ time.Time) (bool, error) {
				longest = max(longest, marker.Timestamp.Sub(previous[marker.Partition]))
				previous[marker.Partition] = marker.Timestamp
				if marker.Timestamp.After(now) {
					fresh[marker.Partition]++
				}
				return slices.Min(fresh) >= 2, nil
			}, kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(since.UnixMilli())))
			if err != nil {
				return fmt.Errorf("the shards have published %v new minibatches: %w", fresh, err)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return longest, nil
}
