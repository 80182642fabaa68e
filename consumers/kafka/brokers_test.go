package kafka

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

// patience bounds a wait only so that a broken build ends.
const patience = 90 * time.Second

// broker is a cluster under test, with a client.
type broker struct {
	*Client
	t *testing.T
	// fake is nil on Apache Kafka.
	fake *kfake.Cluster
}

// anyBroker returns kfake or, with the integration tag, Apache Kafka.
var anyBroker = fakeBroker

func fakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Parallel()
	cluster, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// fakeBroker has three nodes, for faults that need a hand inside the cluster.
func fakeBroker(t *testing.T) broker {
	cluster := fakeCluster(t)
	b := connect(t, Config{Brokers: cluster.ListenAddrs()})
	b.fake = cluster
	return b
}

func connect(t *testing.T, config Config) broker {
	t.Helper()
	client, err := Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return broker{Client: client, t: t}
}

// heard is a client's log.
type heard struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b broker) listen() *heard {
	log := &heard{}
	b.LogTo(slog.New(slog.NewTextHandler(log, nil)))
	return log
}

func (h *heard) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.text.Write(line)
}

func (h *heard) await(t *testing.T, words string) {
	t.Helper()
	testkit.Until(t, patience, "the log says "+words, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return strings.Contains(h.text.String(), words)
	})
}

func unique() string { return "test-" + rand.Text() }

func (b broker) topic(partitions int, configs map[string]string) string {
	b.t.Helper()
	name := unique()
	require.NoError(b.t, b.Ensure(b.t.Context(), TopicSpec{Name: name, Partitions: partitions, Configs: configs}))
	return name
}

func (b broker) publisher(transactionalID string) *producer {
	b.t.Helper()
	p, err := b.Publisher(b.t.Context(), transactionalID)
	require.NoError(b.t, err)
	return p.(*producer)
}

// outsider is another client, which writes as users' producers do.
func (b broker) outsider(topic string, options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.cluster.seeds...), kgo.DefaultProduceTopic(topic))...)
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

// leaveOpen writes batches in a transaction that it does not end.
func (b broker) leaveOpen(p *producer, batches []Batch) {
	b.t.Helper()
	queues, err := p.byPartition(b.t.Context(), batches)
	require.NoError(b.t, err)
	require.NoError(b.t, p.begin(b.t.Context(), slices.Collect(maps.Keys(queues))))
	require.NoError(b.t, p.produceAll(b.t.Context(), queues))
}

func batchOf(topic string, partition int, values ...string) []Batch {
	builder := Builder{Topic: topic, Partition: partition}
	for _, value := range values {
		builder.Add(Record{Millis: time.Now().UnixMilli(), Key: []byte(value), Value: []byte(value)})
	}
	return builder.Take()
}

// visit reads a partition to its end, one batch for each fetch if maxBytes is 1.
func (b broker) visit(topic string, partition int32, maxBytes int, each func([]Record)) {
	b.t.Helper()
	bounds, err := b.Bounds(b.t.Context(), topic, partition)
	require.NoError(b.t, err)
	for next, stalls := bounds.First, 0; next < bounds.End; {
		fetched, err := b.Fetch(b.t.Context(), FetchRequest{Topic: topic, Partition: partition, Offset: next, MaxBytes: maxBytes, Wait: time.Second})
		require.NoError(b.t, err)
		if fetched.Next == next {
			if stalls++; stalls == 20 {
				b.t.Fatalf("stalled at offset %d of %d", next, bounds.End)
			}
		}
		each(fetched.Records)
		next = fetched.Next
	}
}

func (b broker) expect(topic string, partition int32, want ...string) {
	b.t.Helper()
	for _, maxBytes := range []int{1, 1 << 20} {
		var got []string
		b.visit(topic, partition, maxBytes, func(records []Record) {
			for _, record := range records {
				got = append(got, string(record.Value))
			}
		})
		if !slices.Equal(got, want) {
			b.t.Fatalf("partition %d, %d bytes at a time, holds %.300s, want %.300s", partition, maxBytes, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}
