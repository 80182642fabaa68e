package model

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/schemas"
)

// Million is 1 in the fixed point of results, which is as fine as they are printed.
const Million = 1_000_000

// Millionths rounds a probability.
func Millionths(p float64) int32 { return int32(p*Million + 0.5) }

// Status numbers one of Statuses.
type Status uint8

// The statuses. A task with no votes and no gold has no result.
const (
	NoResult Status = iota
	Open
	Settled
	Escalate
)

// Statuses names each Status.
var Statuses = [...]schemas.Status{
	Open: schemas.StatusOpen, Settled: schemas.StatusSettled, Escalate: schemas.StatusEscalate,
}

// Result is what is published for a task, in millionths.
type Result struct {
	Version uint64
	Labels  int
	// Probabilities run from the likeliest down. The first Chosen make the label.
	Probabilities []Share
	Chosen        int
	// Payload is a label that is not classes.
	Payload                []byte
	Confidence, Difficulty int32
	// Target is the confidence that the stopping rule asked for when it set the status.
	Target                int32
	Status                Status
	Multi, Gold, Disputed bool
}

// Reset empties the result and keeps its memory.
func (r *Result) Reset() { *r = Result{Probabilities: r.Probabilities[:0], Payload: r.Payload[:0]} }

// Set copies another result.
func (r *Result) Set(other *Result) {
	probabilities, payload := r.Probabilities[:0], r.Payload[:0]
	probabilities = append(probabilities, other.Probabilities...)
	payload = append(payload, other.Payload...)
	*r = *other
	r.Probabilities, r.Payload = probabilities, payload
}

// Publish fills in a record for the results topic, which names its project and task already. Its
// probabilities are appended to room.
func (r *Result) Publish(to *schemas.TaskResult, kind Kind, catalog *answers.Catalog, room *schemas.Probabilities) {
	to.Version, to.Deleted = r.Version, r.Status == NoResult
	if to.Deleted {
		return
	}
	to.Confidence, to.Difficulty = float64(r.Confidence)/Million, float64(r.Difficulty)/Million
	to.Labels, to.Status = r.Labels, Statuses[r.Status]
	to.Multi, to.Gold, to.GoldDisputed = r.Multi, r.Gold, r.Disputed
	kind.Publish(to, r, catalog, room)
}

func (r *Result) sameLabel(other *Result) bool {
	return r.Chosen == other.Chosen && bytes.Equal(r.Payload, other.Payload) &&
		!slices.ContainsFunc(r.Probabilities[:r.Chosen], func(s Share) bool {
			return AmountOf(other.Probabilities[:other.Chosen], s.Class) == 0
		})
}

// DefaultStoppingRule applies where a project's settings say nothing.
var DefaultStoppingRule = schemas.StoppingRule{TargetConfidence: 0.9, MinLabels: 2, MaxLabels: 10}

// completeRule fills a rule's gaps from another, whose limits give way to the rule's own.
func completeRule(rule, fallback schemas.StoppingRule) schemas.StoppingRule {
	rule.TargetConfidence = cmp.Or(rule.TargetConfidence, fallback.TargetConfidence)
	rule.MaxLabels = cmp.Or(rule.MaxLabels, max(fallback.MaxLabels, rule.MinLabels))
	rule.MinLabels = cmp.Or(rule.MinLabels, min(fallback.MinLabels, rule.MaxLabels))
	return rule
}

// Decide applies a stopping rule.
func Decide(rule schemas.StoppingRule, gold bool, labels int, confident bool) Status {
	switch {
	case gold || (labels >= rule.MinLabels && confident):
		return Settled
	case labels >= rule.MaxLabels:
		return Escalate
	default:
		return Open
	}
}

// decide sets the status, given the result before.
func (r *Result) decide(rule schemas.StoppingRule, before *Result) {
	target := rule.TargetConfidence
	r.Target = Millionths(target)
	if before.Status == Settled && !before.Gold && before.Target == r.Target && before.sameLabel(r) {
		target = reopeningConfidence(target, r.Labels)
	}
	r.Status = Decide(rule, r.Gold, r.Labels, r.Confidence >= Millionths(target))
}

// reopeningConfidence is where a settled task opens again: when the odds on its label fall to a
// third of the target's, so that one dissenter does not undo it. With under three labels they
// fall because the workers proved worse than thought, and the margin only stops flicker.
func reopeningConfidence(target float64, labels int) float64 {
	fall := 3.0
	if labels < 3 {
		fall = 1.1
	}
	return target / (target + fall*(1-target))
}
