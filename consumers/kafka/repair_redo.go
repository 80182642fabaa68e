package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// unrepaired lists the commits that have hung, and have not been seen to be whole since.
func (r *repair) unrepaired() (openings []opening) {
	for open, known := range r.verdicts {
		if known == committed {
			openings = append(openings, open)
		}
	}
	return openings
}

// lostBatches returns the committed records that a cut repair got aborted.
func (r *repair) lostBatches(ctx context.Context) (lost []Batch, err error) {
	// Nothing new is written until a repair is over, so a later opening is a copy of an earlier one.
	latest := map[Partition]opening{}
	for _, open := range r.unrepaired() {
		if open.Offset >= latest[open.Partition].Offset {
			latest[open.Partition] = open
		}
	}
	for _, open := range latest {
		batches, err := r.abortedAt(ctx, open)
		if err != nil {
			return nil, err
		}
		lost = append(lost, batches...)
	}
	return lost, nil
}

// abortedAt returns the records of the transaction that opens at a place, unless they or a copy
// of them have been committed.
func (r *repair) abortedAt(ctx context.Context, open opening) ([]Batch, error) {
	builder := Builder{Topic: open.Topic, Partition: open.Number, Compress: true}
	var found, ended, written, whole bool
	err := r.client.scan(ctx, open.Partition, func(int64) int64 { return open.Offset }, func(batch *kmsg.RecordBatch) (bool, error) {
		if batch.ProducerID != open.ProducerID && batch.ProducerID != r.id { // Kafka changes it when epochs run out
			return true, nil
		}
		if batch.Attributes&recordbatch.Control != 0 {
			whole = written && commits(batch)
			written, ended = false, true
			return !whole, nil
		}
		written = true
		found = found || batch.FirstOffset == open.Offset
		if ended || !found {
			return true, nil
		}
		records, err := recordsOf(batch)
		for _, record := range records {
			builder.Add(record)
		}
		return true, err
	})
	if err != nil || whole {
		return nil, err
	}
	if !found {
		r.client.logger.Load().Warn("records that Kafka left hanging have since been deleted",
			"topic", open.Topic, "partition", open.Number, "offset", open.Offset)
	}
	return builder.Take(), nil
}

func commits(marker *kmsg.RecordBatch) bool {
	var record kmsg.Record
	var key kmsg.ControlRecordKey
	return record.ReadFrom(marker.Records) == nil && key.ReadFrom(record.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeCommit
}

func recordsOf(batch *kmsg.RecordBatch) ([]Record, error) {
	return Batch{Data: batch.AppendTo(nil)}.Records()
}

// scan visits batches as they are in the log, whatever became of their transactions, for as long
// as visit asks for more. start gives the first offset from the partition's end.
func (c *Client) scan(ctx context.Context, in Partition, start func(end int64) int64, visit func(*kmsg.RecordBatch) (more bool, err error)) error {
	bounds, err := c.Bounds(ctx, in.Topic, int32(in.Number))
	if err != nil {
		return err
	}
	from := FetchRequest{Topic: in.Topic, Partition: int32(in.Number), Offset: max(start(bounds.End), bounds.First), MaxBytes: batchBytes}
	for from.Offset < bounds.End {
		partition, err := c.fetch(ctx, from, readUncommitted)
		if err != nil {
			return err
		}
		var batch kmsg.RecordBatch
		asked := from.Offset
		for rest := partition.RecordBatches; batch.ReadFrom(rest) == nil; rest = rest[recordbatch.Size(&batch):] {
			if more, err := visit(&batch); err != nil || !more {
				return err
			}
			from.Offset = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		}
		if from.Offset <= asked {
			return failed(from.what(), passing{fmt.Errorf("the broker has nothing there, though the partition ends at %d", bounds.End)})
		}
	}
	return nil
}
