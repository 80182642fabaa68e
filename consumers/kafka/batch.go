package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// batchBytes keeps a batch of several records well under a broker's default limit of 1 MiB.
	batchBytes = 900_000
	// MaxRecordBytes is the most key and value that a batch of one record can always carry.
	MaxRecordBytes = 1_000_000
)

// Batch is records for one partition, encoded but not yet stamped by a producer.
type Batch struct {
	Topic string
	// Partition is taken modulo the topic's number of partitions.
	Partition int
	// Data is a Kafka record batch.
	Data []byte
	// Shrink may be nil. It turns a record that is too large for the topic into smaller ones,
	// or into none if it cannot.
	Shrink func(Record) []Record
}

// Builder encodes records into batches for one partition.
type Builder struct {
	Topic     string
	Partition int
	// Compress selects Snappy.
	Compress bool

	header     kmsg.RecordBatch
	records    []byte
	compressed bytes.Buffer
	done       []Batch
}

var snappy, _ = kgo.DefaultCompressor(kgo.SnappyCompression()) // fails only for an unknown codec

// Add copies a record into the builder. Its offset is ignored.
func (b *Builder) Add(record Record) {
	if len(b.records)+len(record.Key)+len(record.Value) > batchBytes {
		b.seal()
	}
	if b.header.NumRecords == 0 {
		b.header.FirstTimestamp = record.Millis
	}
	b.header.MaxTimestamp = max(b.header.MaxTimestamp, record.Millis)
	encoded := kmsg.Record{
		TimestampDelta64: record.Millis - b.header.FirstTimestamp, OffsetDelta: b.header.NumRecords,
		Key: record.Key, Value: record.Value,
	}
	length := 1 + kbin.VarlongLen(encoded.TimestampDelta64) + kbin.VarintLen(encoded.OffsetDelta) +
		sizeWithLength(len(record.Key)) + sizeWithLength(len(record.Value)) + kbin.VarintLen(int32(len(record.Headers)))
	for _, header := range record.Headers {
		encoded.Headers = append(encoded.Headers, kmsg.Header(header))
		length += sizeWithLength(len(header.Key)) + sizeWithLength(len(header.Value))
	}
	encoded.Length = int32(length)
	b.records = encoded.AppendTo(b.records)
	b.header.NumRecords++
}

func sizeWithLength(size int) int { return kbin.VarintLen(int32(size)) + size }

// Take returns the batches built so far, and empties the builder.
func (b *Builder) Take() []Batch {
	b.seal()
	batches := b.done
	b.done = nil
	return batches
}

// Sizes within a record batch's header.
const (
	headerBytes = 61
	lengthEnd   = 12 // Length counts the bytes after it
	crcEnd      = 21 // and so does the CRC
)

func (b *Builder) seal() {
	batch := b.header
	if batch.NumRecords == 0 {
		return
	}
	batch.Magic, batch.PartitionLeaderEpoch, batch.LastOffsetDelta, batch.Records = 2, -1, batch.NumRecords-1, b.records
	if b.Compress {
		b.compressed.Reset()
		if compressed, codec := snappy.Compress(&b.compressed, b.records); codec > 0 && len(compressed) < len(b.records) {
			batch.Records, batch.Attributes = compressed, int16(codec)
		}
	}
	batch.Length = int32(headerBytes - lengthEnd + len(batch.Records))
	data := batch.AppendTo(make([]byte, 0, headerBytes+len(batch.Records)))
	b.done = append(b.done, Batch{Topic: b.Topic, Partition: b.Partition, Data: data})
	b.header, b.records = kmsg.RecordBatch{}, b.records[:0]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stampedHeader encodes a batch's header, with the CRC that also covers its records.
func stampedHeader(batch kmsg.RecordBatch) []byte {
	records := batch.Records
	batch.Records = nil
	header := batch.AppendTo(make([]byte, 0, headerBytes))
	crc := crc32.Update(crc32.Checksum(header[crcEnd:], castagnoli), castagnoli, records)
	binary.BigEndian.PutUint32(header[crcEnd-crc32.Size:], crc)
	return header
}

// Records decodes the batch.
func (b Batch) Records() ([]Record, error) {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(b.Data); err != nil {
		return nil, err
	}
	fetched, err := decodePartition(&kmsg.FetchResponseTopicPartition{RecordBatches: append(stampedHeader(batch), batch.Records...)}, 0)
	return fetched.Records, err
}

// split shares the batch's records among some batches, in order. A lone record is shrunk, and
// there are no batches if it cannot be.
func (b Batch) split(parts int, compress bool) ([]Batch, error) {
	records, err := b.Records()
	if err != nil || len(records) == 1 && b.Shrink == nil {
		return nil, err
	}
	if len(records) == 1 {
		records = b.Shrink(records[0])
	}
	builder := Builder{Topic: b.Topic, Partition: b.Partition, Compress: compress}
	for part := range slices.Chunk(records, max((len(records)+parts-1)/parts, 1)) {
		for _, record := range part {
			builder.Add(record)
		}
		builder.seal()
	}
	batches := builder.Take()
	for i := range batches {
		batches[i].Shrink = b.Shrink
	}
	return batches, nil
}
