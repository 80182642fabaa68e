package kafka

import (
	"context"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// stream is a producer's state in one partition.
type stream struct {
	Partition
	sequence int32
	// limit is a size of batch that the topic may take, or zero while it has refused none.
	limit int
}

// produceAll keeps one batch in flight for each partition, so that a retry cannot reorder.
func (p *producer) produceAll(ctx context.Context, queues map[Partition][]Batch) error {
	const maxInFlight = 16
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for key, queue := range queues {
		group.Go(func() error { return p.produceEach(ctx, p.streams[key], queue) })
	}
	return group.Wait()
}

func (p *producer) produceEach(ctx context.Context, to *stream, batches []Batch) error {
	for _, batch := range batches {
		if err := p.produceFitting(ctx, to, batch); err != nil {
			return err
		}
	}
	return nil
}

// produceFitting splits a batch that is too large for its topic. The limit is learned from
// refusals, since reading it takes a permission, and it can change at any time.
func (p *producer) produceFitting(ctx context.Context, to *stream, batch Batch) error {
	var header kmsg.RecordBatch
	if err := header.ReadFrom(batch.Data); err != nil {
		return fmt.Errorf("a batch for %s is corrupt: %w", to.Topic, err)
	}
	size := len(batch.Data)
	var refusal error = kerr.MessageTooLarge
	if to.limit == 0 || size <= to.limit || header.NumRecords == 1 {
		refusal = p.produce(ctx, to, header, batch.Data)
		if !isAny(refusal, kerr.MessageTooLarge, kerr.RecordListTooLarge) {
			return refusal
		}
		if to.limit == 0 || size <= to.limit {
			to.limit = size * 3 / 4
		}
	}
	parts, err := batch.split(size/to.limit+1, header.Attributes&recordbatch.CodecMask != 0)
	if err != nil {
		return fmt.Errorf("a batch for %s is corrupt: %w", to.Topic, err)
	}
	if len(parts) == 0 {
		return fmt.Errorf("a record of %d bytes is too large for %s: raise the topic's max.message.bytes: %w", size, to.Topic, refusal)
	}
	return p.produceEach(ctx, to, parts)
}

func (p *producer) produce(ctx context.Context, to *stream, header kmsg.RecordBatch, data []byte) error {
	const allReplicas = -1
	header.ProducerID, header.ProducerEpoch = p.id, p.epoch
	header.FirstSequence = to.sequence
	if p.transactionalID != nil {
		header.Attributes |= recordbatch.Transactional
	}
	partition := kmsg.ProduceRequestTopicPartition{Partition: int32(to.Number), Records: data}
	request := &stampingRequest{header: recordbatch.AppendHeader(nil, header), ProduceRequest: kmsg.ProduceRequest{
		TransactionID: p.transactionalID, Acks: allReplicas, TimeoutMillis: brokerMillis,
		Topics: []kmsg.ProduceRequestTopic{{Topic: to.Topic, Partitions: []kmsg.ProduceRequestTopicPartition{partition}}},
	}}
	err := call(ctx, p.client, "writing to "+to.Topic, leaderOf(to.Topic, int32(to.Number)), request, func(reply *kmsg.ProduceResponse) error {
		if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return errNoPartition
		}
		return explained(reply.Topics[0].Partitions[0].ErrorCode, reply.Topics[0].Partitions[0].ErrorMessage)
	})
	if err == nil {
		to.sequence = (to.sequence + header.NumRecords) & math.MaxInt32
	}
	return err
}

// stampingRequest writes one batch, and replaces its header in the encoded request. That saves
// a copy of the batch, which belongs to the caller.
type stampingRequest struct {
	kmsg.ProduceRequest
	header []byte
}

func (r *stampingRequest) AppendTo(encoded []byte) []byte {
	encoded = r.ProduceRequest.AppendTo(encoded)
	end := len(encoded)
	if r.IsFlexible() {
		end -= 3 // the partition, the topic and the request each end in an empty list of tags
	}
	copy(encoded[end-len(r.Topics[0].Partitions[0].Records):], r.header)
	return encoded
}
