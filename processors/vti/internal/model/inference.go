package model

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

const (
	// beliefTolerance is how far a task must move for its contribution to be replaced. Some
	// projects improve by many small moves, and would stall at 0.008.
	beliefTolerance = 0.002
	// A result whose label, count and status stand has moved only if it goes this far.
	probabilityTolerance = 0.01 * Million
	difficultyTolerance  = 0.05 * Million
)

// Inference infers one task at a time, for one goroutine.
type Inference struct {
	*View
	Solver
	// Shift is how far the last outcome was from its task's belief, from 0 to 1.
	Shift float64

	kind Kind
	// warmth keeps what Warm reads, or it would not be read.
	warmth int64
	voters []*Voter
}

// Use makes a view the one to infer with.
func (in *Inference) Use(view *View) {
	if in.kind != view.Kind {
		in.kind, in.Solver = view.Kind, view.Kind.NewSolver()
	}
	in.View = view
}

// WarmRun is how many tasks to warm at a time.
const WarmRun = 16

// Warm reads what the next few tasks will need of their workers. Inference mostly waits for
// memory, and in these short loops the waits overlap.
func (in *Inference) Warm(workers []uint32, changes *sums.Workers) {
	in.voters = in.voters[:0]
	for _, worker := range workers {
		if worker != answers.Gold {
			in.voters = append(in.voters, in.Voter(worker))
		}
	}
	in.warmth += in.Solver.Warm(in.voters) + changes.Warm(workers)
}

// Refit infers a task, and reports whether the outcome has moved enough to be worth adopting.
func (in *Inference) Refit(t *Task, restart bool) bool {
	in.Shift = in.Infer(in.View, t, restart)
	return in.Shift > beliefTolerance || in.namesFormerClass(t.Belief.Shares)
}

func (in *Inference) namesFormerClass(shares []Share) bool {
	return slices.ContainsFunc(shares, func(s Share) bool { return in.Index(s.Class) == None })
}

// Report fills in the result of the task just inferred, and reports whether it has moved from the
// task's own. Unless it has, or thorough is set, the difficulty is taken to be as it was.
func (in *Inference) Report(t *Task, result *Result, thorough bool) (moved bool) {
	before := &t.Result
	result.Reset()
	if !in.Conclude(result) {
		return before.Status != NoResult
	}
	result.Labels, result.Difficulty = int(t.Votes.Answers), before.Difficulty
	rule := in.Rule
	if result.Chosen > 0 {
		rule = in.Classes[in.Index(result.Probabilities[0].Class)].Rule
	}
	result.decide(rule, before)
	moved = in.moved(before, result)
	if moved || thorough {
		result.Difficulty = Millionths(in.Difficulty())
	}
	return moved || Distance(before.Difficulty, result.Difficulty) > difficultyTolerance
}

func (in *Inference) moved(before, now *Result) bool {
	switch {
	case before.Status != now.Status || before.Labels != now.Labels,
		before.Multi != now.Multi || before.Gold != now.Gold || before.Disputed != now.Disputed,
		len(before.Probabilities) != len(now.Probabilities) || !before.sameLabel(now),
		Distance(before.Confidence, now.Confidence) > probabilityTolerance:
		return true
	}
	return in.namesFormerClass(before.Probabilities) || slices.ContainsFunc(before.Probabilities, func(s Share) bool {
		return Distance(AmountOf(now.Probabilities, s.Class), s.Amount) > probabilityTolerance
	})
}

// Distance returns how far apart two amounts are.
func Distance[T int32 | int64](a, b T) T { return max(a-b, b-a) }
