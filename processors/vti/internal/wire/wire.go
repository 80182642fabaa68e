// Package wire reads and writes the numbers and text that stored entries are made of: varints in
// the order written, with text and lists after their length.
package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"unsafe"
)

// ErrCorrupt reports stored bytes that no release wrote.
var ErrCorrupt = errors.New("the stored entry is corrupt")

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// AppendUint appends a number that is not negative.
func AppendUint[T integer](buf []byte, value T) []byte {
	return binary.AppendUvarint(buf, uint64(value))
}

// AppendInt appends a number of either sign.
func AppendInt[T integer](buf []byte, value T) []byte { return binary.AppendVarint(buf, int64(value)) }

// AppendText appends text or bytes.
func AppendText[T string | []byte](buf []byte, text T) []byte {
	return append(AppendUint(buf, len(text)), text...)
}

// AppendHash appends eight bytes.
func AppendHash(buf []byte, hash uint64) []byte { return binary.LittleEndian.AppendUint64(buf, hash) }

// AppendInts appends up to 64 numbers: a bit for each that is not zero, and then those. So a list
// can gain a number at its end, and what was stored before still reads.
func AppendInts(buf []byte, values []int64) []byte {
	var used uint64
	for i, value := range values {
		used |= Flag(value != 0, 1) << i
	}
	buf = AppendUint(buf, used)
	for ; used != 0; used &= used - 1 {
		buf = AppendInt(buf, values[bits.TrailingZeros64(used)])
	}
	return buf
}

// AppendFields is AppendInts for the fields of a struct.
func AppendFields(buf []byte, fields ...*int64) []byte {
	var values [64]int64
	for i, field := range fields {
		values[i] = *field
	}
	return AppendInts(buf, values[:len(fields)])
}

// Flag returns bit if set, and otherwise zero.
func Flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// Reader remembers its first fault and then reads zeros, so callers check once, at the end.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader reads data from its start.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Fail marks the data as corrupt, and returns zero.
func (r *Reader) Fail() uint64 {
	r.at = len(r.data)
	r.failed = true
	return 0
}

// More reports whether there are bytes left.
func (r *Reader) More() bool { return r.at < len(r.data) }

// Err reports a fault in what has been read.
func (r *Reader) Err() error {
	if r.failed {
		return ErrCorrupt
	}
	return nil
}

// End is Err for a reader that should have used all its bytes.
func (r *Reader) End() error {
	if r.More() {
		r.Fail()
	}
	return r.Err()
}

// Uint undoes AppendUint.
func (r *Reader) Uint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 { // as most are
		r.at++
		return uint64(r.data[r.at-1])
	}
	value, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 {
		return r.Fail()
	}
	r.at += size
	return value
}

// Int undoes AppendInt.
func (r *Reader) Int() int64 {
	zigzag := r.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Below reads a number that must be under limit.
func (r *Reader) Below(limit uint64) uint64 {
	if value := r.Uint(); value < limit {
		return value
	}
	return r.Fail()
}

// Count reads the length of a list. Each item takes a byte or more, which bounds it.
func (r *Reader) Count() int { return int(r.Below(uint64(len(r.data) - r.at))) }

// Fixed returns the next few bytes, or zeros.
func (r *Reader) Fixed(size int) []byte {
	if len(r.data)-r.at < size {
		r.Fail()
		return make([]byte, size)
	}
	r.at += size
	return r.data[r.at-size : r.at : r.at]
}

// Bytes undoes AppendText without copying.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Count()) }

// Text undoes AppendText.
func (r *Reader) Text() string { return string(r.Bytes()) }

// BorrowedText is Text that lasts only while the data stays as it is.
func (r *Reader) BorrowedText() string { return Borrow(r.Bytes()) }

// Borrow returns bytes as text, without copying.
func Borrow(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Hash undoes AppendHash.
func (r *Reader) Hash() uint64 { return binary.LittleEndian.Uint64(r.Fixed(8)) }

// AddInts adds sign times what AppendInts wrote.
func (r *Reader) AddInts(to []int64, sign int64) {
	for used := r.Below(1 << len(to)); used != 0; used &= used - 1 {
		to[bits.TrailingZeros64(used)] += sign * r.Int()
	}
}

// AddFields adds sign times what AppendFields wrote.
func (r *Reader) AddFields(sign int64, fields ...*int64) {
	for used := r.Below(1 << len(fields)); used != 0; used &= used - 1 {
		*fields[bits.TrailingZeros64(used)] += sign * r.Int()
	}
}
