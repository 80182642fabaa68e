package stream

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// reviseOverflow revises the records of some workers in a large task's overflow: those who have
// new answers, and those that a pass has reached. Each costs the same however large the task is.
func (t *turn) reviseOverflow(parent *revision, v *visit, arrivals []*answers.Answer) error {
	parent.record = bytes.Clone(parent.record)
	slices.SortStableFunc(arrivals, func(a, b *answers.Answer) int { return cmp.Compare(a.Worker, b.Worker) })
	workers := v.overflow
	for _, a := range arrivals {
		workers = append(workers, a.Worker)
	}
	slices.Sort(workers)
	workers = slices.Compact(workers)
	keys := make([]string, len(workers))
	for i, worker := range workers {
		keys[i] = records.OverflowKey(v.task, t.Roster.Name(worker))
	}
	if !t.wasResident && parent.now.Overflow.Records > 0 {
		if err := t.loadTasks(slices.Clone(keys)); err != nil {
			return err
		}
	}
	r, deletions := &t.room.overflow, parent.now.Deletions()
	for i, worker := range workers {
		if err := t.open(r, keys[i]); err != nil {
			return err
		}
		for ; len(arrivals) > 0 && arrivals[0].Worker == worker; arrivals = arrivals[1:] {
			r.now.Append(&t.room.arrivals.Sheet, arrivals[0])
			r.changed = true
		}
		if err := t.resolve(r, deletions); err != nil {
			return err
		}
		t.follow(r, parent)
		t.close(r)
	}
	parent.now.CountVotes()
	return nil
}

// follow gives a record in the overflow its task's belief, and the task the record's vote.
func (t *turn) follow(r, parent *revision) {
	// weightTolerance is how far, as a share, a vote's weight must move to be stored again.
	const weightTolerance = 0.1
	task, weight := &r.now, r.before.Overflow.Weight
	for i := range task.Answers {
		if a := &task.Answers[i]; a.Votes() {
			voter := t.voter(a.Worker)
			now := sums.Fixed[int64](t.now.Weight(voter.Parameters, a.Group != 0 || voter.Family != 0))
			if r.edits > 0 || float64(model.Distance(now, weight)) > weightTolerance*float64(max(now, weight)) {
				weight = now
			}
		}
	}
	task.SumUp(weight)
	task.Belief.Set(&model.Belief{Shares: parent.now.Belief.Shares, Flags: parent.now.Belief.Flags})
	model.Grade(t.now.Kind, task, &parent.now)
	r.changed = true

	parent.now.Overflow.Add(&r.before.Overflow, -1)
	parent.now.Overflow.Add(&task.Overflow, 1)
	parent.changed = true
}
