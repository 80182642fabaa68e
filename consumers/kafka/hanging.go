package kafka

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka 4.4's coordinator skips the end marker of a partition that has no leader, as if it had
// been deleted. A broker's crash can so leave a decided transaction open there for good. It
// holds readers back, and the producer's next transaction would decide it again, perhaps
// the other way. So no transaction begins until the one before has ended everywhere. Only the
// last can then hang, and the next producer repairs it.

// Partition names a partition as a Batch does: modulo the topic's number of them.
type Partition struct {
	Topic  string
	Number int
}

// opening is the place where a transaction's records begin in one partition.
type opening struct {
	Partition
	ProducerID int64
	Offset     int64
}

func partitionsOf(openings []opening) (partitions []Partition) {
	for _, open := range openings {
		partitions = append(partitions, open.Partition)
	}
	return partitions
}

var errStillOpen = passing{errors.New("a partition has not got its end marker")}

// awaitEnded waits until the last transaction has ended in each of its partitions. It does not
// wait long, since only a new producer can end one that hangs.
func (p *producer) awaitEnded(ctx context.Context) error {
	what := "ending transaction " + *p.transactionalID
	began := time.Now()
	return p.client.retry(ctx, what, func() error {
		open, err := p.findOpen(ctx, p.ending, upTo(p.id, p.epoch))
		if err != nil {
			return err
		}
		p.ending = partitionsOf(open)
		if len(open) == 0 {
			return nil
		}
		if time.Since(began) > outageTime {
			return failed(what, errStillOpen)
		}
		return errStillOpen
	})
}

// producerFilter picks among the producers that have written to a partition.
type producerFilter func(Partition, activeProducer) bool

// upTo picks one producer, in the given epoch or an earlier one.
func upTo(id int64, epoch int16) producerFilter {
	return func(_ Partition, seen activeProducer) bool {
		return seen.ProducerID == id && seen.ProducerEpoch <= int32(epoch)
	}
}

// findOpen returns where the wanted producers have a transaction open.
func (p *producer) findOpen(ctx context.Context, writes []Partition, wanted producerFilter) (open []opening, err error) {
	unasked := map[Partition]bool{}
	for _, partition := range writes {
		if partition, err = p.locate(ctx, partition); err != nil {
			return nil, err
		}
		unasked[partition] = true
	}
	for len(unasked) > 0 && err == nil {
		err = p.client.retry(ctx, "describing the producers of "+*p.transactionalID, func() error {
			return p.askOneLeader(ctx, unasked, func(partition Partition, seen activeProducer) {
				if seen.CurrentTxnStartOffset >= 0 && wanted(partition, seen) {
					open = append(open, opening{partition, seen.ProducerID, seen.CurrentTxnStartOffset})
				}
			})
		})
	}
	return open, err
}

type activeProducer = kmsg.DescribeProducersResponseTopicPartitionActiveProducer

// askOneLeader asks one partition's leader about them all, and removes those it answers for.
func (p *producer) askOneLeader(ctx context.Context, unasked map[Partition]bool, visit func(Partition, activeProducer)) error {
	var chosen Partition
	for chosen = range unasked {
		break
	}
	request := &kmsg.DescribeProducersRequest{}
	for topic, numbers := range byTopic(maps.Keys(unasked)) {
		request.Topics = append(request.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: numbers})
	}
	return ask(ctx, p.client, leaderOf(chosen.Topic, int32(chosen.Number)), request, func(reply *kmsg.DescribeProducersResponse) error {
		var refusal error = errNoPartition
		for _, topic := range reply.Topics {
			for _, answer := range topic.Partitions {
				partition := Partition{topic.Topic, int(answer.Partition)}
				if partition == chosen {
					refusal = errorOf(answer.ErrorCode)
				}
				if answer.ErrorCode == 0 {
					delete(unasked, partition)
				}
				for _, seen := range answer.ActiveProducers {
					visit(partition, seen)
				}
			}
		}
		return refusal
	})
}
