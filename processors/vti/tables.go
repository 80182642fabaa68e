package vti

import (
	"fmt"
	"strconv"
	"unsafe"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// The tables of a shard. Every key but a task's, a page's and a withdrawal's starts with a
// project, escaped as in a URL path, and a slash.
const (
	// Shared.
	tableCatalogs = "catalogs" // ledger.Catalog
	tableTotals   = "totals"   // ledger.Totals
	tableWorkers  = "workers"  // slot: ledger.WorkerSums
	tableVerdicts = "verdicts" // worker: ledger.WorkerResult, on the worker's home shard

	// Private.
	tableProgress    = "progress"    // ledger.Progress
	tableMarkers     = "markers"     // salted hash of a worker: ledger.Marker
	tableWithdrawals = "withdrawals" // hash of an id and its scope: ledger.Withdrawal
	tableShortlists  = "shortlists"  // rank: ledger.Shortlist

	// Private, and one of each for every project, whose name follows.
	tableTasks = "tasks/" // task: ledger.Task
	tablePages = "pages/" // ledger.PageKey: answers of a large task
)

// sharedTables is the order in which to read them while their owner writes. Catalogs come
// last, so that they name every class that the others use.
var sharedTables = []string{tableTotals, tableWorkers, tableVerdicts, tableCatalogs}

func keyPrefix(project string) string { return string(schemas.AppendKey(nil, project, "")) }

func splitKey(key string) (project, rest string, err error) {
	project, rest, valid := schemas.SplitKey(key)
	if !valid {
		return "", "", ledger.ErrCorrupt
	}
	return project, rest, nil
}

// maxSlot stops a corrupt key from claiming a huge table of workers.
const maxSlot = 1 << 28

func parseSlot(text string) (uint32, error) {
	slot, err := strconv.ParseUint(text, 10, 32)
	if err != nil || slot == ledger.GoldSlot || slot >= maxSlot {
		return 0, ledger.ErrCorrupt
	}
	return uint32(slot), nil
}

func appendSlotKey(buf []byte, prefix string, slot uint32) []byte {
	return strconv.AppendUint(append(buf, prefix...), uint64(slot), 10)
}

func hashKey(hash uint64) string { return strconv.FormatUint(hash, 16) }

func parseHash(text string) (uint64, error) {
	hash, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		return 0, ledger.ErrCorrupt
	}
	return hash, nil
}

// keepText is Effects.Keep for text, which spares an allocation for each key.
func keepText(out *processors.Effects, grown []byte) string {
	kept := out.Keep(grown)
	return unsafe.String(unsafe.SliceData(kept), len(kept))
}

// entryError says which entry is at fault. It passes nil on.
func entryError(table, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %q of table %q: %w", key, table, err)
}

// keepValue copies an entry's value into the effects. No bytes delete the entry.
func keepValue(out *processors.Effects, value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return out.Keep(append(out.Bytes, value...))
}
