package vti

import (
	"bytes"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/processors/vti/internal/slab"
	"github.com/crowdstream/crowdstream/processors/vti/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// editor revises one task at a time: it takes back what the task added to the sums, changes
// the task, and adds it again. It keeps its memory from task to task.
type editor struct {
	step *step
	part *part
	// name points into the part's tasks, and lasts until the task is stored.
	name string
	hash uint64
	task ledger.Task
	// whole is false if some pages of a large task are not loaded. pages lists those that are.
	whole bool
	pages []uint32
	// edits counts the answers whose standing has changed.
	edits int
	// inferred is true if fit is about this task, and adopted if the task has taken its outcome.
	inferred, adopted bool

	tally   ledger.Tally
	fit     model.Fit
	choices []int
	// belief and result are the outcome of fit, before the task adopts them.
	belief ledger.Belief
	report model.Report
	result ledger.Result
	sum    workerSum
	buf    []byte
	// warmth keeps what slab.Warm returns.
	warmth byte
	coming []*workerPart
}

// warmRun is how many tasks are warmed at a time.
const warmRun = 32

// warm reads what the visits will touch. Each loop's reads do not wait for one another.
func (e *editor) warm(s *step, visits []visit) {
	e.coming = e.coming[:0]
	for i := range visits {
		v := &visits[i]
		e.warmth += v.part.tasks.Warm(v.position)
		for at := v.first; at != 0 && len(e.coming) < 8*warmRun; at = s.arrivals[at-1].next {
			if share := v.part.workerAt(s.arrivals[at-1].Worker); share != nil {
				e.coming = append(e.coming, share)
			}
		}
	}
	for _, share := range e.coming {
		e.warmth += byte(share.slot) + share.sums.Warm()
	}
	for _, share := range e.coming {
		e.warmth += share.worker.parameters.Warm()
	}
}

// load decodes a task, with the pages that the visit needs.
func (e *editor) load(v *visit) error {
	t := v.part
	var record []byte
	e.part, e.edits, e.inferred, e.whole, e.pages = t, 0, false, true, e.pages[:0]
	if e.tally.Totals = &t.totals; e.tally.Worker == nil {
		e.tally.Worker = func(slot uint32) *ledger.WorkerSums { return e.part.changeWorker(e.part.workers[slot]) }
	}
	e.name, record = t.tasks.Get(v.position)
	e.hash, e.adopted, e.fit.Restart = ledger.Hash(e.name), false, v.restart
	err := e.task.Decode(record, len(t.classes))
	if err == nil && len(e.task.Pages) > 0 {
		err = e.loadPages(v)
	}
	for i := range e.task.Answers {
		if slot := e.task.Answers[i].Worker; slot != ledger.GoldSlot && t.workerAt(slot) == nil {
			err = ledger.ErrCorrupt
		}
	}
	return entryError(t.project.tasksTable, e.name, err)
}

func (e *editor) revise(s *step, v *visit) error {
	e.step = s
	if err := e.load(v); err != nil {
		return err
	}
	changed := v.first != 0 || e.outdated()
	if changed {
		e.edit(v)
	}
	if e.whole && !e.inferred && !s.readsFile() && (v.thorough || v.first == 0) {
		e.refit(v.partial)
	}
	if !s.readsFile() {
		changed = e.publish() || changed
		e.part.tasks.Marks(v.position).Ranks = ranksOf(&e.task.Result)
	}
	if changed || e.adopted || e.task.Empty() {
		e.store(v.position)
	}
	return nil
}

// edit applies the visit's arrivals, and any orders that the task has not met yet.
func (e *editor) edit(v *visit) {
	t, part := &e.task, e.part
	hadGold := t.Gold() != nil
	e.count(-1)
	e.receive(v)
	e.restand()
	part.activity.Events += int64(e.edits)
	t.Unfitted += e.edits
	if e.whole {
		t.Multi = slices.ContainsFunc(t.Answers, func(a ledger.Answer) bool { return a.Standing == ledger.Counted && a.Form == ledger.List })
	}
	switch {
	case e.edits == 0:
	case e.step.readsFile():
		e.postpone(v.position)
	case e.whole:
		e.infer()
		part.changes.recomputed++
		// A new vote moves its own task, which says nothing about the others. Gold and orders do.
		e.adopt(e.shift(), v.first == 0 || hadGold || e.fit.HasGold)
	}
	e.paginate()
	e.count(1)
	if !e.step.readsFile() {
		e.grade()
	}
}

// refit infers the task again, and adopts the outcome if it has moved enough to be worth storing.
func (e *editor) refit(partial bool) {
	e.infer()
	e.part.changes.recomputed++
	shift := e.shift()
	if shift <= beliefTolerance || (partial && shift <= partialTolerance) {
		return
	}
	e.task.CountVotes(&e.tally.Votes)
	e.tally.AddBelief(&e.task, -1)
	e.adopt(shift, !partial)
	e.tally.AddBelief(&e.task, 1)
	e.grade()
}

// count adds the task to the sums, or with a sign of -1 takes it back.
func (e *editor) count(sign int64) {
	e.part.changes.totals = true
	e.tally.AddAnswers(&e.task, sign)
	e.tally.AddBelief(&e.task, sign)
}

// grade compares each answer with the task's likeliest label.
func (e *editor) grade() {
	t := &e.task
	witnesses := e.tally.Votes.Answers
	if t.Gold() != nil {
		witnesses++
	}
	for i := t.FirstOf(ledger.GoldSlot + 1); i < len(t.Answers); i++ {
		switch a := &t.Answers[i]; {
		case a.Standing == ledger.Void || witnesses == 0 || (witnesses == 1 && a.Votes()):
			e.setGrade(a, ledger.Unchecked)
		case t.Believes(t.Named(a)):
			e.setGrade(a, ledger.Right)
		default:
			e.setGrade(a, ledger.Wrong)
		}
	}
}

func (e *editor) setGrade(a *ledger.Answer, grade ledger.Grade) {
	if a.Grade != grade {
		e.part.changeWorker(e.part.workers[a.Worker]).Timeline.Regrade(a.Stamp, a.Grade, grade)
		a.Grade = grade
	}
}

func (e *editor) store(position int) {
	e.storePages()
	if e.buf = e.buf[:0]; !e.task.Empty() {
		e.buf = e.task.AppendTo(e.buf)
	}
	e.put(&e.part.tasks, position, e.part.project.tasksTable)
}

// put writes buf to a record and, unless it is as it was, to the step's entries. No bytes delete it.
func (e *editor) put(records *slab.Slab, position int, table string) {
	if d := e.part.deferred; d != nil {
		d.bytes = append(d.bytes, e.buf...)
		d.records = append(d.records, deferredRecord{position, len(d.bytes), records == &e.part.pages})
		return
	}
	if key, before := records.Get(position); !e.step.readsFile() && !bytes.Equal(before, e.buf) {
		out := e.step.out
		key = keepText(out, append(out.Bytes, key...))
		out.Entries = append(out.Entries, schemas.Entry{Table: table, Key: key, Value: keepValue(out, e.buf)})
	}
	if len(e.buf) == 0 {
		records.Delete(position)
	} else {
		records.Set(position, e.buf)
	}
}
