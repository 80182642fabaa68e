package kafka

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// A record in a batch is its length, a byte of attributes, its timestamp and offset less the
// batch's first, its key and value behind their lengths, and its headers behind their count.
// Numbers are zigzag varints, and a length of -1 means nil.
const leastRecordBytes = 7

// appendRecords appends an expanded batch's records from an offset on. They point into the batch.
func appendRecords(records []Record, batch *kmsg.RecordBatch, offset int64) ([]Record, error) {
	all := recordFields{data: batch.Records}
	for range batch.NumRecords {
		fields := recordFields{data: all.bytes()}
		records = append(records, Record{})
		record := &records[len(records)-1]
		if fields.read(record, batch); all.short || fields.short {
			return nil, errMalformed
		}
		if record.Offset < offset {
			records = records[:len(records)-1]
		}
	}
	return records, nil
}

// recordFields reads what there is of each field, and sets short if any is not whole.
type recordFields struct {
	data  []byte
	at    int
	short bool
}

// read takes what follows a record's length.
func (f *recordFields) read(record *Record, batch *kmsg.RecordBatch) {
	f.at = 1 // no attribute is in use
	record.Millis = batch.FirstTimestamp + f.number()
	if batch.Attributes&recordbatch.AppendTime != 0 {
		record.Millis = batch.MaxTimestamp
	}
	record.Offset = batch.FirstOffset + f.number()
	record.Key = f.bytes()
	record.Value = f.bytes()
	for count := f.number(); count > 0 && !f.short; count-- {
		record.Headers = append(record.Headers, Header{Key: string(f.bytes()), Value: f.bytes()})
	}
}

func (f *recordFields) number() int64 {
	var zigzag uint64
	for shift := uint(0); f.at < len(f.data) && shift < 64; shift += 7 {
		part := f.data[f.at]
		f.at++
		zigzag |= uint64(part&0x7f) << shift
		if part < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	f.short = true
	return -1
}

func (f *recordFields) bytes() []byte {
	size := f.number()
	if size < 0 {
		return nil
	}
	if left := int64(len(f.data) - f.at); size > left {
		size, f.short = left, true
	}
	start := f.at
	f.at += int(size)
	return f.data[start:f.at:f.at]
}

// appendTo encodes the record as a batch's next.
func (r *Record) appendTo(buf []byte, batch *kmsg.RecordBatch) []byte {
	millis := r.Millis - batch.FirstTimestamp
	length := 1 + kbin.VarlongLen(millis) + kbin.VarintLen(batch.NumRecords) +
		sizeWithLength(len(r.Key)) + sizeWithLength(len(r.Value)) + kbin.VarintLen(int32(len(r.Headers)))
	for _, header := range r.Headers {
		length += sizeWithLength(len(header.Key)) + sizeWithLength(len(header.Value))
	}
	buf = append(binary.AppendVarint(buf, int64(length)), 0)
	buf = binary.AppendVarint(binary.AppendVarint(buf, millis), int64(batch.NumRecords))
	buf = kbin.AppendVarintBytes(kbin.AppendVarintBytes(buf, r.Key), r.Value)
	buf = binary.AppendVarint(buf, int64(len(r.Headers)))
	for _, header := range r.Headers {
		buf = kbin.AppendVarintBytes(kbin.AppendVarintString(buf, header.Key), header.Value)
	}
	return buf
}

func sizeWithLength(size int) int { return kbin.VarintLen(int32(size)) + size }
