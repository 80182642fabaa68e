// Package recordbatch holds what kmsg leaves out of Kafka's record batch: its sizes, flags and CRC.
package recordbatch

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Places in a batch.
const (
	LengthEnd   = 12 // Length counts the bytes after it
	MagicAt     = 16
	crcEnd      = 21 // and so does the CRC
	HeaderBytes = 61
)

// Magic is the version of the format. Before Kafka 0.11 it was 0 or 1, and there were no batches.
const Magic = 2

// Bits of a batch's attributes.
const (
	CodecMask     = 0x07
	AppendTime    = 0x08
	Transactional = 0x10
	Control       = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Size returns the length of an encoded batch.
func Size(batch *kmsg.RecordBatch) int { return HeaderBytes + len(batch.Records) }

// End returns the offset after a batch, even if compaction has removed its last records.
func End(batch *kmsg.RecordBatch) int64 { return batch.FirstOffset + int64(batch.LastOffsetDelta) + 1 }

// Intact reports whether data, from which the batch was read, has the CRC that it states.
func Intact(batch *kmsg.RecordBatch, data []byte) bool {
	return crc32.Checksum(data[crcEnd:Size(batch)], castagnoli) == uint32(batch.CRC)
}

// Encode returns a whole batch, with its length and CRC.
func Encode(batch *kmsg.RecordBatch) []byte {
	return append(AppendHeader(make([]byte, 0, Size(batch)), *batch), batch.Records...)
}

// AppendHeader appends all but the records, with the length and CRC that cover them too.
func AppendHeader(buf []byte, batch kmsg.RecordBatch) []byte {
	start, records := len(buf), batch.Records
	batch.Length = int32(Size(&batch) - LengthEnd)
	batch.Records = nil
	buf = batch.AppendTo(buf)
	crc := crc32.Update(crc32.Checksum(buf[start+crcEnd:], castagnoli), castagnoli, records)
	binary.BigEndian.PutUint32(buf[start+crcEnd-crc32.Size:], crc)
	return buf
}
