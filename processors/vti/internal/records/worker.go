package records

import (
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// AppendVerdict appends the entry's value, or nothing if the worker has no result.
func AppendVerdict(buf []byte, w *model.WorkerResult) []byte {
	if w.Labels == 0 {
		return buf
	}
	buf = wire.AppendUint(wire.AppendUint(buf, w.Version), w.Family)
	buf = wire.AppendFields(buf, &w.Labels, &w.GoldLabels, &w.GoldCorrect, &w.Alpha, &w.Beta)
	return wire.AppendUint(wire.AppendUint(buf, w.Verdict), wire.Flag(w.Banned, 1)|wire.Flag(w.Declined, 2))
}

// DecodeVerdict undoes AppendVerdict.
func DecodeVerdict(data []byte) (w model.WorkerResult, err error) {
	if data == nil {
		return w, nil
	}
	r := wire.NewReader(data)
	w.Version, w.Family = r.Uint(), r.Uint()
	r.AddFields(1, &w.Labels, &w.GoldLabels, &w.GoldCorrect, &w.Alpha, &w.Beta)
	w.Verdict = uint8(r.Below(uint64(len(model.Verdicts))))
	flags := r.Below(4)
	w.Banned, w.Declined = flags&1 != 0, flags&2 != 0
	if w.Labels <= 0 || w.Alpha <= 0 || w.Beta <= 0 {
		r.Fail()
	}
	return w, r.End()
}

// AppendChanges appends an entry of the journal: the name and the change of each of those
// workers that has one.
func AppendChanges(buf []byte, changes *sums.Workers, numbers []uint32, roster *answers.Roster) (grown []byte, workers int) {
	change := make([]byte, 0, 512)
	for _, number := range numbers {
		if sum := changes.At(number); !sum.IsZero() {
			change = sum.AppendTo(change[:0])
			buf = wire.AppendText(wire.AppendText(buf, roster.Name(number)), change)
			workers++
		}
	}
	return buf, workers
}

// ReadChanges visits the workers in an entry of the journal. What it passes points into the entry.
func ReadChanges(entry []byte, visit func(worker string, change []byte) error) error {
	r := wire.NewReader(entry)
	for r.More() {
		worker, change := r.BorrowedText(), r.Bytes()
		if worker == "" || r.Err() != nil {
			return wire.ErrCorrupt
		}
		if err := visit(worker, change); err != nil {
			return err
		}
	}
	return nil
}

// FindAnswering marks those of the named workers who have answers on a shard, or changes in its journal.
func FindAnswering(archive processors.Archive, project string, workers []string, answering map[string]bool) error {
	tables := TablesOf(project)
	// The journal comes first, so that a worker who moves from it meanwhile is seen.
	err := Scan(archive, tables.Journal, func(_ string, entry []byte) error {
		return ReadChanges(entry, func(worker string, _ []byte) error {
			answering[worker] = true
			return nil
		})
	})
	if err != nil {
		return err
	}
	stored, err := archive.Get(tables.Workers, workers)
	for i := 0; i < len(stored) && err == nil; i++ {
		var sum sums.Worker
		err = EntryError(tables.Workers, workers[i], sum.AddEncoded(stored[i], 1))
		answering[workers[i]] = answering[workers[i]] || sum.Answers > 0
	}
	return err
}
