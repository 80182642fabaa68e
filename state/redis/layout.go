package redis

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A layout says which hashes hold a table. A table that has never been split has none stored.
type layout struct {
	routing
	// A split empties the old hashes in turn. These give its place, and the mean bytes of an entry.
	drained   int
	cursor    uint64
	entrySize int
}

// routing is all that a reader needs of a layout.
type routing struct {
	// parts is the number of hashes that take writes.
	parts int
	// old is the number from before a split, while some of those still hold entries. An entry is in
	// one hash at a time and moves only from old to new, so whoever looks in that order finds it.
	old int
}

// maxParts is far beyond what one node can hold.
const maxParts = 1 << 20

// layouts holds the stored layouts by table.
type layouts map[string]layout

func (l layouts) of(table string) layout {
	if stored, found := l[table]; found {
		return stored
	}
	return layout{routing: routing{parts: 1}}
}

const layoutFormat = "%d %d %d %d %d"

func (l layout) String() string {
	return fmt.Sprintf(layoutFormat, l.parts, l.old, l.drained, l.cursor, l.entrySize)
}

func parseLayouts(stored map[string]string) (layouts, error) {
	parsed := make(layouts, len(stored))
	for table, text := range stored {
		var l layout
		_, err := fmt.Sscanf(text, layoutFormat, &l.parts, &l.old, &l.drained, &l.cursor, &l.entrySize)
		if err != nil || l.old < 0 || l.old >= l.parts || l.parts > maxParts || l.drained < 0 || l.entrySize < 1 {
			return nil, damageError(fmt.Sprintf("the layout of %s is unreadable", table))
		}
		parsed[table] = l
	}
	return parsed, nil
}

// levels lists the numbers of hashes that entries are spread over, in the order to look in.
func (r routing) levels() []int {
	if r.old == 0 {
		return []int{r.parts}
	}
	return []int{r.old, r.parts}
}

// first is the level to look in first.
func (r routing) first() int { return cmp.Or(r.old, r.parts) }

// hashes names every hash that may hold entries of the table.
func (r routing) hashes(table string) (names []string) {
	for _, parts := range r.levels() {
		for part := range parts {
			names = append(names, hashName(table, parts, part))
		}
	}
	return names
}

func partOf(key string, parts int) int {
	if parts == 1 {
		return 0
	}
	return int(xxhash.Sum64String(key) % uint64(parts))
}

const wholePrefix, partPrefix = "t:", "p:"

// hashName returns the key, less the shard's tag, of one of a table's hashes.
func hashName(table string, parts, part int) string {
	if parts == 1 {
		return wholePrefix + table
	}
	return partPrefix + strconv.Itoa(part) + "/" + strconv.Itoa(parts) + ":" + table
}

// tableOf undoes hashName. It returns false for the shard's other keys.
func tableOf(name string) (string, bool) {
	if rest, found := strings.CutPrefix(name, partPrefix); found {
		_, table, _ := strings.Cut(rest, ":")
		return table, true
	}
	return strings.CutPrefix(name, wholePrefix)
}
