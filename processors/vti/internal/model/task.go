package model

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Task is all that is known about a task.
type Task struct {
	answers.Sheet
	Belief Belief
	Result Result
	// Votes must be counted again after the standings or the overflow change.
	Votes Votes

	// A stream keeps only so many answers in a task, so that one more never costs more. Each
	// further worker's are a Task of their own, with Overflowing set, a copy of the belief and no
	// result. Its Overflow sums up that one worker, and the task's sums up them all.
	Overflowing bool
	Overflow    Overflow
}

// Share is an amount for a class: a posterior in units, a probability in millionths, or votes.
type Share struct {
	Class  answers.Class
	Amount int32
}

// AmountOf returns the class's amount, or zero.
func AmountOf(shares []Share, class answers.Class) int32 {
	var amount int32
	for _, share := range shares { // with no early exit, which the processor could not predict
		if share.Class == class {
			amount = share.Amount
		}
	}
	return amount
}

// Belief is the outcome of inference that the task adds to the sums. The kind of answer gives it meaning.
type Belief struct {
	Shares []Share
	Terms  []int64
	Flags  uint8
}

// Set copies another belief.
func (b *Belief) Set(other *Belief) {
	b.Shares = append(b.Shares[:0], other.Shares...)
	b.Terms = append(b.Terms[:0], other.Terms...)
	b.Flags = other.Flags
}

// Votes counts a task's votes, those in its overflow included.
type Votes struct {
	Answers, Lists int64
	// Classes counts the votes that name each class, in order of class.
	Classes []Share
}

// Overflow sums up answers that are kept apart from their task.
type Overflow struct {
	Records int64
	Votes
	// Weight is what the votes are worth, in units of a new worker's. Weights are by Classes.
	Weight  int64
	Weights []int64
}

// Add adds sign times another overflow.
func (o *Overflow) Add(other *Overflow, sign int64) {
	o.Records += sign * other.Records
	o.Answers += sign * other.Answers
	o.Lists += sign * other.Lists
	o.Weight += sign * other.Weight
	for i, votes := range other.Classes {
		at, added := o.add(votes.Class, int32(sign)*votes.Amount)
		if added {
			o.Weights = slices.Insert(o.Weights, at, 0)
		}
		o.Weights[at] += sign * other.Weights[i]
		if o.Classes[at].Amount == 0 {
			o.Classes = slices.Delete(o.Classes, at, at+1)
			o.Weights = slices.Delete(o.Weights, at, at+1)
		}
	}
}

// Reset empties the overflow and keeps its memory.
func (o *Overflow) Reset() {
	*o = Overflow{Votes: Votes{Classes: o.Classes[:0]}, Weights: o.Weights[:0]}
}

// add returns the class's index, and whether it is new.
func (v *Votes) add(class answers.Class, count int32) (at int, added bool) {
	if len(v.Classes) > 8 {
		at, _ = slices.BinarySearchFunc(v.Classes, class, func(s Share, c answers.Class) int { return cmp.Compare(s.Class, c) })
	}
	for at < len(v.Classes) && v.Classes[at].Class < class {
		at++
	}
	if at < len(v.Classes) && v.Classes[at].Class == class {
		v.Classes[at].Amount += count
		return at, false
	}
	v.Classes = append(v.Classes, Share{})
	for i := len(v.Classes) - 1; i > at; i-- {
		v.Classes[i] = v.Classes[i-1]
	}
	v.Classes[at] = Share{class, count}
	return at, true
}

// CountVotes brings Votes up to date.
func (t *Task) CountVotes() {
	votes := &t.Votes
	*votes = Votes{Classes: votes.Classes[:0]}
	if t.Overflow.Records > 0 && !t.Overflowing {
		votes.Answers, votes.Lists = t.Overflow.Answers, t.Overflow.Lists
		votes.Classes = append(votes.Classes, t.Overflow.Classes...)
	}
	// Counting the first few classes in an array spares most tasks a search for each vote.
	var counts [32]int32
	var counted uint32
	for i := range t.Answers {
		a := &t.Answers[i]
		if !a.Votes() {
			continue
		}
		votes.Answers++
		votes.Lists += sums.Count(a.Form == answers.List, 1)
		for _, class := range t.Named(a) {
			if int(class) < len(counts) {
				counts[class]++
				counted |= 1 << class
			} else {
				votes.add(class, 1)
			}
		}
	}
	inOrder := len(votes.Classes) == 0
	for ; counted != 0; counted &= counted - 1 {
		share := Share{answers.Class(bits.TrailingZeros32(counted)), counts[bits.TrailingZeros32(counted)%len(counts)]}
		if inOrder {
			votes.Classes = append(votes.Classes, share)
		} else {
			votes.add(share.Class, share.Amount)
		}
	}
}

// SumUp sets the Overflow of an overflowing task, whose vote, if it has one, has that weight.
func (t *Task) SumUp(weight int64) {
	t.Overflow.Reset()
	if t.Empty() {
		return
	}
	o := &t.Overflow
	o.Records, o.Answers, o.Lists, o.Weight = 1, t.Votes.Answers, t.Votes.Lists, t.Votes.Answers*weight
	o.Classes = append(o.Classes, t.Votes.Classes...)
	for range o.Classes {
		o.Weights = append(o.Weights, weight)
	}
}

// Empty reports whether there is nothing to store.
func (t *Task) Empty() bool {
	return len(t.Answers) == 0 && (t.Overflowing || t.Overflow.Records == 0)
}

// Reset empties the task and keeps its memory.
func (t *Task) Reset() {
	t.Sheet.Reset()
	t.Belief.Set(&Belief{})
	t.Result.Reset()
	t.Votes = Votes{Classes: t.Votes.Classes[:0]}
	t.Overflow.Reset()
	t.Overflowing = false
}

// Set copies another task.
func (t *Task) Set(other *Task) {
	t.Task = other.Task
	t.Answers = append(t.Answers[:0], other.Answers...)
	t.Choices = append(t.Choices[:0], other.Choices...)
	t.Payloads = append(t.Payloads[:0], other.Payloads...)
	t.Belief.Set(&other.Belief)
	t.Result.Set(&other.Result)
	t.Votes = Votes{other.Votes.Answers, other.Votes.Lists, append(t.Votes.Classes[:0], other.Votes.Classes...)}
	t.Overflowing = other.Overflowing
	t.Overflow.Reset()
	t.Overflow.Add(&other.Overflow, 1)
}

// EachCounted turns the answers that count back into events like the given one, while visit returns true.
func (t *Task) EachCounted(kind Kind, like schemas.Label, catalog *answers.Catalog, roster *answers.Roster, visit func(schemas.Label) bool) bool {
	for i := range t.Answers {
		a, label := &t.Answers[i], like
		if a.Standing != answers.Counted {
			continue
		}
		label.Worker, label.Timing = roster.Name(a.Worker), a.Timing()
		if a.Worker == answers.Gold {
			label.Kind = schemas.KindGold
		}
		if a.Group != 0 {
			label.Group = strconv.FormatUint(uint64(a.Group), 16) // only a hash of its name is kept
		}
		if a.Form == answers.List {
			label.Choices, label.Multi = catalog.Names(t.Named(a)), true
		} else {
			label.Class = kind.Label(&t.Sheet, a, catalog)
		}
		if !visit(label) {
			return false
		}
	}
	return true
}
