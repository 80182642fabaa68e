// Package classes is VTI for answers that are a class, or a list of classes.
//
// kind.go, tally.go, parameters.go and solver.go make it a model.Kind. The other files are the
// mathematics alone, with classes numbered from 0; docs/vti.md gives it in one place.
package classes

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Kind implements model.Kind.
type Kind struct{ Tuning }

// A belief's Shares are the posterior, without the classes that round to zero. For a multi-label
// task they are the probability of yes. These are its Flags.
const (
	multiFlag = 1 << iota
	// wideFlag says that there were too many classes for confusion matrices.
	wideFlag
)

// A belief's Terms are those of a Fit, in units: Shared and Pairs, and from beliefGoldLoss on a gold
// task's loss at each temperature.
const beliefGoldLoss = 2

// NewBelief returns a belief from its pieces.
func NewBelief(posterior []model.Share, multi, wide bool, shared, pairs int64, goldLoss []int64) model.Belief {
	return model.Belief{Shares: posterior, Flags: flagsOf(multi, wide), Terms: append([]int64{shared, pairs}, goldLoss...)}
}

func flagsOf(multi, wide bool) uint8 {
	return uint8(sums.Count(multi, multiFlag) | sums.Count(wide, wideFlag))
}

// isMulti reports whether any answer that counts is a list.
func isMulti(t *model.Task) bool {
	gold := t.Gold()
	return t.Votes.Lists > 0 || (gold != nil && gold.Form == answers.List)
}

func (Kind) Payload(*schemas.Label) ([]byte, error) { return nil, nil }

func (Kind) NewSolver() model.Solver { return &solver{} }

// Agrees also holds for a class that ties for the likeliest.
func (Kind) Agrees(t *model.Task, a *answers.Answer) bool {
	classes, posterior := t.Named(a), t.Belief.Shares
	if t.Belief.Flags&multiFlag == 0 {
		if len(classes) != 1 {
			return false
		}
		amount := model.AmountOf(posterior, classes[0])
		return !slices.ContainsFunc(posterior, func(s model.Share) bool { return s.Amount > amount })
	}
	likely := 0
	for _, share := range posterior {
		if share.Amount <= sums.Unit/2 {
			continue
		}
		if !slices.Contains(classes, share.Class) {
			return false
		}
		likely++
	}
	return likely == len(classes)
}

func (Kind) Label(sheet *answers.Sheet, a *answers.Answer, catalog *answers.Catalog) string {
	return catalog.Label(sheet.Named(a))
}

func (Kind) Publish(to *schemas.TaskResult, r *model.Result, catalog *answers.Catalog, room *schemas.Probabilities) {
	start := len(*room)
	for _, share := range r.Probabilities[:min(len(r.Probabilities), Likeliest)] {
		name := catalog.Classes[share.Class].Shown
		*room = append(*room, schemas.ClassProbability{Class: name, Probability: float64(share.Amount) / model.Million})
	}
	to.Probabilities = slices.Clip((*room)[start:])
	chosen := make([]answers.Class, 0, 8)
	for _, share := range r.Probabilities[:r.Chosen] {
		chosen = append(chosen, share.Class)
	}
	to.Label = catalog.Label(chosen)
}
