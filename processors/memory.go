package processors

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/schemas"
)

// Memory is an Archive that needs no store. Its zero value is empty.
type Memory struct {
	mu     sync.RWMutex
	tables map[string]*memoryTable
	// added numbers the entries, so that a cursor outlasts deletions.
	added int
}

// memoryTable keeps its entries in the order they were added.
type memoryTable struct {
	byKey   map[string]*memoryEntry
	entries []*memoryEntry
}

type memoryEntry struct {
	number int
	key    string
	// value is nil once the entry is deleted.
	value []byte
}

// Apply commits a copy of the entries.
func (m *Memory) Apply(entries []schemas.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tables == nil {
		m.tables = map[string]*memoryTable{}
	}
	for _, entry := range entries {
		table := m.tables[entry.Table]
		if table == nil {
			table = &memoryTable{byKey: map[string]*memoryEntry{}}
			m.tables[strings.Clone(entry.Table)] = table
		}
		m.added++
		table.set(entry.Key, bytes.Clone(entry.Value), m.added)
		if len(table.byKey) == 0 {
			delete(m.tables, entry.Table)
		}
	}
}

func (t *memoryTable) set(key string, value []byte, number int) {
	held := t.byKey[key]
	if held == nil {
		held = &memoryEntry{number: number, key: strings.Clone(key)}
		t.byKey[held.key] = held
		t.entries = append(t.entries, held)
	}
	held.value = value
	if value == nil {
		delete(t.byKey, key)
	}
	if len(t.entries) > 2*len(t.byKey) {
		t.entries = slices.DeleteFunc(t.entries, func(e *memoryEntry) bool { return e.value == nil })
	}
}

// Get implements Archive.
func (m *Memory) Get(table string, keys []string) ([][]byte, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	values := make([][]byte, len(keys))
	if t := m.tables[table]; t != nil {
		for i, key := range keys {
			if held := t.byKey[key]; held != nil {
				values[i] = held.value
			}
		}
	}
	return values, nil
}

// Scan implements Archive. It gives entries in the order they were added, each once.
func (m *Memory) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	first, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil {
		return nil, "", fmt.Errorf("%q is not a cursor", cursor)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	t := m.tables[table]
	if t == nil {
		return nil, "", nil
	}
	at, _ := slices.BinarySearchFunc(t.entries, first, func(e *memoryEntry, number int) int { return e.number - number })
	for _, entry := range t.entries[at:] {
		if entry.value == nil {
			continue
		}
		if len(page) >= max(limit, 1) {
			return page, strconv.Itoa(entry.number), nil
		}
		page = append(page, schemas.Entry{Table: table, Key: entry.key, Value: entry.value})
	}
	return page, "", nil
}
