package answers

import "slices"

// Resolve drops the answers that are erased, deleted or needless copies, and gives the rest their
// standings. It returns how many standings changed. The sheet must be grouped, and deletions are
// those of its task.
func (p *Project) Resolve(sheet *Sheet, deletions Register) (edits int) {
	r := resolver{Project: p, sheet: sheet, deletions: deletions}
	if len(p.deletions) > 0 {
		r.deletions = slices.Concat(deletions, p.deletions)
	}
	kept := 0
	for at := 0; at < len(sheet.Answers); {
		history := sheet.History(at)
		moved := at > kept
		at += len(history)
		history = r.resolve(history)
		if moved {
			copy(sheet.Answers[kept:], history)
		}
		kept += len(history)
	}
	sheet.Answers = sheet.Answers[:kept]
	return r.edits
}

// ResolvesApart reports whether Resolve leaves the project as it is, for sheets of up to that many
// answers. It can then run on several at once.
func (p *Project) ResolvesApart(answers int) bool {
	return len(p.orders.Registers) == 0 && answers < maxHistory
}

type resolver struct {
	*Project
	sheet *Sheet
	// deletions are the task's and the project's.
	deletions Register
	edits     int
}

// resolve takes one worker's answers to the task.
func (r *resolver) resolve(history []Answer) []Answer {
	before := standingIn(history)
	worker := r.sanctionAt(history[0].Worker)
	if len(worker.erasures) > 0 {
		history = r.dropErased(history, worker.erasures)
	}
	if len(r.deletions) > 0 {
		history = slices.DeleteFunc(history, r.deleted)
	}
	if len(history) > 1 {
		history = r.dropCopies(history)
	}
	latest, standing := r.latest(history), Counted
	if worker.banned {
		standing = Banned
	}
	for i := range history {
		if i == latest {
			history[i].stand(standing)
		} else {
			history[i].stand(Void)
		}
	}
	if standingIn(history) != before {
		r.edits++
	}
	return history
}

func (a *Answer) stand(standing Standing) {
	if a.Standing != standing {
		a.Standing, a.Grade, a.Terms = standing, 0, [Terms]int16{}
	}
}

// standing identifies the answer of a history that is not void, if any.
type standing struct {
	Origin
	Standing
}

func standingIn(history []Answer) standing {
	for i := range history {
		if history[i].Standing != Void {
			return standing{history[i].Origin, history[i].Standing}
		}
	}
	return standing{}
}

func (p *Project) sanctionAt(worker uint32) sanction {
	if worker == Gold || len(p.orders.Registers) == 0 {
		return sanction{}
	}
	for len(p.sanctions) < int(worker) {
		p.sanctions = append(p.sanctions, p.sanctionOf(p.Roster.names[len(p.sanctions)]))
	}
	return p.sanctions[worker-1]
}

// deleted spares a deletion from itself, and from one of the same instant.
func (r *resolver) deleted(a Answer) bool {
	if a.Form != Deletion {
		return r.deletions.deletes(a.Origin)
	}
	return slices.ContainsFunc(r.deletions, func(other Claim) bool { return other.Stamp.Micros > a.Stamp.Micros })
}

func (r *resolver) dropErased(history []Answer, erasures Register) []Answer {
	deletions := slices.Concat(r.deletions, r.orders.Registers[deletionsKey(r.Name)])
	erased := func(a Answer) bool {
		return erasures.any(func(erasure Origin) bool {
			// What was deleted first was no longer there to erase.
			return erasure.erases(a.Origin) && !slices.ContainsFunc(deletions, func(deletion Claim) bool {
				return deletion.deletes(a.Origin) && !deletion.deletes(erasure)
			})
		})
	}
	for _, a := range history {
		if erased(a) {
			r.forget(a)
		}
	}
	return slices.DeleteFunc(history, func(a Answer) bool { return erased(a) || r.forgotten(a) })
}

// dropCopies works in the history's memory.
func (r *resolver) dropCopies(history []Answer) []Answer {
	same := func(a, b Answer) bool { return a.Form != Deletion && r.sheet.sameContent(a, b) }
	kept := history[:1]
	for _, a := range history[1:] {
		if len(kept) >= maxHistory-1 && a.Standing == Void && r.forgotten(a) {
			continue
		}
		if kept, _ = remember(kept, a, same); len(kept) > maxHistory {
			var oldest Answer
			kept, oldest = dropOldest(kept, r.sheet.sameContent)
			r.forget(oldest)
		}
	}
	return kept
}

// forget is for an answer that is about to be dropped. If its repeat would come with a later
// stamp, and so pass for news, a hash stays to know that by.
func (r *resolver) forget(a Answer) {
	if a.repeatsLater() {
		r.orders.Add(r.forgottenKey(&a, r.salts[0]), Claim{})
	}
}

func (r *resolver) forgotten(a Answer) bool {
	return a.named() && slices.ContainsFunc(r.salts, func(salt uint64) bool {
		return len(r.orders.Registers[r.forgottenKey(&a, salt)]) > 0
	})
}

func (r *resolver) forgottenKey(a *Answer, salt uint64) uint64 {
	said := r.sheet.Fingerprint(a, &r.Catalog, uint64(a.Form))
	return retractionKey(a.ID+uint64(a.ownMicros()), saltedHash(salt, r.Roster.Name(a.Worker)), said)
}

// latest returns the index of the worker's answer that stands, or -1.
func (r *resolver) latest(history []Answer) int {
	latest := -1
	for i := range history {
		a := &history[i]
		later := latest < 0 || a.Stamp.Compare(history[latest].Stamp) >= 0
		if later && r.eligible(a) && (len(history) == 1 || !isRepeat(history, *a, r.sheet.sameContent)) {
			latest = i
		}
	}
	if latest >= 0 && history[latest].Form == Retraction {
		return -1
	}
	return latest
}

// eligible is false for an answer that is as if never given: withdrawn, or of an undeclared class.
func (r *resolver) eligible(a *Answer) bool {
	if a.Form == Deletion || a.Form == Retraction {
		return a.Form == Retraction
	}
	if len(r.declared) > 0 && slices.ContainsFunc(r.sheet.Named(a), func(class Class) bool { return !r.Accepts(class) }) {
		return false
	}
	return a.ID == 0 || len(r.orders.Registers) == 0 || !r.withdrawn(a)
}

func (r *resolver) withdrawn(a *Answer) bool {
	for _, scope := range r.scopes {
		for _, task := range [...]uint64{0, r.sheet.Task} {
			retractions := r.orders.Registers[retractionKey(a.ID, scope, task)].after(r.Project.deletions)
			if retractions.any(func(retraction Origin) bool { return retraction.withdraws(a.Origin) }) {
				return true
			}
		}
	}
	return false
}
