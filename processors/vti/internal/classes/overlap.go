package classes

// Overlap is what a vote adds to its worker's evidence of repeating others. With e the
// vote's surprise, [y=k] − π[k,k], and all terms averaged over the posterior:
type Overlap [OverlapTerms]float64

// The terms of an Overlap.
const (
	Own         = iota // weight·e²
	Shared             // e times the weighted surprise of co-workers outside the group
	Noise              // the square of that
	GroupOwn           // e², if the vote has group-mates on the task
	GroupShared        // e times their mean surprise
	OverlapTerms
)

// maxPeers caps how many co-workers a task counts as, so that one huge task cannot set every weight.
const maxPeers = 50

// circle sums over the votes of one group on one task.
type circle struct {
	members, discounts float64
	surprise, weighted float64
}

// weigh sets each vote's weight. A group's m votes count as m/(1 + (m−1)·redundancy).
func (f *Fit) weigh() {
	f.findCircles()
	labels := 0.0
	f.evidence = 0
	for i := range f.Votes {
		vote := &f.Votes[i]
		vote.discount = 1
		if vote.Bulk != 0 {
			vote.discount = vote.Bulk
		} else if vote.circle != None {
			c := &f.circles[vote.circle]
			vote.discount = 1 / (1 + (c.members-1)*float64(vote.Worker.Redundancy))
			c.discounts += vote.discount
		}
		vote.weight = vote.discount * float64(vote.Worker.Weight)
		labels += vote.discount
		f.evidence += vote.weight * float64(vote.Worker.Skill)
	}
	// A lone label shares its error with nobody.
	f.evidence *= max(0, labels-1) / max(1, labels)
}

func (f *Fit) findCircles() {
	if len(f.circles) > 0 {
		f.circles = f.circles[:0]
		clear(f.circleOf)
	}
	for i := range f.Votes {
		vote := &f.Votes[i]
		if vote.circle = None; vote.Group == 0 {
			continue
		}
		if f.circleOf == nil {
			f.circleOf = map[uint64]int{}
		}
		at, seen := f.circleOf[vote.Group]
		if !seen {
			at, f.circleOf[vote.Group] = len(f.circles), len(f.circles)
			f.circles = append(f.circles, circle{})
		}
		vote.circle = at
		f.circles[at].members++
	}
}

func (f *Fit) measureOverlap() {
	const negligible = 1e-3
	labels := 0.0
	for i := range f.Votes {
		labels += f.Votes[i].discount
	}
	f.room = sized(f.room, len(f.Votes))
	for i, q := range f.Posterior {
		if k := f.Classes[i]; q >= negligible && k != None {
			f.addOverlap(q, f.measureSurprise(k), labels)
		}
	}
}

// measureSurprise leaves in room each vote's surprise if the class is k, and returns their weighted sum.
func (f *Fit) measureSurprise(k int) (total float64) {
	for i := range f.circles {
		f.circles[i].surprise, f.circles[i].weighted = 0, 0
	}
	wide := f.project.Wide()
	for i := range f.Votes {
		vote := &f.Votes[i]
		var surprise float64
		if wide {
			surprise = -f.project.wideAnswers(float64(vote.Worker.Skill), k, k)
		} else {
			surprise = -float64(vote.Worker.table[k])
		}
		if vote.Class == k {
			surprise++
		}
		f.room[i] = surprise
		total += vote.weight * surprise
		if vote.circle != None {
			f.circles[vote.circle].surprise += surprise
			f.circles[vote.circle].weighted += vote.weight * surprise
		}
	}
	return total
}

func (f *Fit) addOverlap(q, total, labels float64) {
	for i := range f.Votes {
		vote, overlap, surprise := &f.Votes[i], &f.Overlaps[i], f.room[i]
		if vote.Bulk != 0 {
			continue
		}
		others, peers := total-vote.weight*surprise, labels-1
		if vote.circle != None && f.circles[vote.circle].members > 1 {
			c := &f.circles[vote.circle]
			others, peers = total-c.weighted, labels-c.discounts
			overlap[GroupOwn] += q * surprise * surprise
			overlap[GroupShared] += q * surprise * (c.surprise - surprise) / (c.members - 1)
		}
		if peers > maxPeers {
			others, peers = others*maxPeers/peers, maxPeers
		}
		own, shared := q*float64(vote.Worker.Weight)*surprise*surprise, surprise*others
		overlap[Own] += own
		overlap[Shared] += q * shared
		overlap[Noise] += q * shared * shared
		f.Shared += vote.discount * q * shared
		f.Pairs += vote.discount * own * peers
	}
}
