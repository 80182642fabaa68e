package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka 4.4's coordinator skips the end marker of a partition that has no leader, as if it had
// been deleted. A broker's crash can so leave a decided transaction open there for good. It
// holds readers back, and the producer's next transaction would decide it again, perhaps
// the other way. So no transaction begins until the one before has ended everywhere. Only the
// last can then hang, and the coordinator still knows how that one was decided.

// Partition names a partition as a Batch does: modulo the topic's number of them.
type Partition struct {
	Topic  string
	Number int
}

const noEpoch = -2

// committedEpoch returns the id's epoch if its last transaction was committed, else noEpoch.
// Starting a producer makes the coordinator forget this.
func (p *producer) committedEpoch(ctx context.Context) (epoch int, err error) {
	id := *p.transactionalID
	request := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}
	err = call(ctx, p.client, "describing transaction "+id, transactionCoordinator(id), request, func(reply *kmsg.DescribeTransactionsResponse) error {
		epoch = noEpoch
		for _, last := range reply.TransactionStates {
			if err := except(errorOf(last.ErrorCode), kerr.TransactionalIDNotFound); err != nil {
				return err
			}
			if last.State == "PrepareCommit" || last.State == "CompleteCommit" {
				epoch = int(last.ProducerEpoch)
			}
		}
		return nil
	})
	return epoch, err
}

// finishHanging commits again what an earlier producer committed and Kafka left open.
func (p *producer) finishHanging(ctx context.Context, committedEpoch int, writes []Partition) error {
	hanging, err := p.findHanging(ctx, writes)
	if err != nil || len(hanging) == 0 {
		return err
	}
	// An abort in between would have raised the epoch further.
	if int(p.epoch) != committedEpoch+1 {
		return fmt.Errorf("a transaction of %s (producer %d) hangs in %s partition %d, and Kafka does not say that it was committed: end it with kafka-transactions.sh",
			*p.transactionalID, p.id, hanging[0].Topic, hanging[0].Number)
	}
	if err := p.begin(ctx, hanging); err != nil {
		return err
	}
	if err := p.commit(ctx); err != nil {
		return err
	}
	return p.start(ctx) // a commit is acknowledged before its markers are written, and this waits for them
}

var errStillOpen = passing{errors.New("a partition has not got its end marker")}

// awaitEnded waits until the last transaction has ended in each of its partitions. It does not
// wait long, since only a new producer can end one that hangs.
func (p *producer) awaitEnded(ctx context.Context) error {
	what := "ending transaction " + *p.transactionalID
	began := time.Now()
	return p.client.retry(ctx, what, func() (err error) {
		if p.ending, err = p.findHanging(ctx, p.ending); err != nil || len(p.ending) == 0 {
			return err
		}
		if time.Since(began) > outageTime {
			return failed(what, errStillOpen)
		}
		return errStillOpen
	})
}

// findHanging returns the partitions in which a transaction of this epoch or an earlier is open.
func (p *producer) findHanging(ctx context.Context, writes []Partition) (hanging []Partition, err error) {
	unasked := map[Partition]bool{}
	for _, partition := range writes {
		if partition, err = p.locate(ctx, partition); err != nil {
			return nil, err
		}
		unasked[partition] = true
	}
	for len(unasked) > 0 && err == nil {
		err = p.client.retry(ctx, "describing the producers of "+*p.transactionalID, func() error {
			found, err := p.askOneLeader(ctx, unasked)
			hanging = append(hanging, found...)
			return err
		})
	}
	return hanging, err
}

// askOneLeader asks one partition's leader about them all, and removes those it answers for.
func (p *producer) askOneLeader(ctx context.Context, unasked map[Partition]bool) (hanging []Partition, err error) {
	var chosen Partition
	for chosen = range unasked {
		break
	}
	request := &kmsg.DescribeProducersRequest{}
	for topic, numbers := range byTopic(maps.Keys(unasked)) {
		request.Topics = append(request.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: numbers})
	}
	err = ask(ctx, p.client, leaderOf(chosen.Topic, int32(chosen.Number)), request, func(reply *kmsg.DescribeProducersResponse) error {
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
				if slices.ContainsFunc(answer.ActiveProducers, p.leftOpen) {
					hanging = append(hanging, partition)
				}
			}
		}
		return refusal
	})
	return hanging, err
}

func (p *producer) leftOpen(seen kmsg.DescribeProducersResponseTopicPartitionActiveProducer) bool {
	return seen.ProducerID == p.id && seen.ProducerEpoch <= int32(p.epoch) && seen.CurrentTxnStartOffset >= 0
}
