package kafka

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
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

// Bits of a batch's attributes.
const (
	codecMask         = 0x07
	logAppendTimeFlag = 0x08
	transactionalFlag = 0x10
	controlFlag       = 0x20
)

// decodeLarge returns the next window of the reply's first batch, whose CRC is already checked.
func (c *Client) decodeLarge(partition *kmsg.FetchResponseTopicPartition, from FetchRequest) (Fetched, error) {
	header, found := batchAt(partition.RecordBatches, from.Offset)
	if !found {
		return Fetched{}, fmt.Errorf("a batch in the format of Kafka 0.10 expands past %d bytes", windowBytes)
	}
	end := header.FirstOffset + int64(header.LastOffsetDelta) + 1
	fetched := Fetched{Next: end, Stable: partition.LastStableOffset, WireBytes: len(header.Records)}
	if isAborted(&header, partition) {
		return fetched, nil
	}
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

func isAborted(batch *kmsg.RecordBatch, partition *kmsg.FetchResponseTopicPartition) bool {
	return batch.Attributes&transactionalFlag != 0 && slices.ContainsFunc(partition.AbortedTransactions,
		func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return t.ProducerID == batch.ProducerID && t.FirstOffset <= batch.FirstOffset
		})
}

// resume goes on from the last window where it can, since starting again each time is quadratic.
func (c *Client) resume(key Partition, header kmsg.RecordBatch, offset int64) (*largeBatch, error) {
	if kept, found := c.halfRead.LoadAndDelete(key); found {
		batch := kept.(*largeBatch)
		if batch.header.FirstOffset == header.FirstOffset && batch.header.CRC == header.CRC && batch.next <= offset {
			return batch, nil
		}
	}
	stream, err := expand(header.Records, kgo.CompressionCodecType(header.Attributes&codecMask))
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
	fields := kbin.Reader{Src: data}
	fields.Int8() // attributes, unused
	record := Record{Millis: b.header.FirstTimestamp + fields.Varlong(), Offset: b.header.FirstOffset + int64(fields.Varint())}
	if b.header.Attributes&logAppendTimeFlag != 0 {
		record.Millis = b.header.MaxTimestamp
	}
	record.Key, record.Value = upToEnd(&fields), upToEnd(&fields)
	b.unread, b.next = b.unread-1, record.Offset+1
	if size > windowBytes {
		return sizedRecord{record, len(data)}, nil
	}
	for headers := fields.Varint(); headers > 0 && fields.Ok(); headers-- {
		record.Headers = append(record.Headers, Header{Key: fields.VarintString(), Value: fields.VarintBytes()})
	}
	return sizedRecord{record, len(data)}, fields.Complete()
}

// upToEnd reads a field behind its length, or as much of it as there is.
func upToEnd(fields *kbin.Reader) []byte {
	size := int(fields.Varint())
	if size < 0 {
		return nil
	}
	return fields.Span(min(size, len(fields.Src)))
}
