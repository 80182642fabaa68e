package stream

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// budget is how much background work a step may still do.
type budget struct {
	// visits counts tasks revisited, and verdicts workers judged.
	visits, verdicts int
	// fold is how many workers' sums each project earns the right to store.
	fold int
}

const (
	// A step with no events revisits up to idleBudget tasks, and judges as many workers.
	idleBudget = 4096
	// A step with events does busyBudget of each kind of work, and one more for every busyShare events.
	busyBudget, busyShare = 128, 128
	// Each project that is taken from the agenda must be worth about this many visits.
	visitsPerProject = 16
)

// plan gives a turn to each project that has events, and to the first few in the agenda.
func (st *step) plan() ([]*turn, error) {
	s := st.shard
	news, surveyed, err := s.Learner.TakeNews(s.Number)
	if err != nil {
		return nil, err
	}
	st.surveyed = surveyed
	for _, n := range news {
		s.agenda.hear(n)
	}
	size := idleBudget
	if !st.idle() {
		size = busyBudget + len(st.events)/busyShare
	}
	p := planner{step: st, byProject: map[string]*turn{}}
	for _, w := range s.agenda.pop(size / visitsPerProject) {
		p.turnOf(w.project).background = true
	}
	err = p.sortEvents()
	st.budget = budget{visits: size, verdicts: size, fold: (2*busyBudget + len(st.events)/busyShare) / max(len(p.turns), 1)}
	return p.turns, err
}

type planner struct {
	*step
	turns     []*turn
	byProject map[string]*turn
	// questions lists the projects of each job that a retraction has named.
	questions map[string][]string
}

func (p *planner) turnOf(project string) *turn {
	t := p.byProject[project]
	if t == nil {
		t = &turn{step: p.step, work: p.shard.agenda.workOn(project)}
		p.byProject[project] = t
		p.turns = append(p.turns, t)
	}
	return t
}

func (p *planner) sortEvents() error {
	var t *turn
	p.room.events = slices.Grow(p.room.events[:0], len(p.events))
	for i := range p.events {
		event := &p.events[i]
		if event.Kind == schemas.KindRetract && !answers.IsAnswer(event) {
			if err := p.retract(event, int32(i)); err != nil {
				return err
			}
			continue
		}
		if t == nil || t.work.project != event.Project {
			first := t == nil
			if t = p.turnOf(event.Project); first { // it often has them all
				t.answers = p.room.events
			}
		}
		t.take(int32(i))
	}
	return nil
}

func (t *turn) take(event int32) {
	if answers.IsAnswer(&t.events[event]) {
		t.answers = append(t.answers, event)
	} else {
		t.orders = append(t.orders, event)
	}
}

// retract gives a retraction by id to its project, and to that job's questions.
func (p *planner) retract(event *schemas.Label, index int32) error {
	reached, known := p.questions[event.Project]
	if !known {
		reached = []string{event.Project}
		err := records.ScanOnce(p.shard.Archive, records.QuestionsOf(event.Project), func(question string, _ []byte) error {
			reached = append(reached, question)
			return nil
		})
		if err != nil {
			return err
		}
		if p.questions == nil {
			p.questions = map[string][]string{}
		}
		p.questions[event.Project] = reached
	}
	for _, project := range reached {
		p.turnOf(project).take(index)
	}
	return nil
}
