package cache

import (
	"hash/maphash"

	"github.com/crowdstream/crowdstream/processors/internal/bloom"
)

// Filter is a Bloom filter of a fixed size, for the names of what has left memory.
type Filter bloom.Filter

// Add adds a name, unless the filter is nil.
func (f Filter) Add(name string) {
	if f != nil {
		bloom.Filter(f).Add(maphash.String(seed, name))
	}
}

// Lacks reports whether the name was surely never added. A nil filter is sure of nothing.
func (f Filter) Lacks(name string) bool {
	return f != nil && bloom.Filter(f).Lacks(maphash.String(seed, name))
}
