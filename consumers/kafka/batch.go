package kafka

import (
	"slices"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

const (
	// batchBytes keeps a batch of several records well under a broker's default limit of 1 MiB.
	batchBytes = 900_000
	// leastCompressed is the smallest batch for which Snappy is worth its framing.
	leastCompressed = 512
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

	header kmsg.RecordBatch
	// size is that of the batch's records before compression. The last of them are in block, and
	// the others in compressed.
	size              int
	block, compressed []byte
	done              []Batch
}

// blockBytes is the size of a block in Java's framing of Snappy. A broker reads such blocks in a
// buffer that it reuses, where one block for the whole batch would cost it a buffer of that size.
const blockBytes = 32 << 10

// Add copies a record into the builder. Its offset is ignored.
func (b *Builder) Add(record Record) {
	payload := len(record.Key) + len(record.Value)
	if b.size+payload > batchBytes {
		b.seal()
	}
	if b.header.NumRecords == 0 {
		b.header.FirstTimestamp = record.Millis
	}
	b.header.MaxTimestamp = max(b.header.MaxTimestamp, record.Millis)
	before := len(b.block)
	b.block = record.appendTo(b.block, &b.header)
	b.size += len(b.block) - before
	b.header.NumRecords++
	if whole := len(b.block) / blockBytes * blockBytes; b.Compress && whole > 0 {
		b.compress(whole)
	}
}

// compress takes the first bytes of the block, while they are still in the processor's cache.
func (b *Builder) compress(size int) {
	b.compressed = xerial.Encode(slices.Grow(b.compressed, 2*size), b.block[:size])
	b.block = append(b.block[:0], b.block[size:]...)
}

// Take returns the batches built so far, and empties the builder.
func (b *Builder) Take() []Batch {
	b.seal()
	batches := b.done
	b.done = nil
	return batches
}

func (b *Builder) seal() {
	batch := b.header
	if batch.NumRecords == 0 {
		return
	}
	batch.Magic, batch.PartitionLeaderEpoch, batch.LastOffsetDelta = recordbatch.Magic, -1, batch.NumRecords-1
	batch.Records = b.block
	if b.Compress && b.size >= leastCompressed {
		b.compress(len(b.block))
		batch.Records, batch.Attributes = b.compressed, int16(kgo.CodecSnappy)
	}
	b.done = append(b.done, Batch{Topic: b.Topic, Partition: b.Partition, Data: recordbatch.Encode(&batch)})
	b.header, b.size = kmsg.RecordBatch{}, 0
	b.block, b.compressed = b.block[:0], b.compressed[:0]
}

// Records decodes the batch.
func (b Batch) Records() ([]Record, error) {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(b.Data); err != nil {
		return nil, err
	}
	fetched, err := decodePartition(&kmsg.FetchResponseTopicPartition{RecordBatches: recordbatch.Encode(&batch)}, 0)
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
