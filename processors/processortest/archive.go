// Package processortest drives processors as a stream would, with no broker and no store.
package processortest

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/schemas"
)

// Archive is a processors.Archive in memory. Its zero value is empty.
type Archive struct {
	mu     sync.Mutex
	tables map[string]map[string][]byte
	// sorted has the keys of the tables that have been scanned since their keys last changed.
	sorted map[string][]string
}

// Apply commits entries.
func (a *Archive) Apply(entries []schemas.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tables == nil {
		a.tables, a.sorted = map[string]map[string][]byte{}, map[string][]string{}
	}
	for _, entry := range entries {
		if a.tables[entry.Table] == nil {
			a.tables[strings.Clone(entry.Table)] = map[string][]byte{}
		}
		if _, held := a.tables[entry.Table][entry.Key]; held == (entry.Value == nil) {
			delete(a.sorted, entry.Table)
		}
		if entry.Value == nil {
			delete(a.tables[entry.Table], entry.Key)
		} else {
			a.tables[entry.Table][strings.Clone(entry.Key)] = bytes.Clone(entry.Value)
		}
	}
}

// Entries returns a copy of everything committed, in no set order.
func (a *Archive) Entries() []schemas.Entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	var entries []schemas.Entry
	for name, table := range a.tables {
		for key, value := range table {
			entries = append(entries, schemas.Entry{Table: name, Key: key, Value: bytes.Clone(value)})
		}
	}
	return entries
}

// Get implements processors.Archive.
func (a *Archive) Get(table string, keys []string) ([][]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = bytes.Clone(a.tables[table][key])
	}
	return values, nil
}

// Scan implements processors.Archive. Each page repeats the last entry of the page before,
// as Redis may, so that a processor that counts an entry twice fails its tests.
func (a *Archive) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	keys := a.sorted[table]
	if keys == nil && len(a.tables[table]) > 0 {
		keys = slices.Sorted(maps.Keys(a.tables[table]))
		a.sorted[strings.Clone(table)] = keys
	}
	start, _ := slices.BinarySearch(keys, cursor)
	keys = keys[start:]
	if len(keys) > limit+1 {
		keys = keys[:limit+1]
		next = keys[limit]
	}
	for _, key := range keys {
		page = append(page, schemas.Entry{Table: table, Key: key, Value: bytes.Clone(a.tables[table][key])})
	}
	return page, next, nil
}
