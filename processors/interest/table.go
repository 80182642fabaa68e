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
	stripes [stripeCount]stripe
	unsaved []unsaved
}

const (
	stripeCount = 16
	// warmRows is how many rows are warmed at a time.
	warmRows = 64
)

func stripeOf(key string) int { return int(xxhash.Sum64String(key) % stripeCount) }

// stripe holds the rows whose keys hash alike.
type stripe struct {
	mu            sync.RWMutex
	slots         map[string]int32
	keys          []string
	pooled, parts Rows
	// places[slot·shards + shard] says where that part is.
	places []place
}

type place struct {
	// index is one more than the part's, or zero if there is none.
	index int32
	// listedIn is the last round of its shard in which the part changed.
	listedIn uint32
}

// unsaved lists the parts that a shard has changed in this round, which ends with a flush.
type unsaved struct {
	round uint32
	keys  []string
	parts []Row
	// warmed is never read. See Row.Warm.
	warmed float32
}

// NewTable returns an empty table that is stored under the given name.
func NewTable(name string, shards, width int, memory *Memory) *Table {
	t := &Table{name: name, width: width, memory: memory, unsaved: make([]unsaved, shards)}
	for i := range t.stripes {
		t.stripes[i] = stripe{slots: map[string]int32{}, pooled: Rows{Width: width}, parts: Rows{Width: width}}
	}
	for shard := range t.unsaved {
		t.unsaved[shard].round = 1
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
	slot, found := s.slots[key]
	if !found {
		key, slot = strings.Clone(key), s.pooled.Add()
		s.slots[key] = slot
		s.keys = append(s.keys, key)
		s.places = append(s.places, make([]place, len(t.unsaved))...)
	}
	return slot
}

// placesOf returns the place of each shard's part of a row.
func (t *Table) placesOf(s *stripe, slot int32) []place {
	return s.places[int(slot)*len(t.unsaved):][:len(t.unsaved)]
}

// part returns the part at a place, and adds a blank one if need be.
func (s *stripe) part(at *place) Row {
	if at.index == 0 {
		at.index = s.parts.Add() + 1
	}
	return s.parts.At(at.index - 1)
}

// Flush adds the parts that a shard changed to the shared entries. It takes no lock, since no
// other shard writes them.
func (t *Table) Flush(shard int, out *processors.Effects) {
	changed := &t.unsaved[shard]
	for i, part := range changed.parts {
		if i%warmRows == 0 {
			for _, part := range changed.parts[i:min(i+warmRows, len(changed.parts))] {
				changed.warmed += part.Warm()
			}
		}
		value := out.Keep(part.Append(out.Bytes))
		out.Shared = append(out.Shared, schemas.Entry{Table: t.name, Key: changed.keys[i], Value: value})
	}
	changed.endRound()
}

func (u *unsaved) endRound() {
	u.round = max(u.round+1, 1) // zero is for a part that was never listed
	u.keys, u.parts = u.keys[:0], u.parts[:0]
}

// Put replaces a shard's parts with those of the entries that belong to this table. If they are
// the whole of its parts, it forgets the others, and no row is seen between the two.
func (t *Table) Put(shard int, entries []schemas.Entry, whole bool) error {
	if whole {
		t.unsaved[shard].endRound()
	}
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
	for slot := int32(0); whole && int(slot) < len(s.keys); slot++ {
		if at := &t.placesOf(s, slot)[shard]; at.index != 0 {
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
		if at.index != 0 {
			row.absorb(s.part(&at), t.memory)
		}
	}
}
