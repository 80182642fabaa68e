package cache

import "hash/maphash"

// index is a hash table with linear probing. A Go map keyed by name would need a string,
// and so a pointer and a second copy of the name, for every record.
type index []bucket

// A bucket with a zero hash is free.
type bucket struct{ hash, position uint32 }

// seed differs from run to run, so that no input can be made to collide.
var seed = maphash.MakeSeed()

func hashOf(name string) uint32 { return uint32(maphash.String(seed, name)) | 1<<31 }

func (x index) home(hash uint32) int { return int(hash) & (len(x) - 1) }

func (x index) after(at int) int { return (at + 1) & (len(x) - 1) }

func (x index) set(at int, hash uint32, position int) { x[at] = bucket{hash, uint32(position)} }

// reserve keeps the table at most three quarters full.
func (x *index) reserve(count int) {
	if 4*count <= 3*len(*x) {
		return
	}
	grown := make(index, max(8, 2*len(*x)))
	for _, b := range *x {
		if b.hash != 0 {
			at := grown.home(b.hash)
			for grown[at].hash != 0 {
				at = grown.after(at)
			}
			grown[at] = b
		}
	}
	*x = grown
}

// remove frees a bucket, and moves back the later ones that probed past it.
func (x index) remove(hole int) {
	mask := len(x) - 1
	for at := x.after(hole); x[at].hash != 0; at = x.after(at) {
		if (at-x.home(x[at].hash))&mask >= (at-hole)&mask {
			x[hole], hole = x[at], at
		}
	}
	x[hole] = bucket{}
}
