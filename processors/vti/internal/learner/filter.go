package learner

import "hash/maphash"

// filter is a Bloom filter of workers' names, of a fixed size. With one word for each name it
// mistakes a new name for a known one once in 300, and with ten names a word once in 12.
type filter []uint64

var filterSeed = maphash.MakeSeed()

// place puts both of a name's bits in one word, so that a lookup waits for memory only once.
func (f filter) place(name string) (word *uint64, bits uint64) {
	hash := maphash.String(filterSeed, name)
	return &f[hash%uint64(len(f))], 1<<(hash>>58) | 1<<(hash>>52&63)
}

func (f filter) add(name string) {
	word, bits := f.place(name)
	*word |= bits
}

// lacks reports whether the name was surely never added. A nil filter is sure of nothing.
func (f filter) lacks(name string) bool {
	if f == nil {
		return false
	}
	word, bits := f.place(name)
	return *word&bits != bits
}
