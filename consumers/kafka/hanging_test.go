package kafka

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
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

func TestAHangingCommitIsCommittedAgain(t *testing.T) {
	b := fakeBroker(t)
	topic, id := b.topic(2, nil), unique()
	old := b.publisher(id)
	require.NoError(t, old.Publish(t.Context(), batchOf(topic, 1, "committed")))
	b.pretendHanging(old)
	// kfake, unlike Kafka, does not remember how the last transaction ended.
	b.fake.ControlKey(kmsg.DescribeTransactions.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.DescribeTransactionsResponse{TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{
			{TransactionalID: id, State: "CompleteCommit", ProducerEpoch: old.epoch},
		}}, nil, true
	})
	var commits atomic.Int32
	b.fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.EndTxnRequest).Commit {
			commits.Add(1)
		}
		return nil, nil, false
	})
	p, err := b.Publisher(t.Context(), id, Partition{topic, 0}, Partition{topic, 3})
	require.NoError(t, err)
	if p.(*producer).epoch != old.epoch+2 {
		t.Error("the publisher did not start again, which is how it waits for the markers")
	}
	ends := [2]int64{}
	for partition := range ends {
		bounds, err := b.Bounds(t.Context(), topic, int32(partition))
		require.NoError(t, err)
		ends[partition] = bounds.End
	}
	if commits.Load() != 1 || ends != [2]int64{0, 3} {
		t.Fatalf("after %d commits the partitions end at %v; want one more marker, in partition 1", commits.Load(), ends)
	}
}

func TestNoTransactionBeginsWhileTheLastHangs(t *testing.T) {
	b := fakeBroker(t)
	topic, p := b.topic(2, nil), b.publisher(unique())
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 1, "first")))
	b.pretendHanging(p)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := p.Publish(ctx, batchOf(topic, 0, "second")); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	b.expect(topic, 0)
}

func TestAnyOtherHangingTransactionIsRefused(t *testing.T) {
	b := fakeBroker(t)
	topic, id := b.topic(2, nil), unique()
	old := b.publisher(id)
	require.NoError(t, old.Publish(t.Context(), batchOf(topic, 1, "committed")))
	b.leaveOpen(old, batchOf(topic, 1, "open"))
	b.pretendHanging(old)
	_, err := b.Publisher(t.Context(), id, Partition{topic, 1})
	if err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "hangs in "+topic+" partition 1") {
		t.Fatalf("got %v", err)
	}
}

func TestDecidedAndOthersTransactionsDoNotHang(t *testing.T) {
	b := anyBroker(t)
	topic, id := b.topic(6, nil), unique()
	var writes []Partition
	for number := range 6 {
		writes = append(writes, Partition{topic, number})
	}
	b.leaveOpen(b.publisher(unique()), batchOf(topic, 0, "another's"))
	for _, commit := range []bool{true, false, true} {
		p, err := b.Publisher(t.Context(), id, writes...)
		require.NoError(t, err)
		if b.leaveOpen(p.(*producer), batchOf(topic, 1, "own")); commit {
			require.NoError(t, p.(*producer).commit(t.Context()))
		}
	}
	b.expect(topic, 1, "own", "own")
}
