package stream

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
)

// loadVoters takes the parameters of the visits' workers beforehand, if some may have to be read.
func (t *turn) loadVoters() error {
	allHeld, err := t.project.Load()
	t.look(false)
	if allHeld || err != nil {
		return err
	}
	workers, err := t.visitedWorkers()
	if err != nil {
		return err
	}
	t.voters = append(t.voters, make([]*model.Voter, t.Roster.Len()-len(t.voters))...)
	workers = slices.DeleteFunc(workers, func(worker uint32) bool { return worker == answers.Gold || t.voters[worker] != nil })
	names := make([]string, len(workers))
	for i, worker := range workers {
		names[i] = t.Roster.Name(worker)
	}
	voters, err := t.project.Voters(names, &t.now)
	for i, voter := range voters {
		t.voters[workers[i]] = voter
	}
	return err
}

// visitedWorkers lists those who have an answer in some visit, each once.
func (t *turn) visitedWorkers() (workers []uint32, err error) {
	stored, arrivals := &t.room.task, &t.room.arrivals
	for i := range t.visits {
		v := &t.visits[i]
		if err := t.open(stored, v.task); err != nil {
			return nil, err
		}
		for at := range stored.before.Answers {
			workers = append(workers, stored.before.Answers[at].Worker)
		}
		for at := v.first; at != 0; at = arrivals.next[at-1] {
			workers = append(workers, arrivals.Answers[at-1].Worker)
		}
		workers = append(workers, v.overflow...)
	}
	slices.Sort(workers)
	return slices.Compact(workers), nil
}

func (t *turn) voter(worker uint32) *model.Voter {
	for int(worker) >= len(t.voters) {
		t.voters = append(t.voters, nil)
	}
	if t.voters[worker] == nil {
		t.voters[worker] = t.project.Voter(t.Roster.Name(worker), &t.now)
	}
	return t.voters[worker]
}
