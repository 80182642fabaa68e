package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// repair leaves the files as a clean stop with no open transaction would. It trusts only the
// record batches and the journal, and can itself be killed at any point.
func repair(dir string) error {
	var meta struct{ Version int }
	if err := readJSON(filepath.Join(dir, "meta.json"), &meta); err != nil || meta.Version == 0 {
		return err
	}
	if meta.Version > fileVersion {
		return fmt.Errorf("its files have format %d, and this crowdstream reads formats up to %d: upgrade crowdstream", meta.Version, fileVersion)
	}
	committing, err := readJournal(dir)
	if err != nil {
		return err
	}
	if err := upgrade(dir); err != nil {
		return err
	}
	folders, err := os.ReadDir(filepath.Join(dir, partitionsDir))
	if ignoreMissing(err) != nil {
		return err
	}
	found := findings{committing: committing, aborted: map[session]bool{}}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		if err := found.repairPartition(filepath.Join(dir, partitionsDir, folder.Name())); err != nil {
			return err
		}
	}
	return errors.Join(
		found.repairProducers(dir),
		dropTornEntry(filepath.Join(dir, "groups.log")),
		// It would bring back open transactions, and group members that a restart must wait for.
		ignoreMissing(os.Remove(filepath.Join(dir, "session_state.json"))),
	)
}

// findings are what the partitions say about their producers.
type findings struct {
	committing session
	aborted    map[session]bool
	windows    []*window
	// buffer holds one segment at a time.
	buffer bytes.Buffer
}

// repairProducers fences every session that had a transaction aborted, lest it go on to commit
// the rest of it.
func (f *findings) repairProducers(dir string) error {
	producers, err := readProducers(producersPath(dir))
	if err != nil {
		return err
	}
	for _, window := range f.windows {
		if producers[window.Producer] == nil {
			producers[window.Producer] = &producer{Type: "init", ID: window.Producer}
		}
		producers[window.Producer].Epoch = max(producers[window.Producer].Epoch, window.Epoch)
	}
	for aborted := range f.aborted {
		if p := producers[aborted.ID]; p != nil && p.Epoch <= aborted.Epoch {
			p.Epoch, p.Committed = min(aborted.Epoch, math.MaxInt16-1)+1, false
		}
	}
	for _, p := range producers {
		// A client that repeats its commit learns that it succeeded.
		p.Committed = p.Committed || f.committing == session{p.ID, p.Epoch}
	}
	return writeProducers(dir, producers, f.windows)
}

// writeProducers leaves out the plain producers that have no window.
func writeProducers(dir string, producers map[int64]*producer, windows []*window) error {
	inUse := map[int64]bool{}
	for _, window := range windows {
		inUse[window.Producer] = true
	}
	var entries [][]byte
	for _, p := range producers {
		if p.TransactionalID != "" || inUse[p.ID] {
			entry, _ := json.Marshal(p) // numbers and text cannot fail
			entries = append(entries, entry)
		}
	}
	return errors.Join(writeLog(producersPath(dir), entries), writeJSON(windowsPath(dir), storedWindows{fileVersion, windows}))
}

func readProducers(path string) (map[int64]*producer, error) {
	entries, err := readLog(path)
	producers, byName := map[int64]*producer{}, map[string]int64{}
	for _, entry := range entries {
		var p producer
		if err := json.Unmarshal(entry, &p); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
		if p.Type == "init" {
			// A transactional id that runs out of epochs moves to a new producer id.
			if earlier, found := byName[p.TransactionalID]; found && p.TransactionalID != "" {
				delete(producers, earlier)
			}
			producers[p.ID], byName[p.TransactionalID] = &p, p.ID
		} else if known := producers[p.ID]; known != nil {
			known.Epoch, known.Committed = p.Epoch, p.Committed
		}
	}
	return producers, err
}

// dropTornEntry is needed because kfake would append after it, and never read that far again.
func dropTornEntry(path string) error {
	entries, err := readLog(path)
	if err != nil {
		return err
	}
	return writeLog(path, entries)
}
