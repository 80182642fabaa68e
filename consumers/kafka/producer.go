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
// may not overlap. After an error it must not be used again. With no batches, Publish only checks
// that the last transaction has ended in every partition.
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
// If the partitions that the id writes are given, one that hangs in any of them is repaired.
// The first of them must be the id's alone, and its readers must pass over RepairKey.
func (c *Client) Publisher(ctx context.Context, transactionalID string, writes ...Partition) (Publisher, error) {
	p := &producer{client: c, partitions: map[string]int{}, streams: map[Partition]*stream{}}
	if transactionalID != "" {
		p.transactionalID = &transactionalID
	}
	if len(writes) == 0 {
		return p, p.start(ctx)
	}
	return p, (&repair{producer: p, writes: writes, verdicts: map[opening]verdict{}, known: map[int64]bool{}}).run(ctx)
}

func (p *producer) start(ctx context.Context) error {
	return p.client.retry(ctx, p.starting(), func() error { return p.startOnce(ctx) })
}

func (p *producer) starting() string {
	if p.transactionalID == nil {
		return "starting a producer"
	}
	return "starting producer " + *p.transactionalID
}

func (p *producer) startOnce(ctx context.Context) error {
	to := anyone
	if p.transactionalID != nil {
		to = transactionCoordinator(*p.transactionalID)
	}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID = p.transactionalID
	request.TransactionTimeoutMillis = int32(transactionTimeout.Milliseconds())
	clear(p.streams)
	p.ending = nil
	return ask(ctx, p.client, to, request, func(reply *kmsg.InitProducerIDResponse) error {
		p.id, p.epoch = reply.ProducerID, reply.ProducerEpoch
		return errorOf(reply.ErrorCode)
	})
}

func (p *producer) Publish(ctx context.Context, batches []Batch) error {
	queues, err := p.byPartition(ctx, batches)
	if err != nil {
		return err
	}
	if p.transactionalID == nil {
		return p.produceAll(ctx, queues)
	}
	if err := p.awaitEnded(ctx); err != nil || len(queues) == 0 {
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
	what := "beginning transaction " + id
	return call(ctx, p.client, what, transactionCoordinator(id), request, func(reply *kmsg.AddPartitionsToTxnResponse) (err error) {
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
// went unanswered might still arrive, in the middle of the next transaction. An unknown error
// says as little as no answer.
func (p *producer) commit(ctx context.Context) error {
	id := *p.transactionalID
	what := "committing transaction " + id
	request := &kmsg.EndTxnRequest{TransactionalID: id, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: true}
	return p.client.retry(ctx, what, func() error {
		err := ask(ctx, p.client, transactionCoordinator(id), request, func(reply *kmsg.EndTxnResponse) error { return errorOf(reply.ErrorCode) })
		if errors.Is(err, kerr.UnknownServerError) {
			return failed(what, passing{err})
		}
		if errors.As(err, new(unanswered)) {
			return failed(what, err)
		}
		return err
	})
}
