package broker

import (
	"bytes"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// packedBytes is about the size of a packed batch before compression.
const packedBytes = 256 << 10

var snappy, _ = kgo.DefaultCompressor(kgo.SnappyCompression()) // fails only for an unknown codec

// packer encodes records whose offsets have gaps.
type packer struct {
	data []byte
	// next follows the last offset in the output, and reached the last in the input.
	next, reached int64
	batch         kmsg.RecordBatch
	compressed    bytes.Buffer
}

func (p *packer) add(record *kmsg.Record, offset, millis int64) {
	if len(p.batch.Records)+int(record.Length) > packedBytes || offset-p.batch.FirstOffset > math.MaxInt32 {
		p.seal()
	}
	if p.batch.NumRecords == 0 {
		p.batch.FirstOffset = offset
		p.batch.FirstTimestamp = millis
	}
	p.batch.NumRecords++
	p.batch.LastOffsetDelta = int32(offset - p.batch.FirstOffset)
	p.batch.MaxTimestamp = max(p.batch.MaxTimestamp, millis)
	p.next = offset + 1

	packed := kmsg.Record{
		OffsetDelta: p.batch.LastOffsetDelta, TimestampDelta64: millis - p.batch.FirstTimestamp,
		Key: record.Key, Value: record.Value, Headers: record.Headers,
	}
	p.batch.Records = appendRecord(p.batch.Records, &packed)
}

// appendRecord gives the record its length.
func appendRecord(records []byte, record *kmsg.Record) []byte {
	start := len(records)
	record.Length = 0
	records = record.AppendTo(records)
	record.Length = int32(len(records) - start - 1)
	return record.AppendTo(records[:start])
}

func (p *packer) seal() {
	batch := p.batch
	if batch.NumRecords == 0 {
		return
	}
	batch.Magic = 2
	batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = -1, -1, -1
	p.compressed.Reset()
	if compressed, codec := snappy.Compress(&p.compressed, batch.Records); codec > 0 && len(compressed) < len(batch.Records) {
		batch.Records = compressed
		batch.Attributes = int16(codec)
	}
	p.data = append(p.data, recordbatch.Encode(&batch)...)
	p.batch = kmsg.RecordBatch{Records: p.batch.Records[:0]}
}

// flush makes the output reach as far as the input, since the last batch tells where a log ends.
// Readers pass over the marker that it may add.
func (p *packer) flush() {
	p.seal()
	if p.next < p.reached {
		_, data := marker(nobody, true, p.reached-1)
		p.data = append(p.data, data...)
		p.next = p.reached
	}
}
