// Package ledger holds what VTI stores: each task's record, the sums over those records, and
// their encodings.
//
// A record remembers exactly what it added to the sums, in integers. Replacing or removing
// it is therefore an exact subtraction, and the sums never drift.
//
// Encodings are varints in the order written, with text and lists after their length.
package ledger

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// Unit is 1 in the fixed point of posteriors and of the sums made from them.
const Unit = 1 << 12

// Fixed rounds x to units.
func Fixed[T int32 | int64](x float64) T { return T(x*Unit + math.Copysign(0.5, x)) }

// Real undoes Fixed.
func Real[T int32 | int64](units T) float64 { return float64(units) / Unit }

// ErrCorrupt reports stored bytes that no release wrote.
var ErrCorrupt = errors.New("the stored entry is corrupt")

// reader remembers its first fault and then reads zeros, so callers check once, at the end.
type reader struct {
	data   []byte
	at     int
	failed bool
}

// uint decodes without a branch on the varint's length, which the processor cannot predict.
func (r *reader) uint() uint64 {
	if rest := r.data[r.at:]; len(rest) >= 8 {
		word := binary.LittleEndian.Uint64(rest)
		if ends := ^word & continues; ends != 0 {
			r.at += bits.TrailingZeros64(ends)/8 + 1
			word &= ends ^ (ends - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			return word&0x000000000fffffff | word&0x0fffffff00000000>>4
		}
	}
	value, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 {
		return r.fail()
	}
	r.at += size
	return value
}

// continues has the bit of each byte of a varint that says that more follow.
const continues = 0x8080808080808080

// small is uint for a number that nearly always takes one byte.
func (r *reader) small() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		r.at++
		return uint64(r.data[r.at-1])
	}
	return r.uint()
}

func (r *reader) class(classes int) Class {
	class := r.small()
	if class >= uint64(classes) {
		return Class(r.fail())
	}
	return Class(class)
}

func (r *reader) fail() uint64 {
	r.at, r.failed = len(r.data), true
	return 0
}

func (r *reader) int() int64 {
	zigzag := r.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// below reads a number that must be under limit.
func (r *reader) below(limit uint64) uint64 {
	if value := r.uint(); value < limit {
		return value
	}
	return r.fail()
}

// count reads the length of a list. Each item takes a byte or more, which bounds it.
func (r *reader) count() int {
	if count := r.small(); count <= uint64(len(r.data)-r.at) {
		return int(count)
	}
	return int(r.fail())
}

func (r *reader) bool() bool { return r.below(2) == 1 }

func (r *reader) text() string { return string(r.fixed(r.count())) }

func (r *reader) fixed(size int) []byte {
	if len(r.data)-r.at < size {
		r.fail()
		return make([]byte, size)
	}
	r.at += size
	return r.data[r.at-size : r.at]
}

func (r *reader) hash() uint64 { return binary.LittleEndian.Uint64(r.fixed(8)) }

func (r *reader) ints(fields ...*int64) {
	for _, field := range fields {
		*field = r.int()
	}
}

func (r *reader) err() error {
	if r.failed {
		return ErrCorrupt
	}
	return nil
}

// end is err for a reader that should have used all its bytes.
func (r *reader) end() error {
	r.failed = r.failed || r.at != len(r.data)
	return r.err()
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

func appendUint[T integer](buf []byte, value T) []byte {
	return binary.AppendUvarint(buf, uint64(value))
}

// appendVaried is appendUint for numbers of unpredictable size, and the reverse of reader.uint.
func appendVaried(buf []byte, value uint64) []byte {
	if value >= 1<<56 {
		return binary.AppendUvarint(buf, value)
	}
	size := (bits.Len64(value|1) + 6) * 37 >> 8 // divides by 7
	word := value&0x000000000fffffff | value<<4&0x0fffffff00000000
	word = word&0x00003fff00003fff | word<<2&0x3fff00003fff0000
	word = word&0x007f007f007f007f | word<<1&0x7f007f007f007f00
	return binary.LittleEndian.AppendUint64(buf, word|continues&(1<<((8*size-8)&63)-1))[:len(buf)+size]
}

func appendInt[T integer](buf []byte, value T) []byte {
	return appendVaried(buf, uint64(int64(value)<<1^int64(value)>>63))
}

func appendInts(buf []byte, fields ...*int64) []byte {
	for _, field := range fields {
		buf = appendInt(buf, *field)
	}
	return buf
}

func appendText(buf []byte, text string) []byte { return append(appendUint(buf, len(text)), text...) }

func appendHash(buf []byte, hash uint64) []byte { return binary.LittleEndian.AppendUint64(buf, hash) }

// flag returns bit if set, and otherwise zero.
func flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}
