package stream

import (
	"bytes"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// journal holds the changes to a part's workers that their table does not show yet.
//
// Storing and learning a worker's sum costs as much as several labels. So a step stores all its
// changes as one entry, with the tasks that made them, and now and then the entries are folded into
// the table. Only then does the learner see them. A quiet project folds at every step.
type journal struct {
	// stored are the committed entries, and latest is this step's.
	stored []schemas.Entry
	latest []byte
	// credit is how many workers the steps since the last fold have paid for.
	credit int
	// changes counts the workers' changes in all of them.
	changes int
	// since is the minibatch of the oldest stored entry, if there is one.
	since uint64
}

// A journal is folded at the latest in its project's first turn after maxAge minibatches, or when it names maxWorkers.
const maxAge, maxWorkers = 32, 1 << 16

func (j *journal) entries() int { return len(j.stored) + min(len(j.latest), 1) }

func (j *journal) add(number uint64, entry schemas.Entry) {
	if len(j.stored) == 0 || number < j.since {
		j.since = number
	}
	j.stored = append(j.stored, entry)
}

func (p *part) loadJournal(archive processors.Archive) error {
	if p.header.Journal == 0 {
		return nil
	}
	return records.ScanOnce(archive, p.tables.Journal, func(key string, entry []byte) error {
		number, err := strconv.ParseUint(key, 10, 64)
		if err != nil {
			return wire.ErrCorrupt
		}
		p.journal.add(number, schemas.Entry{Key: key, Value: entry})
		return records.ReadChanges(entry, func(worker string, _ []byte) error {
			p.Roster.Number(worker)
			p.journal.changes++
			return nil
		})
	})
}

// writeJournal takes the turn's changes, and decides whether to fold.
func (t *turn) writeJournal() {
	j, h := &t.journal, &t.header
	var grown []byte
	grown, t.update.Workers = records.AppendChanges(t.out.Bytes, &t.room.changes, &t.Roster)
	j.latest = t.out.Keep(grown)
	j.changes += t.update.Workers
	t.room.changes.Reset()
	j.credit += t.budget.fold
	workers := len(t.Roster.Names())
	// A young project learns fast, so it must not wait long for its workers.
	grownUp := h.Unfolded.Edits < 2*h.Folded.Edits
	resting := t.idle() && !t.work.pass.running
	old := len(j.stored) > 0 && t.number+1 >= j.since+maxAge
	t.folding = j.credit >= workers || !grownUp || resting || t.passEnded || old || workers >= maxWorkers
	if !t.folding && len(j.latest) > 0 {
		entry := schemas.Entry{Table: t.tables.Journal, Key: strconv.FormatUint(t.number, 10), Value: j.latest}
		t.out.Entries = append(t.out.Entries, entry)
		entry.Value, j.latest = bytes.Clone(j.latest), nil
		j.add(t.number, entry)
		h.Journal++
	}
}

// fold is a journal on its way into the table.
type fold struct {
	// workers names those that have changes, and last links each to its latest.
	workers []string
	last    []int32
	changes []change
}

// change is one worker's in one entry. Links count from 1, so that 0 is none.
type change struct {
	sum      []byte
	previous int32
}

func (t *turn) prepareFold() (f fold, err error) {
	places, most := make([]int32, t.Roster.Len()), min(t.Roster.Len(), t.journal.changes)
	f = fold{make([]string, 0, most), make([]int32, 0, most), make([]change, 0, t.journal.changes)}
	for _, entry := range append(t.journal.stored, schemas.Entry{Value: t.journal.latest}) {
		err := records.ReadChanges(entry.Value, func(worker string, sum []byte) error {
			number := t.Roster.Number(worker)
			if places[number] == 0 {
				f.workers, f.last = append(f.workers, t.Roster.Name(number)), append(f.last, 0)
				places[number] = int32(len(f.workers))
			}
			last := &f.last[places[number]-1]
			f.changes = append(f.changes, change{sum, *last})
			*last = int32(len(f.changes))
			return nil
		})
		if err != nil {
			return f, records.EntryError(t.tables.Journal, entry.Key, err)
		}
	}
	return f, nil
}

// fold adds the changes to the workers' stored sums, which are nil if there are none, and empties the journal.
func (t *turn) fold(f fold, stored [][]byte) error {
	h, sum := &t.header, &t.room.sum
	for i, worker := range f.workers {
		var err error
		if sum.Reset(); stored != nil && stored[i] != nil {
			err = sum.AddEncoded(stored[i], 1)
			h.Workers--
		}
		for at := f.last[i]; at != 0 && err == nil; at = f.changes[at-1].previous {
			err = sum.AddEncoded(f.changes[at-1].sum, 1)
		}
		if err != nil {
			return records.EntryError(t.tables.Workers, worker, err)
		}
		grown := t.out.Bytes
		if sum.Stored > 0 {
			grown = sum.AppendTo(grown)
			h.Workers++
		}
		t.share(t.tables.Workers, worker, grown)
		h.FoldedAt = int64(t.number)
	}
	for _, entry := range t.journal.stored {
		t.store(t.tables.Journal, entry.Key, t.out.Bytes)
	}
	h.Folded.Add(h.Unfolded)
	h.Journal, h.Unfolded = 0, model.Activity{}
	// The roster served the journal, so it starts afresh too, and idle workers leave memory.
	t.journal, t.voters = journal{}, nil
	t.ForgetWorkers()
	return nil
}
