package stream

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
)

// fold is some of a journal on its way into the table of workers.
type fold struct {
	group
	// whole is true if it is all of the journal.
	whole bool
	// workers names those that have changes, and last links each to its latest.
	workers []string
	last    []int32
	linked  []change
}

// change is one worker's in one entry. Links count from 1, so that 0 is none.
type change struct {
	sum      []byte
	previous int32
}

func (f *fold) take(g *group) {
	f.entries = append(f.entries, g.entries...)
	f.changes += g.changes
	*g = group{}
}

func (f *fold) takeAll(j *journal) {
	for i := range j.groups {
		f.take(&j.groups[i])
	}
	f.whole = true
}

// link brings each worker's changes together.
func (f *fold) link(table string, roster *answers.Roster) error {
	if len(f.entries) == 0 {
		return nil
	}
	places := make([]int32, roster.Len())
	f.linked = make([]change, 0, f.changes)
	for _, entry := range f.entries {
		err := records.ReadChanges(entry.Value, func(worker string, sum []byte) error {
			number := roster.Number(worker)
			if places[number] == 0 {
				f.workers = append(f.workers, roster.Name(number))
				f.last = append(f.last, 0)
				places[number] = int32(len(f.workers))
			}
			last := &f.last[places[number]-1]
			f.linked = append(f.linked, change{sum, *last})
			*last = int32(len(f.linked))
			return nil
		})
		if err != nil {
			return records.EntryError(table, entry.Key, err)
		}
	}
	return nil
}

// storeFold adds the changes to the workers' stored sums, which are nil if there are none.
func (t *turn) storeFold(stored [][]byte) error {
	f, h, sum := &t.fold, &t.header, &t.room.sum
	for i, worker := range f.workers {
		var err error
		if sum.Reset(); stored != nil && stored[i] != nil {
			err = sum.AddEncoded(stored[i], 1)
			h.Workers--
		}
		for at := f.last[i]; at != 0 && err == nil; at = f.linked[at-1].previous {
			err = sum.AddEncoded(f.linked[at-1].sum, 1)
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
	for _, entry := range f.entries {
		if entry.Key != "" {
			t.store(t.tables.Journal, entry.Key, t.out.Bytes)
			h.Journal--
		}
	}
	if f.whole {
		h.Folded.Add(h.Unfolded)
		h.Unfolded, t.work.roundsToWait = model.Activity{}, 0
		// The roster served the journal, so it starts afresh too, and idle workers leave memory.
		t.journal, t.voters = journal{}, nil
		t.ForgetWorkers()
	}
	return nil
}
