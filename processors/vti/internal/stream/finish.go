package stream

import (
	"bytes"
	"errors"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// foldAndJudge reads the stored sums and verdicts that the turns need, and brings them up to date.
func (st *step) foldAndJudge(turns []*turn) error {
	var reads lookups
	sums, verdicts := make([]int, len(turns)), make([]int, len(turns))
	for i, t := range turns {
		if err := errors.Join(t.fold.link(t.tables.Journal, &t.Roster), t.pickWorkers()); err != nil {
			return err
		}
		sums[i] = reads.add(t.tables.Workers, t.fold.workers, t.header.Workers)
		verdicts[i] = reads.add(t.tables.Verdicts, t.judged, t.header.Judged())
	}
	err := processors.GetAll(st.shard.Archive, reads)
	for i := 0; i < len(turns) && err == nil; i++ {
		err = errors.Join(turns[i].storeFold(reads.values(sums[i])), turns[i].judge(reads.values(verdicts[i])))
	}
	return err
}

type lookups []schemas.Lookup

// add returns the lookup's place, or -1 if a table with that many entries has nothing to give.
func (l *lookups) add(table string, keys []string, entries int64) int {
	if len(keys) == 0 || entries == 0 {
		return -1
	}
	*l = append(*l, schemas.Lookup{Table: table, Keys: keys})
	return len(*l) - 1
}

func (l lookups) values(place int) [][]byte {
	if place < 0 {
		return nil
	}
	return l[place].Values
}

// finish stores the part's header, and keeps its project in the agenda if there is more to do.
func (t *turn) finish() {
	w, h := t.work, &t.header
	t.storeShortlist()
	h.Reviewing = w.reviewing()
	h.Sweeping = w.pass.running || (h.Sweeping && !t.passEnded)
	if w.judging.owed() {
		h.JudgedAt = 0
	} else if t.surveyed {
		h.JudgedAt = w.folds
	}
	unfolded := h.Journal > 0 || h.Unfolded != model.Activity{}
	owed := h.Reviewing || h.ShortlistStale || unfolded || w.search || w.judging.owed() || t.sweepDue()
	t.storeHeader()
	t.announceUpdate()
	switch {
	case !owed:
		t.shard.agenda.done(w)
	case t.starved, t.background && t.idle() && h.Totals.Records <= records.SmallPart:
		// It had no share of the budget, or is small enough to finish while it is in memory.
		t.unfinished = append(t.unfinished, w)
	default:
		t.shard.agenda.push(w)
	}
}

// storeShortlist makes it anew from the tasks in memory: under traffic, when a sixteenth have changed.
func (t *turn) storeShortlist() {
	h := &t.header
	listed := h.Totals.Records > records.SmallPart
	if t.wasListed && !listed {
		t.store(records.Shortlists, t.Name, t.out.Bytes) // it would go on naming deleted tasks
	}
	h.ShortlistStale = (h.ShortlistStale || t.published > 0) && listed
	settled := t.idle() && !t.work.pass.running
	if !h.ShortlistStale || (t.published < t.tasks.Len()/16 && !settled) {
		return
	}
	h.ShortlistStale, t.published = false, 0
	shortlist := records.NewShortlist()
	for position, end := t.tasks.Bounds(); position < end; position++ {
		if ranks := t.tasks.Marks(position); shortlist.Wants(ranks) {
			task, _ := t.tasks.At(position)
			shortlist.Offer(task, ranks)
		}
	}
	t.shortlist = shortlist
	t.store(records.Shortlists, t.Name, shortlist.AppendTo(t.out.Bytes))
}

// storeHeader deletes a part that holds nothing, so that a deleted project leaves no trace.
func (t *turn) storeHeader() {
	h := &t.header
	for number := range t.Catalog.Classes {
		if sum := h.Totals.Class(uint32(number)); sum.Stored+sum.Inferred == 0 && t.Catalog.Classes[number].Key != "" {
			t.Catalog.Free(answers.Class(number))
		}
	}
	var header, catalog []byte
	if h.Totals.Records+h.Workers+h.Journal+h.Judged() > 0 || len(t.Catalog.Settings) > 0 {
		header, catalog = h.AppendTo(nil), records.AppendCatalog(nil, &t.Catalog)
	} else {
		delete(t.shard.parts, t.Name)
	}
	if t.forced || !bytes.Equal(header, t.storedHeader) {
		t.out.Shared = append(t.out.Shared, schemas.Entry{Table: records.Headers, Key: t.Name, Value: header})
	}
	if t.forced || !bytes.Equal(catalog, t.storedCatalog) {
		t.out.Shared = append(t.out.Shared, schemas.Entry{Table: records.Catalogs, Key: t.Name, Value: catalog})
	}
	if job := schemas.JobOf(t.Name); job != t.Name && (header == nil) != (t.storedHeader == nil) {
		listed := schemas.Entry{Table: records.QuestionsOf(job), Key: t.Name}
		if header != nil {
			listed.Value = records.Question
		}
		t.out.Entries = append(t.out.Entries, listed)
	}
	t.storedHeader, t.storedCatalog = header, catalog
}

func (t *turn) announceUpdate() {
	update := t.update
	if update.Labels == 0 && update.Workers == 0 && update.Movement == 0 {
		return
	}
	update.Project, update.Shard, update.Minibatch = t.Name, t.shard.Number, t.number
	update.Temperature, update.ClassPrior = t.now.Temperature(), t.now.Prior()
	update.Movement /= float64(max(update.Tasks, 1))
	t.out.Updates = append(t.out.Updates, update)
}
