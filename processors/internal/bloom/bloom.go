// Package bloom has a Bloom filter that keeps all of a hash's bits in one word, so that a look-up
// waits for memory only once.
package bloom

// Filter holds hashes. It mistakes a new one for a known one once in 200 with four hashes a word,
// and once in 17 with ten. An empty filter is sure of nothing.
//
// Filters are stored, so which bits a hash sets must not change.
type Filter []uint64

// place leaves the top byte of the hash unused, so that callers can choose among filters by it.
func (f Filter) place(hash uint64) (word *uint64, bits uint64) {
	word = &f[uint64(uint32(hash))*uint64(len(f))>>32]
	return word, 1<<(hash>>32&63) | 1<<(hash>>38&63) | 1<<(hash>>44&63) | 1<<(hash>>50&63)
}

// Add adds a hash, unless the filter is empty.
func (f Filter) Add(hash uint64) {
	if len(f) > 0 {
		word, bits := f.place(hash)
		*word |= bits
	}
}

// Lacks reports whether the hash was surely never added.
func (f Filter) Lacks(hash uint64) bool {
	if len(f) == 0 {
		return false
	}
	word, bits := f.place(hash)
	return *word&bits != bits
}
