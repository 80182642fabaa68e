package sums

import (
	"encoding/binary"
	"math/bits"

	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// Sketch is a count sketch of a worker's answers: each adds ±1 to one cell, by a hash of its
// task and class. The squared distance between two sketches estimates the number of answers
// that only one of the workers gave. Cells may wrap, which leaves small differences intact.
type Sketch [32]int16

// Count counts an answer, or with a sign of -1 takes it back.
func (s *Sketch) Count(hash uint64, sign int64) {
	s[hash>>59] += int16(sign) * (int16(hash>>57&2) - 1)
}

// Near reports whether the squared distance between the sketches is at most limit.
func (s *Sketch) Near(other *Sketch, limit float64) bool {
	distance := 0
	for i, cell := range s {
		gap := int(cell - other[i])
		if distance += gap * gap; float64(distance) > limit {
			return false
		}
	}
	return true
}

// appendTo writes a bit for each cell that follows in two bytes.
func (s *Sketch) appendTo(buf []byte) []byte {
	var used uint32
	for i, cell := range s {
		used |= uint32(wire.Flag(cell != 0, 1)) << i
	}
	buf = binary.LittleEndian.AppendUint32(buf, used)
	for ; used != 0; used &= used - 1 {
		buf = binary.LittleEndian.AppendUint16(buf, uint16(s[bits.TrailingZeros32(used)]))
	}
	return buf
}

func (s *Sketch) addEncoded(r *wire.Reader, sign int64) {
	used := binary.LittleEndian.Uint32(r.Fixed(4))
	for cells := r.Fixed(2 * bits.OnesCount32(used)); used != 0; used, cells = used&(used-1), cells[2:] {
		s[bits.TrailingZeros32(used)] += int16(sign) * int16(binary.LittleEndian.Uint16(cells))
	}
}
