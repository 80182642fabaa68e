package model

import (
	"math"

	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// Activity measures what has happened to a project.
type Activity struct {
	// Edits counts the changes in which answers count.
	Edits int64
	// Moved is how far recomputed tasks have moved, in units, times their votes.
	Moved int64
}

// Add adds more activity.
func (a *Activity) Add(more Activity) {
	a.Edits += more.Edits
	a.Moved += more.Moved
}

// Subtract undoes Add.
func (a *Activity) Subtract(less Activity) { a.Add(Activity{-less.Edits, -less.Moved}) }

// Since returns how many answers' worth the sums have changed between two moments.
func (a Activity) Since(then Activity) float64 {
	return float64(Distance(a.Edits, then.Edits)) + sums.Real(Distance(a.Moved, then.Moved))
}

// State is what a Schedule goes by.
type State struct {
	Activity
	// Temperature is the project's, in units, and Copies counts the workers found to be copies.
	Temperature, Copies int64
}

// Schedule decides when a project's tasks are swept: inferred again with what has been learned since.
type Schedule struct {
	// Last is the state when the last sweep began, and Moved the movement that called for it.
	Last  State
	Moved int64
	// Sweeps counts those since the last edit.
	Sweeps int64
}

const (
	// A sweep is due when tasks are expected to move by sweepTolerance on average. An edit is
	// expected to move the others by editMovement in all, so growing by a tenth calls for one.
	sweepTolerance, editMovement = 0.001, 0.01
	// temperatureTolerance is the change of the global temperature that is worth a sweep.
	temperatureTolerance = 0.03
	// maxSweeps ends the sweeps that follow the last edit, even if something still moves.
	maxSweeps = 60
	// A project of up to fewTasks and fewLabels costs so little to sweep that every edit calls for it, and its
	// tolerance is smallFinesse times finer.
	fewTasks, fewLabels, smallFinesse = 256, 8192, 4
)

// Due reports whether a project with those totals needs a sweep.
func (s *Schedule) Due(now State, totals *sums.Project) bool {
	edits, moved := Distance(now.Edits, s.Last.Edits), sums.Real(Distance(now.Moved, s.Last.Moved))
	tolerance := sweepTolerance * float64(totals.Labels)
	warming := float64(Distance(now.Temperature, s.Last.Temperature))
	switch {
	case edits == 0 && s.Sweeps >= maxSweeps:
		return false
	case now.Copies != s.Last.Copies,
		s.Last.Temperature != 0 && warming > temperatureTolerance*float64(now.Temperature):
		return true
	case totals.Records <= fewTasks && totals.Labels <= fewLabels:
		return edits > 0 || smallFinesse*moved > tolerance
	default:
		return editMovement*float64(edits)+s.stillToMove(moved) > tolerance
	}
}

// stillToMove discounts the last sweep's movement if sweeps are converging quickly. At a rate r,
// those to come move r/(1−r) times as far. The rate is trusted only within bounds, and less at
// first, since the first sweep takes in the new answers and so makes the second look quick.
func (s *Schedule) stillToMove(moved float64) float64 {
	const slowest = 0.75
	fastest := 0.3
	if s.Sweeps > 2 {
		fastest = 0.1
	}
	rate := min(max(moved/sums.Real(s.Moved+1), fastest), slowest)
	return moved * rate / (1 - rate) * (1 - slowest) / slowest
}

// Steady reports whether sweeps have little left to move, whatever new answers bring.
func (s *Schedule) Steady(now State, totals *sums.Project) bool {
	const share = 0.02
	return math.Abs(sums.Real(now.Moved-s.Last.Moved)) < share*float64(totals.Labels)
}

// Begin notes the start of a sweep. It reports whether that must restart, as Solver.Infer has it.
func (s *Schedule) Begin(now State) (restart bool) {
	edits := Distance(now.Edits, s.Last.Edits)
	if edits > 0 {
		s.Sweeps = 0
	}
	s.Sweeps++
	s.Moved = Distance(now.Moved, s.Last.Moved) + sums.Fixed[int64](editMovement*float64(edits))
	restart = now.Copies > s.Last.Copies
	s.Last = now
	return restart
}
