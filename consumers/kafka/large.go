package kafka

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// A broker limits only the compressed size of a batch, so a megabyte can hold gigabytes.
// Such a batch is decompressed as a stream, one window for each fetch.

// largeBatch is a batch that is partly read.
type largeBatch struct {
	header kmsg.RecordBatch
	stream *bufio.Reader
	unread int32
	// next is the offset after the last record read.
	next int64
}

// decodeLarge returns the next window of the reply's first batch, which is intact and committed.
func (c *Client) decodeLarge(partition *kmsg.FetchResponseTopicPartition, from FetchRequest) (Fetched, error) {
	header, found := batchAt(partition.RecordBatches, from.Offset)
	if !found {
		return Fetched{}, fmt.Errorf("a batch in the format of Kafka 0.10 expands past %d bytes", windowBytes)
	}
	fetched := Fetched{Next: recordbatch.End(&header), Stable: partition.LastStableOffset, WireBytes: len(header.Records)}
	key := Partition{from.Topic, int(from.Partition)}
	batch, err := c.resume(key, header, from.Offset)
	if err != nil {
		return Fetched{}, err
	}
	const recordBytes = 88
	for size := 0; batch.unread > 0 && size < windowBytes; {
		record, err := batch.read()
		if err != nil {
			return Fetched{}, fmt.Errorf("%w: %w", errMalformed, err)
		}
		if record.Offset >= from.Offset {
			fetched.Records = append(fetched.Records, record.Record)
			size += recordBytes + record.bytes
		}
	}
	if batch.unread > 0 {
		fetched.Next = batch.next
		c.halfRead.Store(key, batch)
	}
	return fetched, nil
}

// batchAt returns the first whole batch that reaches the offset.
func batchAt(batches []byte, offset int64) (batch kmsg.RecordBatch, found bool) {
	for batch.ReadFrom(batches) == nil && batch.Magic == recordbatch.Magic {
		if recordbatch.End(&batch) > offset {
			return batch, true
		}
		batches = batches[recordbatch.Size(&batch):]
	}
	return batch, false
}

// resume goes on from the last window where it can, since starting again each time is quadratic.
func (c *Client) resume(key Partition, header kmsg.RecordBatch, offset int64) (*largeBatch, error) {
	if kept, found := c.halfRead.LoadAndDelete(key); found {
		batch := kept.(*largeBatch)
		if batch.header.FirstOffset == header.FirstOffset && batch.header.CRC == header.CRC && batch.next <= offset {
			return batch, nil
		}
	}
	stream, err := expand(header.Records, codecOf(&header))
	return &largeBatch{header: header, stream: bufio.NewReader(stream), unread: header.NumRecords}, err
}

type sizedRecord struct {
	Record
	bytes int
}

// read cuts a record that is itself larger than the window, and so far too large to be an event.
func (b *largeBatch) read() (sizedRecord, error) {
	size, err := binary.ReadVarint(b.stream)
	if err != nil || size < 0 {
		return sizedRecord{}, io.ErrUnexpectedEOF
	}
	data := make([]byte, min(size, windowBytes))
	if _, err := io.ReadFull(b.stream, data); err != nil {
		return sizedRecord{}, err
	}
	if _, err := b.stream.Discard(int(size) - len(data)); err != nil {
		return sizedRecord{}, err
	}
	record, fields := sizedRecord{bytes: len(data)}, recordFields{data: data}
	fields.read(&record.Record, &b.header)
	b.unread, b.next = b.unread-1, record.Offset+1
	if fields.short && size <= windowBytes {
		return record, io.ErrUnexpectedEOF
	}
	return record, nil
}
