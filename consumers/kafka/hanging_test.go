package kafka

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// pretendHanging makes leaders report that the producer still has a transaction open in partition 1.
func (b broker) pretendHanging(p *producer) {
	b.fake.ControlKey(kmsg.DescribeProducers.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		reply := request.ResponseKind().(*kmsg.DescribeProducersResponse)
		for _, topic := range request.(*kmsg.DescribeProducersRequest).Topics {
			answers := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
			for _, partition := range topic.Partitions {
				answer := kmsg.DescribeProducersResponseTopicPartition{Partition: partition}
				if partition == 1 {
					answer.ActiveProducers = []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{ProducerID: p.id, ProducerEpoch: int32(p.epoch)}}
				}
				answers.Partitions = append(answers.Partitions, answer)
			}
			reply.Topics = append(reply.Topics, answers)
		}
		return reply, nil, true
	})
}

func TestNoTransactionBeginsWhileTheLastHangs(t *testing.T) {
	b := fakeBroker(t)
	topic, p := b.topic(2, nil), b.publisher(unique())
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 1, "first")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	asked := 0
	b.fake.ControlKey(kmsg.DescribeProducers.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if asked++; asked == 3 {
			cancel()
		}
		return nil, nil, false
	})
	b.pretendHanging(p)
	if err := p.Publish(ctx, batchOf(topic, 0, "second")); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	b.expect(topic, 0)
}

func TestDecidedAndOthersTransactionsDoNotHang(t *testing.T) {
	b := anyBroker(t)
	topic, id := b.topic(6, nil), unique()
	var writes []Partition
	for number := range 6 {
		writes = append(writes, Partition{topic, number})
	}
	b.leaveOpen(b.publisher(unique()), batchOf(topic, 2, "another's"))
	for _, commit := range []bool{true, false, true} {
		p, err := b.Publisher(t.Context(), id, writes...)
		require.NoError(t, err)
		if b.leaveOpen(p.(*producer), batchOf(topic, 1, "own")); commit {
			require.NoError(t, p.(*producer).commit(t.Context()))
		}
	}
	b.expect(topic, 1, "own", "own")
}

func TestAnEmptyPublishChecksTheLastTransactionOnce(t *testing.T) {
	b := fakeBroker(t)
	p := b.publisher(unique())
	require.NoError(t, p.Publish(t.Context(), batchOf(b.topic(1, nil), 0, "a")))
	asked := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeProducers}, Observe: true, Count: -1})
	for range 2 {
		require.NoError(t, p.Publish(t.Context(), nil))
		require.EqualValues(t, 1, asked.Hits())
	}
}
