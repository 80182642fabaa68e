package cache

import "hash/maphash"

// Filter is a Bloom filter of a fixed size, for the names of what has left memory. It mistakes a
// new name for a known one once in 300 with one name a word, and once in 12 with ten.
type Filter []uint64

// place puts both of a name's bits in one word, so that a lookup waits for memory only once.
func (f Filter) place(name string) (word *uint64, bits uint64) {
	hash := maphash.String(seed, name)
	return &f[hash%uint64(len(f))], 1<<(hash>>58) | 1<<(hash>>52&63)
}

// Add adds a name, unless the filter is nil.
func (f Filter) Add(name string) {
	if f != nil {
		word, bits := f.place(name)
		*word |= bits
	}
}

// Lacks reports whether the name was surely never added. A nil filter is sure of nothing.
func (f Filter) Lacks(name string) bool {
	if f == nil {
		return false
	}
	word, bits := f.place(name)
	return *word&bits != bits
}
