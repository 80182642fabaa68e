package consumers

import (
	"context"
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// ReadTopic visits the committed records that a topic holds now, partition by partition,
// from the given offsets or else the oldest.
func ReadTopic(ctx context.Context, log Log, name string, from map[int32]int64, visit func(partition int32, records []kafka.Record) error) error {
	topic, ranges, err := boundsOf(ctx, log, name)
	if err != nil {
		return err
	}
	for partition := range int32(topic.Partitions) {
		ranges[partition].First = max(ranges[partition].First, from[partition])
		err := readRange(ctx, log, name, partition, ranges[partition], func(records []kafka.Record) error { return visit(partition, records) })
		if err != nil {
			return err
		}
	}
	return nil
}

// boundsOf returns the offsets that each of a topic's partitions holds now.
func boundsOf(ctx context.Context, log Log, name string) (kafka.Topic, []kafka.Bounds, error) {
	topic, err := log.Describe(ctx, name)
	if err != nil {
		return topic, nil, err
	}
	bounds, err := log.AllBounds(ctx, name, topic.Partitions)
	return topic, bounds, err
}

// readTail returns up to the last count committed records of a partition, other than any that skip
// picks. Aborted records and compaction leave gaps, so it looks back further until it has enough.
func readTail(ctx context.Context, log Log, topic string, partition int32, count int, skip func(kafka.Record) bool) ([]kafka.Record, error) {
	bounds, err := log.Bounds(ctx, topic, partition)
	if err != nil {
		return nil, err
	}
	for span := int64(4 * count); ; span *= 8 {
		var tail []kafka.Record
		first := max(bounds.First, bounds.End-span)
		err := readRange(ctx, log, topic, partition, kafka.Bounds{First: first, End: bounds.End}, func(records []kafka.Record) error {
			if skip != nil {
				records = slices.DeleteFunc(records, skip)
			}
			tail = append(tail, records...)
			tail = tail[max(len(tail)-count, 0):]
			return nil
		})
		if err != nil || len(tail) == count || first == bounds.First {
			return tail, err
		}
	}
}

// readRange visits committed records from First until it reaches End or an open transaction.
func readRange(ctx context.Context, log Log, topic string, partition int32, bounds kafka.Bounds, visit func([]kafka.Record) error) error {
	for next := bounds.First; next < bounds.End; {
		fetched, err := log.Fetch(ctx, kafka.FetchRequest{Topic: topic, Partition: partition, Offset: next, MaxBytes: runBytes})
		if err != nil {
			return err
		}
		records := fetched.Records
		for len(records) > 0 && records[len(records)-1].Offset >= bounds.End {
			records = records[:len(records)-1]
		}
		if len(records) > 0 {
			if err := visit(records); err != nil {
				return err
			}
		}
		next, bounds.End = fetched.Next, min(bounds.End, fetched.Stable)
	}
	return nil
}
