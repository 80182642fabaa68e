// Package cache keeps millions of small named records in memory that holds no pointers, so that
// the garbage collector never walks them. BenchmarkCache compares it with a map.
package cache

import (
	"encoding/binary"
	"unsafe"
)

// Cache is a table of records in order of insertion. Each has a position, which is never
// reused. The zero value is empty.
type Cache struct {
	// slots[i] is the record at position first+i.
	slots []slot
	first int
	count int
	bytes int
	index index
	heap  heap
	// warmth keeps what Warm reads, or it would not be read.
	warmth uint32
}

// Marks are the owner's notes on a record, which are quick to scan.
type Marks = [2]uint8

type slot struct {
	at    address
	marks Marks
}

// A record is a header, the name, the value and perhaps spare room.
const (
	positionAt   = 0
	sizeAt       = 4
	valueBytesAt = 8
	nameBytesAt  = 12
	headerBytes  = 14
	// spareBytes lets a value that grows a little stay where it is.
	spareBytes = 6
)

var order = binary.LittleEndian

// Len returns the number of records.
func (c *Cache) Len() int { return c.count }

// Bytes returns the room that they take.
func (c *Cache) Bytes() int { return c.bytes }

// Bounds returns the position of the oldest record and the one after the newest.
func (c *Cache) Bounds() (first, end int) { return c.first, c.first + len(c.slots) }

// Marks returns those of a position within the bounds. They are zero if its record is deleted.
func (c *Cache) Marks(position int) Marks { return c.slots[position-c.first].marks }

// At returns the record at a position, or no name. Both last until the cache next changes.
func (c *Cache) At(position int) (name string, value []byte) {
	if i := position - c.first; i < 0 || i >= len(c.slots) || c.slots[i].at == (address{}) {
		return "", nil
	}
	record := c.heap.bytes(c.slots[position-c.first].at)
	split := headerBytes + int(order.Uint16(record[nameBytesAt:]))
	end := split + int(order.Uint32(record[valueBytesAt:]))
	return unsafe.String(unsafe.SliceData(record[headerBytes:]), split-headerBytes), record[split:end:end]
}

// Get returns the named record's value, or nil. It lasts until the cache next changes.
func (c *Cache) Get(name string) []byte {
	_, position, found := c.probe(name, hashOf(name))
	if !found {
		return nil
	}
	_, value := c.At(position)
	return value
}

// Warm starts to bring the name's place in the index into the processor's cache.
func (c *Cache) Warm(name string) {
	if len(c.index) > 0 {
		c.warmth += c.index[c.index.home(hashOf(name))].hash
	}
}

// Add returns the position of the named record. If there is none, it adds one with that value.
// The name must be shorter than 64 KiB, and neither it nor the value may point into the cache.
func (c *Cache) Add(name string, value []byte) (position int, added bool) {
	c.index.reserve(c.count + 1)
	hash := hashOf(name)
	bucket, position, found := c.probe(name, hash)
	if found {
		return position, false
	}
	_, position = c.Bounds()
	c.slots = append(c.slots, slot{at: c.write(position, name, value)})
	c.index.set(bucket, hash, position)
	c.count++
	return position, true
}

// Put is Add that also replaces a record.
func (c *Cache) Put(name string, value []byte, marks Marks) {
	position, added := c.Add(name, value)
	held := &c.slots[position-c.first]
	held.marks = marks
	if added {
		return
	}
	record := c.heap.bytes(held.at)
	size, split := int(order.Uint32(record[sizeAt:])), headerBytes+len(name)
	if split+len(value) <= size {
		order.PutUint32(record[valueBytesAt:], uint32(len(value)))
		// What is left of the old value may be a worker's erased answer.
		clear(record[split+copy(record[split:], value) : size])
		return
	}
	old := held.at
	held.at = c.write(position, name, value)
	c.release(old)
}

// Delete removes a record, if it is there.
func (c *Cache) Delete(name string) {
	bucket, position, found := c.probe(name, hashOf(name))
	if !found {
		return
	}
	c.index.remove(bucket)
	old := c.slots[position-c.first].at
	c.slots[position-c.first] = slot{}
	c.release(old)
	for len(c.slots) > 0 && c.slots[0].at == (address{}) {
		c.slots = c.slots[1:]
		c.first++
	}
	c.count--
	if c.count == 0 {
		*c = Cache{first: c.first}
	}
}

// probe returns the bucket that holds the name, or else the free one where it belongs.
func (c *Cache) probe(name string, hash uint32) (bucket, position int, found bool) {
	if len(c.index) == 0 {
		return 0, 0, false
	}
	for bucket = c.index.home(hash); c.index[bucket].hash != 0; bucket = c.index.after(bucket) {
		if c.index[bucket].hash == hash {
			position = c.widen(c.index[bucket].position)
			if other, _ := c.At(position); other == name {
				return bucket, position, true
			}
		}
	}
	return bucket, 0, false
}

// widen restores a position from its low 32 bits, which an endless stream will wrap.
func (c *Cache) widen(low uint32) int { return c.first + int(low-uint32(c.first)) }

func (c *Cache) write(position int, name string, value []byte) address {
	size := headerBytes + len(name) + len(value) + spareBytes
	at, record := c.heap.allocate(size)
	c.bytes += size
	order.PutUint32(record[positionAt:], uint32(position))
	order.PutUint32(record[sizeAt:], uint32(size))
	order.PutUint32(record[valueBytesAt:], uint32(len(value)))
	order.PutUint16(record[nameBytesAt:], uint16(len(name)))
	copy(record[headerBytes+copy(record[headerBytes:], name):], value)
	return at
}

// release frees a record's room, and empties its chunk once a third of that is waste.
func (c *Cache) release(old address) {
	size := int(order.Uint32(c.heap.bytes(old)[sizeAt:]))
	c.bytes -= size
	if !c.heap.release(old, size) {
		return
	}
	at := address{chunk: old.chunk}
	for rest := c.heap.bytes(at); len(rest) > 0; {
		position, size := c.widen(order.Uint32(rest[positionAt:])), order.Uint32(rest[sizeAt:])
		if i := position - c.first; i < len(c.slots) && c.slots[i].at == at {
			moved, record := c.heap.allocate(int(size))
			copy(record, rest)
			c.slots[position-c.first].at = moved
		}
		rest, at.offset = rest[size:], at.offset+size
	}
	c.heap.drop(old.chunk)
}
