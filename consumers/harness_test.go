package consumers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/redis"
)

// harness is a new deployment on the Kafka and Redis that the environment names, or else on fakes.
type harness struct {
	*testing.T
	*ledger
	client *kafka.Client
	// outside is a client that shares no code with the one under test.
	outside *kgo.Client
	store   state.Store
}

func newHarness(t *testing.T, shards int) *harness {
	t.Helper()
	t.Parallel()
	brokers, redisURL := strings.Split(os.Getenv("TEST_KAFKA_BROKERS"), ","), os.Getenv("TEST_REDIS_URL")
	if redisURL == "" {
		cluster := kfake.MustCluster(kfake.NumBrokers(1))
		t.Cleanup(cluster.Close)
		brokers, redisURL = cluster.ListenAddrs(), miniredis.RunT(t).Addr()
	}
	h := &harness{T: t}
	d := Deployment{Name: "test-" + rand.Text(), Shards: shards}
	var err error
	h.client, err = kafka.Connect(t.Context(), kafka.Config{Brokers: brokers})
	require.NoError(h.T, err)
	t.Cleanup(h.client.Close)
	h.outside, err = kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
	require.NoError(h.T, err)
	t.Cleanup(h.outside.Close)
	h.store, err = redis.Open(t.Context(), redis.Config{URL: redisURL}, d.Name)
	require.NoError(h.T, err)
	t.Cleanup(func() { require.NoError(h.T, h.store.Close()) })
	d, err = d.Prepare(t.Context(), h.client, nil)
	require.NoError(h.T, err)
	h.ledger = newLedger(d, 1)
	return h
}

func (h *harness) input() string { return schemas.TopicLabels.In(h.ledger.Name) }

// produce spreads unkeyed events over all partitions.
func (h *harness) produce(count int) {
	h.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: h.input(), Value: h.next().Value}
	}
	require.NoError(h.T, h.outside.ProduceSync(h.Context(), records...).FirstErr())
}

// expire deletes every record now in the input's first partition, as retention would.
func (h *harness) expire() {
	h.Helper()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: h.input(), Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: -1}}}}
	_, err := request.RequestWith(h.Context(), h.outside)
	require.NoError(h.T, err)
}

type running struct {
	*Instance
	tally *tally
	stop  func() error
	done  <-chan struct{}
}

func (h *harness) start(options ...func(*Config)) *running {
	config := Config{
		Deployment: h.Deployment, CommitInterval: 10 * time.Millisecond, SessionTimeout: 6 * time.Second, Compress: true,
		Logger: slog.New(slog.NewTextHandler(h.Output(), nil)),
	}
	for _, option := range options {
		option(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done, processor := make(chan struct{}), newTally(h.Shards)
	instance := NewInstance(config, h.client, h.store, NewPipeline(schemas.TopicLabels, processor))
	var err error
	go func() {
		defer close(done)
		err = instance.Run(ctx)
	}()
	stop := sync.OnceValue(func() error {
		cancel()
		<-done
		return err
	})
	h.Cleanup(func() { _ = stop() })
	return &running{Instance: instance, tally: processor, stop: stop, done: done}
}

// eventually gives up only so that a broken build ends.
func (h *harness) eventually(check func() error) {
	h.Helper()
	testkit.Eventually(h.T, 90*time.Second, check)
}

// awaitExact waits until the instance has published everything produced, then checks it.
func (h *harness) awaitExact(r *running) {
	h.Helper()
	h.eventually(func() error {
		statuses, err := h.Status(h.Context(), h.client)
		if err == nil && (statuses[0].Lag != 0 || int(statuses[0].Events) != h.events || int(statuses[0].DeadLetters) != h.deadLetters) {
			err = fmt.Errorf("the status is %+v, want %d events", statuses[0], h.events)
		}
		return errors.Join(err, r.Ready(), h.check(h.Context(), h.client))
	})
}

// awaitRefusal checks that the instance stops by itself, and why.
func (h *harness) awaitRefusal(r *running, cause string) {
	h.Helper()
	h.eventually(func() error {
		select {
		case <-r.done:
			return nil
		default:
			return errors.New("the instance is still running")
		}
	})
	if err := r.stop(); err == nil || !strings.Contains(err.Error(), cause) {
		h.Fatalf("the instance stopped with %v, want %q", err, cause)
	}
}
