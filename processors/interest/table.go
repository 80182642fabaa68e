package interest

import (
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// Table holds rows that all shards learn together. Each shard stores its own part of a row,
// the mean of its own proposals, and the row is their pool:
//
//	clock  = max_s clock_s
//	w_s    = weight_s · exp((clock_s − clock) / memory)
//	values = Σ w_s · values_s / Σ w_s
//
// The clock ticks with the row's views on any shard, so forgetting ignores a shard's pace.
//
// Predicting and learning use a Draft, so a table is locked only to copy rows, a stripe at a
// time. Calls for one shard must not overlap.
type Table struct {
	name    string
	width   int
	memory  *Memory
	shards  int
	stripes [stripeCount]stripe
}

const stripeCount = 16

// stripeOf does not use the digest, so that rows come in the same order in every run.
func stripeOf(key string) int { return int(xxhash.Sum64String(key) % stripeCount) }

// stripe holds the rows whose keys hash alike.
type stripe struct {
	mu            sync.RWMutex
	slots         map[Digest]int32
	keys          []string
	pooled, parts Rows
	// places[slot·shards + shard] says where that part is.
	places []place
	// unsaved has, for each shard, the slots whose parts it has changed since its last flush.
	unsaved []SlotSet
}

// place is one more than the index of a part, or zero if there is none.
type place int32

// NewTable returns an empty table that is stored under the given name.
func NewTable(name string, shards, width int, memory *Memory) *Table {
	t := &Table{name: name, width: width, memory: memory, shards: shards}
	for i := range t.stripes {
		t.stripes[i] = stripe{
			slots: map[Digest]int32{}, pooled: Rows{Width: width}, parts: Rows{Width: width}, unsaved: make([]SlotSet, shards),
		}
	}
	return t
}

// Name returns the name under which the table is stored.
func (t *Table) Name() string { return t.name }

// All yields each row that is not blank, while its stripe is locked. The row must not be kept,
// nor the table used meanwhile.
func (t *Table) All() iter.Seq2[string, Row] {
	return func(yield func(string, Row) bool) {
		for i := range t.stripes {
			s := &t.stripes[i]
			s.mu.RLock() // with defer, the caller's loop would not be inlined
			for slot, key := range s.keys {
				if row := s.pooled.At(int32(slot)); !row.Blank() && !yield(key, row) {
					s.mu.RUnlock()
					return
				}
			}
			s.mu.RUnlock()
		}
	}
}

// slot adds a blank row for a new key. A slot never changes.
func (t *Table) slot(s *stripe, key string) int32 {
	digest := DigestOf(key)
	slot, found := s.slots[digest]
	if !found {
		slot = s.pooled.Add()
		s.slots[digest] = slot
		s.keys = append(s.keys, strings.Clone(key))
		s.places = append(s.places, make([]place, t.shards)...)
	}
	return slot
}

// placesOf returns the place of each shard's part of a row.
func (t *Table) placesOf(s *stripe, slot int32) []place {
	return s.places[int(slot)*t.shards:][:t.shards]
}

// part returns the part at a place, and adds a blank one if need be.
func (s *stripe) part(at *place) Row {
	if *at == 0 {
		*at = place(s.parts.Add() + 1)
	}
	return s.parts.At(int32(*at - 1))
}

// Flush adds the parts that a shard changed to the shared entries.
func (t *Table) Flush(shard int, out *processors.Effects) {
	for i := range t.stripes {
		t.flushStripe(&t.stripes[i], shard, out)
	}
}

// flushStripe shares the lock, since all that it writes is the shard's own.
func (t *Table) flushStripe(s *stripe, shard int, out *processors.Effects) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for slot := range s.unsaved[shard].Drain() {
		value := out.Keep(s.part(&t.placesOf(s, slot)[shard]).Append(out.Bytes))
		out.Shared = append(out.Shared, schemas.Entry{Table: t.name, Key: s.keys[slot], Value: value})
	}
}

// Put replaces a shard's parts with those of the entries that belong to this table. If they are
// the whole of its parts, it forgets the others, and no row is seen between the two.
func (t *Table) Put(shard int, entries []schemas.Entry, whole bool) error {
	var striped [stripeCount][]*schemas.Entry
	for i := range entries {
		if entry := &entries[i]; entry.Table == t.name {
			some := &striped[stripeOf(entry.Key)]
			*some = append(*some, entry)
		}
	}
	for i, some := range striped {
		if err := t.putStripe(&t.stripes[i], shard, some, whole); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) putStripe(s *stripe, shard int, entries []*schemas.Entry, whole bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if whole {
		clear(s.unsaved[shard])
	}
	for slot := int32(0); whole && int(slot) < len(s.keys); slot++ {
		if at := &t.placesOf(s, slot)[shard]; *at != 0 {
			s.part(at).Clear()
			t.pool(s, slot)
		}
	}
	for _, entry := range entries {
		slot := t.slot(s, entry.Key)
		err := s.part(&t.placesOf(s, slot)[shard]).Decode(entry.Value)
		t.pool(s, slot)
		if err != nil {
			return fmt.Errorf("entry %q of table %s is damaged: %w", entry.Key, t.name, err)
		}
	}
	return nil
}

// pool recomputes a row from its parts.
func (t *Table) pool(s *stripe, slot int32) {
	row := s.pooled.At(slot)
	row.Clear()
	for _, at := range t.placesOf(s, slot) {
		if at != 0 {
			row.absorb(s.part(&at), t.memory)
		}
	}
}
