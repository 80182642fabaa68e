package vti

import (
	"cmp"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// A task whose label, count and status stand is published again only if it moves this far.
const (
	probabilityTolerance = 0.01 * ledger.Million
	difficultyTolerance  = 0.05 * ledger.Million
)

// DefaultStoppingRule applies where a project's settings say nothing.
var DefaultStoppingRule = schemas.StoppingRule{TargetConfidence: 0.9, MinLabels: 2, MaxLabels: 10}

// completeRule fills a rule's gaps from another, whose limits give way to the rule's own.
func completeRule(rule, fallback schemas.StoppingRule) schemas.StoppingRule {
	rule.TargetConfidence = cmp.Or(rule.TargetConfidence, fallback.TargetConfidence)
	rule.MaxLabels = cmp.Or(rule.MaxLabels, max(fallback.MaxLabels, rule.MinLabels))
	rule.MinLabels = cmp.Or(rule.MinLabels, min(fallback.MinLabels, rule.MaxLabels))
	return rule
}

// conclude leaves in result what there is to say about the task now.
func (e *editor) conclude() {
	t, j, result := e.part, e.part.project, &e.result
	if !e.inferred {
		// Only the count of a large task can have changed.
		*result = e.task.Result
		result.Probabilities = slices.Clone(result.Probabilities)
		if e.edits > 0 {
			result.Labels = e.tally.Votes.Answers
			e.decide()
		}
		return
	}
	*result = ledger.Result{Probabilities: result.Probabilities[:0]}
	if len(e.fit.Votes) == 0 && !e.fit.HasGold {
		return
	}
	e.fit.Report(&e.report, len(j.active))
	for _, likely := range e.report.Likeliest {
		share := ledger.Share{Class: t.shown(j.active[likely.Class]), Amount: max(1, ledger.Millionths(likely.Probability))}
		result.Probabilities = append(result.Probabilities, share)
	}
	result.Labels, result.Chosen = len(e.fit.Votes), e.report.Chosen
	result.Confidence, result.Difficulty = max(1, ledger.Millionths(e.report.Confidence)), e.task.Result.Difficulty
	result.Multi, result.Gold, result.Disputed = e.fit.Multi, e.fit.HasGold, e.report.Disputed
	e.decide()
	// Difficulty costs more than all the rest, and moves only when they do.
	if e.adopted || e.resultMoved() {
		result.Difficulty = ledger.Millionths(e.fit.Difficulty())
	}
}

// decide applies the stopping rule. A multi-label task has the rule of its likeliest class.
func (e *editor) decide() {
	result, before := &e.result, &e.task.Result
	rule := e.part.project.rule
	if result.Chosen > 0 {
		rule = e.part.classes[result.Probabilities[0].Class].rule
	}
	target := rule.TargetConfidence
	result.Target = ledger.Millionths(target)
	if before.Status == ledger.Settled && !before.Gold && before.Target == result.Target && sameLabel(before, result) {
		target = reopeningConfidence(target, result.Labels)
	}
	result.Status = statusUnder(rule, result.Gold, result.Labels, result.Confidence >= ledger.Millionths(target))
}

func statusUnder(rule schemas.StoppingRule, gold bool, labels int, confident bool) ledger.Status {
	switch {
	case gold || (labels >= rule.MinLabels && confident):
		return ledger.Settled
	case labels >= rule.MaxLabels:
		return ledger.Escalate
	default:
		return ledger.Open
	}
}

// Status applies a project's stopping rule to another method's result.
func (p *Processor) Status(result *schemas.TaskResult) schemas.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	rule := DefaultStoppingRule
	if j := p.projects[result.Project]; j != nil {
		if rule = j.rule; len(j.settings.PerClass) > 0 {
			if c := j.byKey[schemas.ClassKey(result.Label)]; c != nil {
				rule = c.rule
			}
		}
	}
	return ledger.Statuses[statusUnder(rule, result.Gold, result.Labels, result.Confidence >= rule.TargetConfidence)]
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

func sameLabel(a, b *ledger.Result) bool {
	return a.Chosen == b.Chosen && !slices.ContainsFunc(a.Probabilities[:a.Chosen], func(s ledger.Share) bool {
		return ledger.AmountOf(b.Probabilities[:b.Chosen], s.Class) == 0
	})
}

// publish puts out the task's result if it has changed, and reports whether the record has.
func (e *editor) publish() bool {
	e.conclude()
	t, out, before, now := e.part, e.step.out, &e.task.Result, &e.result
	if !e.resultMoved() {
		retargeted := before.Target != now.Target
		before.Target = now.Target
		return retargeted
	}
	t.totals.Results.Add(before, -1)
	t.totals.Results.Add(now, 1)
	t.changes.totals, t.published, now.Version = true, t.published+1, e.step.batch.Number
	name := keepText(out, append(out.Bytes, e.name...))
	if now.Status == ledger.NoResult {
		out.Tasks = append(out.Tasks, schemas.TaskResult{Project: t.project.name, Task: name, Version: now.Version, Deleted: true})
	} else {
		out.Tasks = append(out.Tasks, now.Publish(t.project.name, name, t.catalog.Spellings, &out.Probabilities))
	}
	*before, *now = *now, *before
	return true
}

func (e *editor) resultMoved() bool {
	t, before, now := e.part, &e.task.Result, &e.result
	switch {
	case before.Status == ledger.NoResult || now.Status == ledger.NoResult:
		return before.Status != now.Status
	case before.Status != now.Status || before.Labels != now.Labels || before.Version < t.progress.RepublishBelow,
		before.Multi != now.Multi || before.Gold != now.Gold || before.Disputed != now.Disputed,
		len(before.Probabilities) != len(now.Probabilities) || !sameLabel(before, now),
		distance(before.Confidence, now.Confidence) > probabilityTolerance,
		distance(before.Difficulty, now.Difficulty) > difficultyTolerance:
		return true
	}
	return e.inferred && slices.ContainsFunc(before.Probabilities, func(s ledger.Share) bool {
		amount, c := ledger.AmountOf(now.Probabilities, s.Class), t.classes[s.Class]
		return distance(amount, s.Amount) > probabilityTolerance || (amount == 0 && (c.index < 0 || t.shown(c) != s.Class))
	})
}
