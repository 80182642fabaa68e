package kafka

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestTransactionsSpanTopicsAndKeepOrder(t *testing.T) {
	b := anyBroker(t)
	first, second, p := b.topic(2, nil), b.topic(1, nil), b.publisher(unique())
	var want []string
	for round := range 5 {
		x, y := fmt.Sprint("x", round), fmt.Sprint("y", round)
		batches := append(batchOf(first, 1, x), batchOf(first, 1, y)...)
		require.NoError(t, p.Publish(t.Context(), append(batches, batchOf(second, 3, x, y)...)))
		want = append(want, x, y)
	}
	b.expect(first, 0)
	b.expect(first, 1, want...)
	b.expect(second, 0, want...)
}

func TestAnotherClientReadsWhatIsPublished(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, nil)
	largest := make([]byte, MaxRecordBytes)
	_, _ = rand.Read(largest)
	want := []string{strings.Repeat("compressible", 100), string(largest), "last"}
	builder := Builder{Topic: topic, Compress: true}
	for _, value := range want {
		builder.Add(Record{Millis: time.Now().UnixMilli(), Value: []byte(value)})
	}
	require.NoError(t, b.publisher(unique()).Publish(t.Context(), builder.Take()))
	reader := b.outsider(topic, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for i := range want {
		fetches := reader.PollRecords(t.Context(), 1)
		require.NoError(t, fetches.Err())
		if string(fetches.Records()[0].Value) != want[i] {
			t.Fatalf("record %d differs", i)
		}
	}
}

func TestANewPublisherFencesTheOld(t *testing.T) {
	b := anyBroker(t)
	topic, id := b.topic(1, nil), unique()
	old := b.publisher(id)
	require.NoError(t, old.Publish(t.Context(), batchOf(topic, 0, "before")))
	b.leaveOpen(old, batchOf(topic, 0, "open"))
	successor := b.publisher(id)
	for _, err := range []error{old.commit(t.Context()), old.Publish(t.Context(), batchOf(topic, 0, "zombie"))} {
		if !errors.Is(err, ErrUnavailable) {
			t.Fatalf("a fenced publisher got %v", err)
		}
	}
	require.NoError(t, successor.Publish(t.Context(), batchOf(topic, 0, "after")))
	b.expect(topic, 0, "before", "after")
}

func TestARepeatedBatchIsStoredOnce(t *testing.T) {
	b := anyBroker(t)
	topic, p := b.topic(1, nil), b.publisher("")
	batches := batchOf(topic, 0, "a", "b")
	require.NoError(t, p.Publish(t.Context(), batches))
	p.streams[Partition{topic, 0}].sequence = 0
	require.NoError(t, p.Publish(t.Context(), batches))
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "c")))
	b.expect(topic, 0, "a", "b", "c")
}

func TestRetriesNeitherDuplicateNorReorder(t *testing.T) {
	b := fakeBroker(t)
	topic, p := b.topic(1, nil), b.publisher(unique())
	var requests atomic.Int32
	b.fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		if acks := request.(*kmsg.ProduceRequest).Acks; acks != -1 {
			t.Errorf("acks is %d", acks)
		}
		return nil, errors.New("cut"), requests.Add(1)%3 == 0
	})
	// A write that times out is stored all the same.
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: 2})
	require.NoError(t, p.Publish(t.Context(), append(append(batchOf(topic, 0, "a"), batchOf(topic, 0, "b")...), batchOf(topic, 0, "c")...)))
	if requests.Load() < 6 {
		t.Fatalf("only %d requests, so nothing was retried", requests.Load())
	}
	b.expect(topic, 0, "a", "b", "c")
}

func TestARefusedWriteIsAnError(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, map[string]string{"max.message.bytes": "100"})
	err := b.publisher("").Publish(t.Context(), batchOf(topic, 0, strings.Repeat("x", 200)))
	if !errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "max.message.bytes") || !strings.Contains(err.Error(), topic) {
		t.Fatalf("publishing: %v", err)
	}
}

func TestBatchesAreSplitToFitTheTopic(t *testing.T) {
	for _, transactionalID := range []string{"", unique()} {
		t.Run(fmt.Sprint("transactional ", transactionalID != ""), func(t *testing.T) {
			b := anyBroker(t)
			topic, p := b.topic(1, map[string]string{"max.message.bytes": "262144"}), b.publisher(transactionalID)
			var want []string
			for _, compress := range []bool{true, false} {
				builder := Builder{Topic: topic, Compress: compress}
				for i := range 40_000 {
					value := rand.Text()
					if i%10_000 == 0 {
						value = strings.Repeat(value, 10_000) // nearly the limit
					}
					builder.Add(Record{Millis: time.Now().UnixMilli(), Value: []byte(value)})
					want = append(want, value)
				}
				require.NoError(t, p.Publish(t.Context(), builder.Take()))
			}
			b.expect(topic, 0, want...)
		})
	}
}

func TestLeadersAndCoordinatorsMayMove(t *testing.T) {
	b := fakeBroker(t)
	topic, p := b.topic(1, nil), b.publisher(unique())
	move := func() { require.NoError(t, b.fake.MoveTopicPartition(topic, 0, (b.fake.LeaderFor(topic, 0)+1)%3)) }
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "a")))
	move()
	b.fake.RehashCoordinators()
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "b")))
	move()
	fetched, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, MaxBytes: 1 << 20})
	if err != nil || len(fetched.Records) != 2 {
		t.Fatalf("fetched %+v, %v", fetched, err)
	}
}

func TestKeysArePartitionedAsJavaDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "key")
		partitions := make([]int, rapid.IntRange(1, 300).Draw(t, "partitions"))
		for i := range partitions {
			partitions[i] = i
		}
		want := kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: key}, partitions...)
		if got := schemas.PartitionOf(key, len(partitions)); got != want || schemas.PartitionOf(string(key), len(partitions)) != want {
			t.Fatalf("partition %d, want %d", got, want)
		}
	})
}
