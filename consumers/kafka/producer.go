package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const transactionTimeout = time.Minute

// Publisher writes batches, in order within each partition and without duplicates. Calls
// may not overlap. After an error it must not be used again.
type Publisher interface {
	Publish(ctx context.Context, batches []Batch) error
}

type producer struct {
	client *Client
	// transactionalID is nil for a producer that is only idempotent.
	transactionalID *string
	id              int64
	epoch           int16
	partitions      map[string]int
	streams         map[Partition]*stream
	// ending lists the partitions of the last transaction.
	ending []Partition
}

// Publisher returns an idempotent producer. With a transactional id, each Publish is one
// transaction, and every earlier producer of that id is fenced, its open transaction decided.
// That is verified in the partitions that the id writes, if they are given.
func (c *Client) Publisher(ctx context.Context, transactionalID string, writes ...Partition) (Publisher, error) {
	p := &producer{client: c, partitions: map[string]int{}, streams: map[Partition]*stream{}}
	if transactionalID != "" {
		p.transactionalID = &transactionalID
	}
	if len(writes) == 0 {
		return p, p.start(ctx)
	}
	committedEpoch, err := p.committedEpoch(ctx)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx) // from here on, only this call knows of that commit
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, p.finishHanging(ctx, committedEpoch, writes)
}

func (p *producer) start(ctx context.Context) error {
	what, to := "starting a producer", anyone
	if p.transactionalID != nil {
		what, to = "starting producer "+*p.transactionalID, transactionCoordinator(*p.transactionalID)
	}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID = p.transactionalID
	request.TransactionTimeoutMillis = int32(transactionTimeout.Milliseconds())
	clear(p.streams)
	return call(ctx, p.client, what, to, request, func(reply *kmsg.InitProducerIDResponse) error {
		p.id, p.epoch = reply.ProducerID, reply.ProducerEpoch
		return errorOf(reply.ErrorCode)
	})
}

func (p *producer) Publish(ctx context.Context, batches []Batch) error {
	queues, err := p.byPartition(ctx, batches)
	if err != nil || len(queues) == 0 {
		return err
	}
	if p.transactionalID == nil {
		return p.produceAll(ctx, queues)
	}
	if err := p.awaitEnded(ctx); err != nil {
		return err
	}
	p.ending = slices.Collect(maps.Keys(queues))
	if err := p.begin(ctx, p.ending); err != nil {
		return err
	}
	if err := p.produceAll(ctx, queues); err != nil {
		return err
	}
	return p.commit(ctx)
}

func (p *producer) byPartition(ctx context.Context, batches []Batch) (map[Partition][]Batch, error) {
	queues := map[Partition][]Batch{}
	for _, batch := range batches {
		key, err := p.locate(ctx, Partition{batch.Topic, batch.Partition})
		if err != nil {
			return nil, err
		}
		queues[key] = append(queues[key], batch)
		if p.streams[key] == nil {
			p.streams[key] = &stream{Partition: key}
		}
	}
	return queues, nil
}

func (p *producer) locate(ctx context.Context, wanted Partition) (Partition, error) {
	if wanted.Number >= p.partitions[wanted.Topic] {
		topic, err := p.client.Describe(ctx, wanted.Topic)
		if err != nil {
			return wanted, err
		}
		p.partitions[wanted.Topic] = topic.Partitions
	}
	return Partition{wanted.Topic, wanted.Number % p.partitions[wanted.Topic]}, nil
}

func (p *producer) begin(ctx context.Context, partitions []Partition) error {
	id := *p.transactionalID
	request := &kmsg.AddPartitionsToTxnRequest{TransactionalID: id, ProducerID: p.id, ProducerEpoch: p.epoch}
	for topic, numbers := range byTopic(slices.Values(partitions)) {
		request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: numbers})
	}
	return call(ctx, p.client, "beginning transaction "+id, transactionCoordinator(id), request, func(reply *kmsg.AddPartitionsToTxnResponse) (err error) {
		for _, topic := range reply.Topics {
			for _, partition := range topic.Partitions {
				// When one partition is at fault, the others are "not attempted".
				if partition.ErrorCode != 0 && except(err, kerr.OperationNotAttempted) == nil {
					err = fmt.Errorf("%s: %w", topic.Topic, errorOf(partition.ErrorCode))
				}
			}
		}
		return err
	})
}

func byTopic(partitions iter.Seq[Partition]) map[string][]int32 {
	numbers := map[string][]int32{}
	for partition := range partitions {
		numbers[partition.Topic] = append(numbers[partition.Topic], int32(partition.Number))
	}
	return numbers
}

// commit is repeated only if the broker has refused it or cannot have had it. A request that
// went unanswered might still arrive, in the middle of the next transaction.
func (p *producer) commit(ctx context.Context) error {
	id := *p.transactionalID
	what := "committing transaction " + id
	request := &kmsg.EndTxnRequest{TransactionalID: id, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: true}
	return p.client.retry(ctx, what, func() error {
		err := ask(ctx, p.client, transactionCoordinator(id), request, func(reply *kmsg.EndTxnResponse) error { return errorOf(reply.ErrorCode) })
		if errors.As(err, new(unanswered)) {
			return failed(what, err)
		}
		return err
	})
}
