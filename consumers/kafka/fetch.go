package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record is one Kafka record. A nil Value is a tombstone.
type Record struct {
	Offset int64
	// Millis is the record's timestamp, in Unix milliseconds.
	Millis     int64
	Key, Value []byte
	Headers    []Header
}

// Header is a record header.
type Header = kgo.RecordHeader

// FetchRequest asks for the committed records of one partition.
type FetchRequest struct {
	Topic     string
	Partition int32
	Offset    int64
	// MaxBytes is a soft limit on the compressed reply, which always holds a whole batch.
	MaxBytes int
	// Wait is how long the broker may wait for records.
	Wait time.Duration
}

// Fetched is a run of committed records.
type Fetched struct {
	Records []Record
	// Next is the offset to ask for next. It passes aborted records, transaction markers and
	// the empty batches that compaction leaves.
	Next int64
	// Stable is the offset below which every transaction is decided.
	Stable int64
	// WireBytes is the size of the batches before decompression.
	WireBytes int
}

// spareRecords holds empty slices. Fresh ones would be a quarter of all garbage, and full of pointers.
var spareRecords = sync.Pool{New: func() any { return new([]Record) }}

// Recycle gives all of a fetch's Records to a later one. The keys and values stay as they are.
func Recycle(records []Record) {
	clear(records)
	spareRecords.Put(new(records[:0]))
}

// The isolation levels of a fetch.
const (
	readUncommitted = 0
	readCommitted   = 1
)

// Fetch reads as a read_committed consumer, checking every batch's CRC. However far the batches
// expand, it returns a few megabytes at a time.
func (c *Client) Fetch(ctx context.Context, from FetchRequest) (fetched Fetched, err error) {
	partition, err := c.fetch(ctx, from, readCommitted)
	if err != nil {
		return Fetched{}, err
	}
	if fetched, err = decodePartition(partition, from.Offset); errors.Is(err, errLarge) {
		fetched, err = c.decodeLarge(partition, from)
	}
	if err != nil {
		return Fetched{}, fmt.Errorf("%s: %w", from.what(), err)
	}
	return fetched, nil
}

func (from FetchRequest) what() string {
	return fmt.Sprintf("reading %s partition %d from offset %d", from.Topic, from.Partition, from.Offset)
}

func (c *Client) fetch(ctx context.Context, from FetchRequest, isolation int8) (partition *kmsg.FetchResponseTopicPartition, err error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = from.Partition
	wanted.FetchOffset = from.Offset
	// Only the partition's limit is set: kfake forgets aborted transactions when it reaches the other.
	wanted.PartitionMaxBytes = int32(from.MaxBytes)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = isolation
	request.MinBytes, request.MaxBytes = 1, maxResponseBytes
	request.MaxWaitMillis = int32(from.Wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: from.Topic, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	read := func(reply *kmsg.FetchResponse) error {
		partition = nil
		if err := errorOf(reply.ErrorCode); err != nil {
			return err
		}
		if len(reply.Topics) == 0 && reply.ThrottleMillis > 0 {
			return nil
		}
		if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return errNoPartition
		}
		partition = &reply.Topics[0].Partitions[0]
		return errorOf(partition.ErrorCode)
	}
	// Over its quota, a fetch gets an empty reply. A caller would take that for the partition's end.
	for partition == nil && err == nil {
		err = call(ctx, c, from.what(), leaderOf(from.Topic, from.Partition), request, read)
	}
	return partition, err
}
