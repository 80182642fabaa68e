package stream

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// A task is revisited, with no event of its own, only by a pass: one cursor that goes through all
// of a part's tasks, a few in each step. A pass starts for one of two reasons.
//
//   - A review holds the tasks to new orders or settings. It starts in the project's next turn from the agenda.
//   - A sweep brings them up to date with what has been learned, when model.Schedule says so.
//
// Both do the same to a task.
type pass struct {
	running, review bool
	// restart undoes what was learned while copies were taken for independent workers.
	restart bool
	// It goes through memory from next to end. If tasks are evicted, it goes through the archive from cursor.
	next, end int
	inArchive bool
	cursor    string
}

// reviewBoost is how much faster a review goes under traffic, since someone is waiting for it.
const reviewBoost = 8

// planPass starts a pass if one is due, and adds its next visits.
func (t *turn) planPass() error {
	p := &t.work.pass
	t.noteReasons()
	if t.header.Totals.Records == 0 {
		*p, t.work.review, t.work.search, t.header.Sweeping = pass{}, false, false, false
	}
	t.starved = t.background && t.budget.visits <= 0
	if !t.background || t.starved || t.header.Totals.Records == 0 {
		return nil
	}
	if t.header.ShortlistStale {
		if err := t.fillCache(); err != nil {
			return err
		}
	}
	if t.behind && !t.work.reviewing() {
		return nil // the waiting input would make a sweep out of date
	}
	if !p.running || (t.work.review && !p.review) {
		if err := t.startPass(); err != nil {
			return err
		}
	}
	if !p.running {
		return nil
	}
	boost := 1
	if p.review && !t.idle() {
		boost = reviewBoost
	}
	advance := t.advanceInMemory
	if p.inArchive {
		advance = t.advanceInArchive
	}
	used, err := advance(t.budget.visits * boost)
	t.budget.visits -= used/boost + 1
	t.passEnded = !p.running
	if t.passEnded {
		t.work.roundsToWait = 2 // the one under way, and a whole one after it
	}
	return err
}

// noteReasons finds the reasons for a review that no event of this step has given.
func (t *turn) noteReasons() {
	h, w := &t.header, t.work
	rules := t.now.Rules()
	interrupted := h.Reviewing && !w.pass.running
	w.review = w.review || interrupted || (h.Rules != 0 && h.Rules != rules)
	h.Rules = rules
	for class, sum := range h.Totals.Classes {
		if sum.Inferred > 0 && !w.pass.running && t.view.Index(answers.Class(class)) == model.None {
			w.review = true // some result names a class that has left the model
		}
	}
}

// sweepDue also holds for a sweep that a restart cut short.
func (t *turn) sweepDue() bool {
	return t.header.Totals.Records > 0 && (t.header.Sweeping || t.header.Due(t.state(), &t.now.Totals))
}

func (t *turn) state() model.State {
	state := t.now.State
	if !t.now.Searched {
		state.Copies = t.header.Last.Copies
	}
	return state
}

func (t *turn) startPass() error {
	w := t.work
	unfolded := w.roundsToWait > 0 || (t.idle() && t.header.Journal > 0)
	if unfolded && !w.review {
		return nil // a sweep or a search must go by the workers' sums as the last sweep left them
	}
	// Copies are told from experts by what sweeps have learned, so the search waits until they
	// end, or under traffic until they move little.
	if w.search && !unfolded && (!t.sweepDue() || (!t.idle() && t.header.Steady(t.state(), &t.now.Totals))) {
		w.search = false
		t.project.FindCopies()
		t.look(false)
	}
	if !w.review && !t.sweepDue() {
		return nil
	}
	if _, err := t.project.Load(); err != nil {
		return err
	}
	if err := t.fillCache(); err != nil {
		return err
	}
	t.look(t.idle())
	w.pass = pass{running: true, review: w.review, restart: t.header.Begin(t.state()), inArchive: !t.allResident()}
	w.pass.next, w.pass.end = t.tasks.Bounds()
	w.review, w.search = false, true
	return nil
}

func (t *turn) advanceInMemory(budget int) (used int, err error) {
	p := &t.work.pass
	for ; p.next < p.end && used < budget; p.next++ {
		key, record := t.tasks.At(p.next)
		if key != "" {
			t.revisit(wire.Borrow(t.out.Keep(append(t.out.Bytes, key...))))
		}
		used += 1 + len(record)/(2*taskBytes)
	}
	p.running = p.next < p.end
	return used, nil
}

func (t *turn) advanceInArchive(budget int) (used int, err error) {
	p := &t.work.pass
	page, next, err := t.shard.Archive.Scan(t.tables.Tasks, p.cursor, budget)
	if err != nil {
		return 0, err
	}
	for _, entry := range page {
		if err := t.keep(entry.Key, entry.Value); err != nil {
			return 0, records.EntryError(entry.Table, entry.Key, err)
		}
		t.revisit(entry.Key)
	}
	p.cursor, p.running = next, next != ""
	return len(page), nil
}

// revisit plans a visit to the record with that key.
func (t *turn) revisit(key string) {
	task, worker := records.SplitTaskKey(key)
	v := t.visitTo(task)
	v.revisit, v.restart = true, t.work.pass.restart
	if worker != "" {
		v.overflow = append(v.overflow, t.Roster.Number(worker))
	}
}
