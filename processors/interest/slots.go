package interest

import (
	"hash/maphash"
	"iter"
	"math/bits"
)

// Digest stands for a key in memory. A map of digests has no pointers for the garbage collector
// to follow, and a look-up has no string to compare. Digests are never stored.
type Digest uint64

// seed differs from run to run, so that no input can be made to collide.
var seed = maphash.MakeSeed()

// DigestOf returns a key's digest.
func DigestOf(key string) Digest { return Digest(maphash.String(seed, key)) }

// SlotSet is a set of indexes into Rows.
type SlotSet []uint64

// Add adds a slot.
func (s *SlotSet) Add(slot int32) {
	for int(slot/64) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[slot/64] |= 1 << (slot % 64)
}

// Drain yields the slots in rising order, and removes them. Rows that are stored in that order
// are read in one sweep of memory, here and in Redis, which allocated them in much the same order.
func (s SlotSet) Drain() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i := range s {
			for s[i] != 0 {
				slot := 64*i + bits.TrailingZeros64(s[i])
				s[i] &= s[i] - 1
				if !yield(int32(slot)) {
					return
				}
			}
		}
	}
}
