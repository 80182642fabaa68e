package vti

import (
	"cmp"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
)

// This file decides which of a task's answers count. The outcome depends only on the set of
// stamped events, never on their order of arrival.

// receive adds the visit's arrivals to the task, as void answers in order of worker.
func (e *editor) receive(v *visit) {
	const fewArrivals = 8
	t, known := &e.task, len(e.task.Answers)
	for at := v.first; at != 0; at = e.step.arrivals[at-1].next {
		answer := &e.step.arrivals[at-1].Answer
		t.Answers = append(t.Answers, *answer)
		if answer.Form == ledger.List {
			added := &t.Answers[len(t.Answers)-1]
			added.From, t.Choices = uint32(len(t.Choices)), append(t.Choices, e.step.choices[answer.From:answer.To]...)
			added.To = uint32(len(t.Choices))
		}
	}
	if len(t.Answers)-known > fewArrivals {
		slices.SortStableFunc(t.Answers, func(a, b ledger.Answer) int { return cmp.Compare(a.Worker, b.Worker) })
		return
	}
	for i := known; i < len(t.Answers); i++ {
		answer, at := t.Answers[i], i
		for ; at > 0 && t.Answers[at-1].Worker > answer.Worker; at-- {
			t.Answers[at] = t.Answers[at-1]
		}
		t.Answers[at] = answer
	}
}

// history returns the answers of the worker whose first is at that index.
func history(answers []ledger.Answer, first int) []ledger.Answer {
	end := first + 1
	for end < len(answers) && answers[end].Worker == answers[first].Worker {
		end++
	}
	return answers[first:end]
}

// outdated reports whether an order has changed what some answer counts for.
func (e *editor) outdated() bool {
	for at, answers := 0, e.task.Answers; at < len(answers); {
		own := history(answers, at)
		at += len(own)
		latest, standing := e.latest(own)
		for i := range own {
			if (i == latest && own[i].Standing != standing) || (i != latest && own[i].Standing != ledger.Void) || e.erased(&own[i]) {
				return true
			}
		}
	}
	return false
}

// restand drops repeats and erased answers, and gives the rest their standings.
func (e *editor) restand() {
	t, kept := &e.task, 0
	for at := 0; at < len(t.Answers); {
		own := history(t.Answers, at)
		at += len(own)
		if len(own) > 1 || e.marker(&own[0]) != nil {
			own = e.dropErased(e.dropRepeats(own))
		}
		latest, standing := e.latest(own)
		for i := range own {
			if i != latest {
				e.setStanding(&own[i], ledger.Void)
			} else if own[i].Standing != standing {
				e.setStanding(&own[i], standing)
			}
		}
		if len(own) > 0 && &own[0] != &t.Answers[kept] {
			copy(t.Answers[kept:], own)
		}
		kept += len(own)
	}
	t.Answers = t.Answers[:kept]
}

// dropRepeats leaves one answer for each thing that a worker has said, in the history's memory.
func (e *editor) dropRepeats(own []ledger.Answer) []ledger.Answer {
	t, kept := &e.task, own[:1]
	for _, answer := range own[1:] {
		same := slices.IndexFunc(kept, func(a ledger.Answer) bool {
			return a.Form == answer.Form && a.Matches(answer.Origin) && slices.Equal(t.Named(&a), t.Named(&answer))
		})
		switch {
		case same >= 0 && !kept[same].YieldsTo(answer.Origin):
			continue
		case same < 0 && len(kept) == ledger.MaxHistory && answer.Standing == ledger.Void && e.forgotten(&answer):
			continue
		case same < 0 && len(kept) == ledger.MaxHistory:
			same = 0
			for i := range kept {
				if kept[i].Stamp.Compare(kept[same].Stamp) < 0 {
					same = i
				}
			}
			e.forget(&kept[same])
		}
		if same >= 0 {
			e.setStanding(&kept[same], ledger.Void)
			kept = slices.Delete(kept, same, same+1)
		}
		kept = append(kept, answer)
	}
	return kept
}

func (e *editor) dropErased(own []ledger.Answer) []ledger.Answer {
	kept := own[:0]
	for i := range own {
		a := &own[i]
		if !e.erased(a) {
			kept = append(kept, *a)
			continue
		}
		e.forget(a)
		e.setStanding(a, ledger.Void)
	}
	return kept
}

func (e *editor) marker(a *ledger.Answer) *ledger.Marker {
	if a.Worker == ledger.GoldSlot {
		return nil
	}
	return e.part.workers[a.Worker].marker
}

func (e *editor) erased(a *ledger.Answer) bool {
	marker := e.marker(a)
	if marker == nil || len(marker.Erasures) == 0 {
		return false
	}
	return marker.Erases(a.Origin) || e.forgotten(a)
}

// forget is for an answer that is about to be dropped. If its repeat would come with a later
// stamp, and so pass for news, a hash stays to know that by.
func (e *editor) forget(a *ledger.Answer) {
	if a.RepeatsLater() {
		e.step.withdraw(e.forgottenKey(a), ledger.Origin{})
	}
}

func (e *editor) forgotten(a *ledger.Answer) bool {
	withdrawals := e.part.shard.withdrawals
	return (a.ID != 0 || a.Timed()) && len(withdrawals) > 0 && withdrawals[e.forgottenKey(a)].Until == ledger.Forever
}

func (e *editor) forgottenKey(a *ledger.Answer) uint64 {
	worker := ""
	if a.Worker != ledger.GoldSlot {
		worker = e.part.workers[a.Worker].worker.name
	}
	said := ledger.Fingerprint(e.hash+uint64(a.Form), e.task.Named(a), e.part.catalog.Spellings)
	return withdrawalKey(a.ID+uint64(a.OwnMicros()), e.part.saltedHash(worker), said)
}

// latest returns the index of the worker's answer that stands, or -1, and what it counts for.
func (e *editor) latest(own []ledger.Answer) (latest int, standing ledger.Standing) {
	latest = -1
	for i := range own {
		if (latest < 0 || own[i].Stamp.Compare(own[latest].Stamp) >= 0) && e.eligible(&own[i]) {
			latest = i
		}
	}
	switch {
	case latest < 0 || own[latest].Form == ledger.Retraction:
		return -1, ledger.Void
	case e.marker(&own[latest]).Banned():
		return latest, ledger.Banned
	default:
		return latest, ledger.Counted
	}
}

// eligible is false for an answer that is as if never given: withdrawn, or of an undeclared class.
func (e *editor) eligible(a *ledger.Answer) bool {
	j := e.part.project
	if len(j.declared) > 0 {
		for _, class := range e.task.Named(a) {
			if !e.part.classes[class].declared {
				return false
			}
		}
	}
	if withdrawals := e.part.shard.withdrawals; a.ID != 0 && len(withdrawals) > 0 && a.Form != ledger.Retraction {
		for _, scope := range j.scopes {
			for _, task := range [...]uint64{0, e.hash} {
				if withdrawal, ok := withdrawals[withdrawalKey(a.ID, scope, task)]; ok && withdrawal.Reaches(a.Origin) {
					return false
				}
			}
		}
	}
	return true
}

func (e *editor) setStanding(a *ledger.Answer, standing ledger.Standing) {
	if a.Standing == standing {
		return
	}
	if a.Worker != ledger.GoldSlot && (a.Standing == ledger.Void || standing == ledger.Void) {
		sign, share := int16(1), e.part.workers[a.Worker]
		if standing == ledger.Void {
			sign = -1
			e.setGrade(a, ledger.Unchecked)
		}
		e.part.changeWorker(share).Sketch.Add(ledger.Fingerprint(e.hash, e.task.Named(a), e.part.catalog.Spellings), sign)
		share.moved++
	}
	a.Standing, a.Overlap = standing, ledger.Overlap{}
	e.edits++
}
