package cache

import "sync"

// Chunks start small, since most of a thousand projects may hold only a few tasks.
const (
	firstChunkBytes = 512
	chunkBytes      = 32 << 10
)

// address locates a record. Chunks are numbered from 1, so the zero address is none.
type address struct{ chunk, offset uint32 }

type chunk struct {
	bytes []byte
	waste int
}

// heap hands out room from the end of one open chunk.
type heap struct {
	chunks []chunk
	open   uint32
	// vacant lists the numbers of dropped chunks.
	vacant []uint32
}

// spareChunks lets one cache's evictions serve the next records of any.
var spareChunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// bytes returns the chunk's memory from the address on.
func (h *heap) bytes(at address) []byte {
	if at.chunk == 0 {
		return nil
	}
	return h.chunks[at.chunk-1].bytes[at.offset:]
}

func (h *heap) allocate(size int) (address, []byte) {
	if h.open == 0 || size > cap(h.chunks[h.open-1].bytes)-len(h.chunks[h.open-1].bytes) {
		h.openChunk(size)
	}
	open := &h.chunks[h.open-1]
	offset := len(open.bytes)
	open.bytes = open.bytes[:offset+size]
	return address{h.open, uint32(offset)}, open.bytes[offset:]
}

func (h *heap) openChunk(size int) {
	var memory []byte
	size = max(size, min(chunkBytes, firstChunkBytes<<min(len(h.chunks), 16)))
	if size == chunkBytes {
		memory = spareChunks.Get().(*[chunkBytes]byte)[:0]
	} else {
		memory = make([]byte, 0, size)
	}
	if last := len(h.vacant) - 1; last >= 0 {
		h.open, h.vacant = h.vacant[last], h.vacant[:last]
	} else {
		h.chunks = append(h.chunks, chunk{})
		h.open = uint32(len(h.chunks))
	}
	h.chunks[h.open-1] = chunk{bytes: memory}
}

// release counts a record as waste, and reports whether its chunk is now worth emptying.
func (h *heap) release(at address, size int) bool {
	c := &h.chunks[at.chunk-1]
	if c.waste += size; 3*c.waste <= cap(c.bytes) {
		return false
	}
	if at.chunk == h.open {
		h.open = 0
	}
	return true
}

func (h *heap) drop(number uint32) {
	if memory := h.chunks[number-1].bytes; cap(memory) == chunkBytes {
		spareChunks.Put((*[chunkBytes]byte)(memory[:chunkBytes]))
	}
	h.chunks[number-1] = chunk{}
	h.vacant = append(h.vacant, number)
}
