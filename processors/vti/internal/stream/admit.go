package stream

import (
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// visit is a task to revise.
type visit struct {
	task string
	// first and last link the task's arrivals. They count from 1, so that 0 is none.
	first, last int32
	// revisit asks for inference even if no answer changes, and restart is model.Solver's.
	revisit, restart bool
	// retracted is true if a retraction by id names the task.
	retracted bool
	// overflow lists the workers in the task's overflow whose answers are to be revisited.
	overflow []uint32
}

// arrivals are a minibatch's answers, each linked to the next of its task.
type arrivals struct {
	answers.Sheet
	next []int32
}

func (a *arrivals) reset() {
	a.Reset()
	a.next = a.next[:0]
}

// link gives the last answer to a visit.
func (a *arrivals) link(v *visit) {
	a.next = append(a.next, 0)
	added := int32(len(a.next))
	if v.first == 0 {
		v.first = added
	} else {
		a.next[v.last-1] = added
	}
	v.last = added
}

// visitTo returns the turn's one visit to a task, until the next call. The name must last for the step.
func (t *turn) visitTo(task string) *visit {
	at, planned := t.room.visitOf[task]
	if !planned {
		at = int32(len(t.room.visits))
		t.room.visitOf[task] = at
		t.room.visits = append(t.room.visits, visit{task: task})
	}
	return &t.room.visits[at]
}

// planVisits lists the tasks that have events, and those that a pass has reached.
func (t *turn) planVisits() error {
	// Clearing a map costs as much as its largest size so far.
	if room := t.room; room.visitOf == nil || room.mostVisits > 16*len(t.answers)+8 {
		room.visitOf, room.mostVisits = map[string]int32{}, 0
	}
	first := len(t.room.visits)
	defer func() {
		t.visits = t.room.visits[first:]
		t.room.mostVisits = max(t.room.mostVisits, len(t.visits))
		clear(t.room.visitOf)
	}()
	if t.hasEvents() {
		if err := t.fillCache(); err != nil {
			return err
		}
		if err := t.admit(); err != nil {
			return err
		}
	}
	err := t.planPass()
	t.wasResident = t.allResident()
	return err
}

// admit takes the orders first, so that the answers beside them are already held to them.
func (t *turn) admit() error {
	t.Catalog.Changed = false
	for _, index := range t.orders {
		t.order(&t.events[index], int(index))
	}
	if t.Catalog.Changed {
		if err := t.announce(); err != nil {
			return err
		}
	}
	t.Census = t.now.Census
	t.Census.Labels, t.Census.Elsewhere = t.now.Labels, t.now.Knows
	t.Census.Shrinking = t.now.Reviewing || t.work.review
	for _, index := range t.answers {
		if err := t.answer(&t.events[index]); err != nil {
			t.out.Rejected = append(t.out.Rejected, processors.Rejection{Event: int(index), Reason: err})
		}
	}
	t.bind()
	return nil
}

// answer returns the reason for a rejection.
func (t *turn) answer(event *schemas.Label) (rejection error) {
	kept, rejection := t.Read(event, t.now.Kind.Payload, &t.room.arrivals.Sheet)
	if kept {
		t.room.arrivals.link(t.visitTo(event.Task))
		t.update.Labels++
	}
	return rejection
}

func (t *turn) order(event *schemas.Label, index int) {
	if event.Kind == schemas.KindRetract {
		t.shard.orders.Retract(event) // only now, after any deletion before it
		switch {
		case t.header.Totals.Identified == 0 || !t.IsNews(event):
		case event.Task == "":
			t.work.review = true
		default:
			t.visitTo(event.Task).retracted = true
		}
		return
	}
	news := t.Order(event)
	// A dated repeat has the stamp of the first, which an earlier format may never have reported.
	if event.Kind == schemas.KindErase && (news || event.Dated()) {
		t.out.Erased = append(t.out.Erased, index)
	}
	if !news {
		return
	}
	t.update.Labels++
	t.work.review = true
	switch {
	case event.Kind == schemas.KindDelete:
		t.work.judging.all = true // their bans have gone
	case event.Worker != "" && schemas.PartitionOf(event.Worker, t.shard.Shards) == t.shard.Number:
		t.work.judging.add(event.Worker)
	}
}

// announce tells the learner of the part's settings and wanted classes before they are committed.
func (t *turn) announce() error {
	addUses := func(uses int64) {
		for class := range t.wanted {
			t.header.Totals.Class(uint32(class)).Uses += uses
		}
	}
	addUses(1)
	header := t.header.AppendTo(nil)
	addUses(-1)
	t.forced = true
	err := t.project.Announce(t.shard.Number, header, records.AppendCatalog(nil, &t.Catalog))
	t.look(false)
	return err
}

// want brings into the model any class that a task's votes name. It takes those of the whole
// minibatch along, so that new classes cost one announcement.
func (t *turn) want(sheet *answers.Sheet) error {
	known := len(t.wanted)
	for i := range sheet.Answers {
		if a := &sheet.Answers[i]; a.Standing == answers.Counted {
			t.wantAll(sheet.Named(a))
		}
	}
	if len(t.wanted) == known {
		return nil
	}
	for i := 0; i < len(t.visits) && known == 0; i++ {
		for at := t.visits[i].first; at != 0; at = t.room.arrivals.next[at-1] {
			t.wantAll(t.room.arrivals.Named(&t.room.arrivals.Answers[at-1]))
		}
	}
	err := t.announce()
	t.room.inference.Use(&t.view)
	return err
}

func (t *turn) wantAll(classes []answers.Class) {
	for _, class := range classes {
		if t.view.Index(class) < 0 && t.Accepts(class) {
			if t.wanted == nil {
				t.wanted = map[answers.Class]bool{}
			}
			t.wanted[class] = true
		}
	}
}
