package model

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// The bits of an answer's Grade. With none, there is neither gold nor another answer to compare it with.
const (
	checked = 1 << iota
	right
	onGold
)

// Grade compares each answer with the belief. parent is the task itself, or that whose overflow it is.
func Grade(kind Kind, t, parent *Task) {
	witnesses, grade := parent.Votes.Answers, uint8(checked)
	if parent.Gold() != nil {
		witnesses++
		grade |= onGold
	}
	for i := range t.Answers {
		switch a := &t.Answers[i]; {
		case !a.Evidence() || witnesses == 0 || (witnesses == 1 && a.Votes()):
			a.Grade = 0
		case kind.Agrees(t, a):
			a.Grade = grade | right
		default:
			a.Grade = grade
		}
	}
}

// Tally adds tasks to the sums, or with a sign of -1 takes them back. It is the one definition
// of what a task contributes.
type Tally struct {
	Kind    Kind
	Catalog *answers.Catalog
	Project *sums.Project
	Workers *sums.Workers
}

// Add adds all that a task contributes.
func (y *Tally) Add(t *Task) { y.add(t, 0, 1) }

// Replace takes back what a task contributed, and adds what it does now.
func (y *Tally) Replace(before, now *Task) {
	// Most of the answers are as they were, but for the belief.
	same := 0
	for same < min(len(before.Answers), len(now.Answers)) && recordedAlike(&before.Answers[same], &now.Answers[same]) {
		same++
	}
	y.add(before, same, -1)
	y.add(now, same, 1)
}

func recordedAlike(a, b *answers.Answer) bool {
	return a.Origin == b.Origin && a.Worker == b.Worker && a.Standing == b.Standing && a.Grade == b.Grade &&
		a.Form == b.Form && a.Class == b.Class
}

// add leaves the first few answers out of the workers' records.
func (y *Tally) add(t *Task, skipped int, sign int64) {
	if t.Empty() {
		return
	}
	y.AddCounts(t, sign)
	y.AddBelief(t, sign)
	y.addRecords(t, t.Answers[skipped:], sign)
	y.AddResult(&t.Result, sign)
}

// AddCounts adds to the project what inference leaves as it is.
func (y *Tally) AddCounts(t *Task, sign int64) {
	p := y.Project
	p.Records += sign
	for i := range t.Answers {
		a := &t.Answers[i]
		p.Identified += sums.Count(a.ID != 0, sign)
		for _, class := range t.Named(a) {
			p.Class(uint32(class)).Stored += sign
		}
	}
	if t.Overflowing {
		return
	}
	p.Voted += sums.Count(t.Votes.Answers > 0, sign)
	p.Labels += sign * t.Votes.Answers
	p.Lists += sign * t.Votes.Lists
	for _, votes := range t.Votes.Classes {
		p.Class(uint32(votes.Class)).Uses += sign * int64(votes.Amount)
	}
	if gold := t.Gold(); gold != nil {
		p.GoldVotes += sign * t.Votes.Answers
		for _, class := range t.Named(gold) {
			p.Class(uint32(class)).Uses += sign
		}
	}
}

// AddBelief adds what the parameters are learned from.
func (y *Tally) AddBelief(t *Task, sign int64) {
	y.addInferred(t.Belief.Shares, sign)
	if !t.Overflowing {
		y.Kind.AddTask(y.Project, t, y.Catalog, sign)
	}
	y.Kind.AddAnswers(y.Workers, t, y.Catalog, sign)
}

// AddRecords adds each answer, with its grade, to its worker's record.
func (y *Tally) AddRecords(t *Task) { y.addRecords(t, t.Answers, 1) }

func (y *Tally) addRecords(t *Task, some []answers.Answer, sign int64) {
	for i := range some {
		a := &some[i]
		if a.Worker == answers.Gold {
			continue
		}
		w := y.Workers.At(a.Worker)
		w.Stored += sign
		if a.Standing == answers.Void {
			continue
		}
		w.Answers += sign
		w.Votes += sums.Count(a.Standing == answers.Counted, sign)
		w.GoldAnswers += sums.Count(a.Grade&onGold != 0, sign)
		w.GoldCorrect += sums.Count(a.Grade&(onGold|right) == onGold|right, sign)
		w.Sketch.Count(t.Fingerprint(a, y.Catalog, 0), sign)
		if a.Grade&checked != 0 {
			w.Timeline.Count(a.Stamp, a.Grade&right != 0, sign)
		}
	}
}

// AddResult counts a result.
func (y *Tally) AddResult(result *Result, sign int64) {
	if result.Status == NoResult {
		return
	}
	p := y.Project
	p.Statuses[result.Status] += sign
	p.Gold += sums.Count(result.Gold, sign)
	p.Disputed += sums.Count(result.Disputed, sign)
	p.Confidence[min(result.Confidence/(Million/sums.Bins), sums.Bins-1)] += sign
	p.Difficulty[min(result.Difficulty/(Million/sums.Bins), sums.Bins-1)] += sign
	y.addInferred(result.Probabilities, sign)
}

func (y *Tally) addInferred(shares []Share, sign int64) {
	for _, share := range shares {
		y.Project.Class(uint32(share.Class)).Inferred += sign
	}
}
