package answers

import "slices"

// Claim is one event's value for a Register.
type Claim struct {
	Origin
	Value string
}

func sameValue(a, b Claim) bool { return a.Value == b.Value }

// Register holds the events about one thing, such as a worker's bans or a project's settings.
type Register []Claim

// Add records a claim, and reports whether that changed the register.
func (r *Register) Add(claim Claim) bool {
	claims, changed := remember(slices.Clone(*r), claim, sameValue)
	if len(claims) > maxHistory {
		claims, _ = dropOldest(claims, sameValue)
	}
	*r = claims
	return changed
}

// Winner returns the claim with the greatest stamp that is no repeat, if there is one.
func (r Register) Winner() (winner Claim, found bool) {
	for _, claim := range r {
		if (!found || claim.Stamp.Compare(winner.Stamp) >= 0) && !r.repeats(claim) {
			winner, found = claim, true
		}
	}
	return winner, found
}

func (r Register) repeats(claim Claim) bool { return isRepeat(r, claim, sameValue) }

// any reports whether the test holds for some claim that is no repeat.
func (r Register) any(test func(Origin) bool) bool {
	for _, claim := range r {
		if test(claim.Origin) && !r.repeats(claim) {
			return true
		}
	}
	return false
}

// deletes reports whether a register of deletions reaches an event.
func (r Register) deletes(event Origin) bool {
	return slices.ContainsFunc(r, func(deletion Claim) bool { return deletion.deletes(event) })
}

// lastInstant returns the latest deletions, which reach all that the others do.
func (r Register) lastInstant() Register {
	last, _ := r.Winner()
	return slices.DeleteFunc(slices.Clone(r), func(deletion Claim) bool { return deletion.Stamp.Micros < last.Stamp.Micros })
}

// after returns the claims that the deletions spare.
func (r Register) after(deletions Register) Register {
	if len(deletions) == 0 {
		return r
	}
	return slices.DeleteFunc(slices.Clone(r), func(claim Claim) bool { return deletions.deletes(claim.Origin) })
}
