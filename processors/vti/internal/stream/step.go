package stream

import (
	"maps"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// step is one minibatch in progress.
type step struct {
	shard  *Shard
	room   *room
	number uint64
	events []schemas.Label
	out    *processors.Effects
	budget budget
	// behind is true if more input is waiting.
	behind bool
	// surveyed is true once every project has been checked for news that a restart lost.
	surveyed bool
	// unfinished is the work that goes on first in the next step.
	unfinished []*work
}

// turn is one project's share of a step.
type turn struct {
	*step
	*part
	work *work
	// orders and answers are the project's events, as indexes into the minibatch.
	orders, answers []int32
	// background is true if the project was taken from the agenda, and starved if those before it
	// had then spent the budget.
	background, starved bool

	project *learner.Project
	now     learner.Moment
	view    model.View
	// visits are the tasks to revise, each once. wasResident is true if memory had every task at the start.
	visits      []visit
	wasResident bool
	// wasListed is true if the part was large enough for a shortlist at the start.
	wasListed bool
	// wanted are the classes that this turn has announced.
	wanted map[answers.Class]bool
	// fold is what the journal gives up now, and judged lists the workers to judge now.
	fold      fold
	judged    []string
	passEnded bool
	// forced is true if the header must be written whatever it holds.
	forced bool
	update schemas.ModelUpdate
}

// room is working memory, which a step has to itself. It goes with the effects, which shards
// share, so that there are no more rooms than steps at once. A step that fails keeps none.
type room struct {
	arrivals arrivals
	// events serves the first turn that has any, and visits all turns.
	events []int32
	visits []visit
	// visitOf finds the present turn's visit to a task, and mostVisits is how large it has been.
	visitOf    map[string]int32
	mostVisits int
	// changes are the present turn's to the workers' sums.
	changes   sums.Workers
	inference model.Inference
	task      revision
	overflow  revision
	result    model.Result
	sum       sums.Worker
	coming    []uint32
}

func takeRoom(out *processors.Effects) *room {
	r, left := out.Room.(*room)
	out.Room = nil
	if !left {
		return &room{}
	}
	return r
}

// leave lets go of the minibatch and the projects, and keeps the memory for another step.
func (r *room) leave(out *processors.Effects) {
	r.inference.View = nil
	r.task.key, r.task.record, r.overflow.record = "", nil, nil
	clear(r.visits)
	out.Room = r
}

// turnsAtOnce bounds how many projects a step holds in memory beyond the shard's share.
const turnsAtOnce = 1024

// Step is processors.Processor's.
func (s *Shard) Step(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
	s.confirm()
	if s.fault != nil {
		return s.fault
	}
	st := &step{shard: s, room: takeRoom(out), number: batch.Number, events: batch.Events, behind: batch.Behind, out: out}
	shared, rejected := len(out.Shared), len(out.Rejected)
	if batch.Republish {
		st.republish()
	}
	turns, err := st.plan()
	for len(turns) > 0 && err == nil {
		count := min(len(turns), turnsAtOnce)
		err = st.run(turns[:count])
		clear(turns[:count])
		turns = turns[count:]
		s.evict()
	}
	if err != nil {
		return err
	}
	s.agenda.pushFront(st.unfinished)
	st.storeOrders()
	slices.SortFunc(out.Rejected[rejected:], func(a, b processors.Rejection) int { return a.Event - b.Event })
	s.unconfirmed = Clone(out.Shared[shared:])
	st.room.leave(out)
	return nil
}

// run takes some projects through the step together, so that they share their reads of the archive.
func (st *step) run(turns []*turn) error {
	// 1. Find each project's stored part, and its parameters.
	turns, err := st.begin(turns)
	if err != nil {
		return err
	}
	// 2. Turn its events into visits to tasks, and add the visits of a background pass.
	for _, t := range turns {
		if err := t.planVisits(); err != nil {
			return err
		}
	}
	if err := st.readTasks(turns); err != nil {
		return err
	}
	// 3. Revise each task: decide which answers count, infer it, and publish it if it has moved.
	//    What that changes in the workers' sums goes to the journal.
	for _, t := range turns {
		if err := t.reviseAll(); err != nil {
			return err
		}
		t.writeJournal()
	}
	// 4. Fold what is due of the journals into the workers' sums, and judge the workers whose sums have changed.
	if err := st.foldAndJudge(turns); err != nil {
		return err
	}
	// 5. Store what is known of each project as a whole.
	for _, t := range turns {
		t.finish()
	}
	return nil
}

func (st *step) idle() bool { return len(st.events) == 0 }

func (t *turn) hasEvents() bool { return len(t.orders)+len(t.answers) > 0 }

// begin leaves out the projects that have nothing to do with this shard.
func (st *step) begin(turns []*turn) ([]*turn, error) {
	s := st.shard
	if err := s.loadParts(turns); err != nil {
		return nil, err
	}
	var kept []*turn
	var names []string
	for _, t := range turns {
		if t.storedHeader == nil && !t.hasEvents() && !t.work.check && !t.work.judging.owed() {
			delete(s.parts, t.Name)
			s.agenda.done(t.work)
			continue
		}
		s.clock++
		t.lastTurn = s.clock
		t.wasListed = t.header.Totals.Records > records.SmallPart
		if t.header.RepublishBelow < s.republishBelow { // before bind raises it for the tasks alone
			t.header.RepublishBelow, t.work.review, t.work.judging.all = s.republishBelow, true, true
		}
		kept, names = append(kept, t), append(names, t.Name)
	}
	projects, err := s.Learner.Projects(names)
	for i, project := range projects {
		kept[i].project = project
		kept[i].look(false)
	}
	st.room.arrivals.reset()
	clear(st.room.visits)
	st.room.visits = st.room.visits[:0]
	return kept, err
}

// look takes the project's parameters as they are now.
func (t *turn) look(exact bool) {
	t.now = t.project.Now(exact)
	// While the journal goes round the crowd, it has the voters taken afresh a group at a time.
	changed := t.votersAt.Changes != t.now.Version.Changes && t.header.Journal == 0
	if t.votersOf != t.project || t.votersAt.Epoch != t.now.Version.Epoch || changed {
		clear(t.voters)
		t.votersOf, t.votersAt = t.project, t.now.Version
	}
	t.bind()
}

func (t *turn) bind() {
	for _, renamed := range t.view.Bind(t.now.Snapshot, &t.Catalog) {
		if t.header.Totals.Class(uint32(renamed)).Inferred > 0 {
			// Results of this very step may have the former name too.
			t.header.RepublishBelow, t.work.review = int64(t.number)+1, true
		}
	}
}

// republish makes every result of the shard that is older than this step out of date.
func (st *step) republish() {
	st.shard.republishBelow = int64(st.number)
	st.shard.Learner.Survey()
	st.store(records.Republish, records.RepublishKey, wire.AppendInt(st.out.Bytes, st.number))
}

func (st *step) storeOrders() {
	orders := &st.shard.orders
	for _, hash := range slices.Sorted(maps.Keys(orders.Changed)) {
		st.store(records.Orders, records.OrderKey(hash), records.AppendRegister(st.out.Bytes, orders.Registers[hash]))
	}
	orders.Changed = nil
}

// store puts out a private entry, whose value has been appended to the effects' Bytes.
func (st *step) store(table, key string, grown []byte) {
	st.out.Entries = append(st.out.Entries, st.entry(table, key, grown))
}

// share is store for an entry that every process follows.
func (st *step) share(table, key string, grown []byte) {
	st.out.Shared = append(st.out.Shared, st.entry(table, key, grown))
}

// entry deletes its key if nothing was appended.
func (st *step) entry(table, key string, grown []byte) schemas.Entry {
	entry := schemas.Entry{Table: table, Key: key}
	if len(grown) > len(st.out.Bytes) {
		entry.Value = st.out.Keep(grown)
	}
	return entry
}
