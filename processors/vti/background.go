package vti

// Background work goes on in every step, within a budget. A review visits every task of a
// part, evicted or not, to hold it to new orders. A sweep visits the newest resident tasks,
// to bring them up to date with what has been learned since they were inferred.

const (
	// idleBudget is how many tasks a step with no events visits, and how many workers it judges.
	idleBudget = 4096
	// A step with events visits busyBudget tasks, and one more for every busyShare events.
	// A review costs it less of that budget, since someone is waiting for it.
	busyBudget, busyShare, reviewBoost = 32, 16, 4
)

type review struct {
	// owed asks for a pass that has not begun; running is true during one.
	owed, running bool
	// A pass goes through memory from next to end, or if inArchive through the archive from cursor.
	next, end int
	inArchive bool
	cursor    string
}

// sweep runs from the position before next down to stop.
type sweep struct {
	next, stop int
	// thorough and partial are as in a visit.
	thorough, partial bool
	// restart is model.Fit's. search asks for a search for copies to follow.
	restart, search bool
	// owed asks for a full sweep, to make up for one that a restart cut short.
	owed bool
}

// Pending implements processors.Processor.
func (p *Processor) Pending(shard int) bool {
	if p.checkShard(shard) != nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shards[shard]
	for len(s.awake) > 0 && s.owned {
		if t := s.awake[0]; t.hasPasses() || t.progress.ListsStale || (len(t.judging) > 0 && p.complete()) {
			return true
		}
		s.awake[0].awake, s.awake = false, s.awake[1:]
	}
	// A shard with no traffic must still make room for the others.
	return s.owned && !s.readsFile() && p.excess(s) > p.config.ResidentTasks/(8*len(p.shards))
}

func (t *part) hasPasses() bool {
	if t.reviewDue() || t.review.running || t.sweep.next > t.sweep.stop || t.sweep.search || len(t.unfitted) > 0 {
		return true
	}
	_, due := t.sweepDue()
	return due
}

func (t *part) reviewDue() bool {
	return t.review.owed || (t.progress.Rules != t.rules() && t.totals.Records > 0)
}

func (s *step) budget() int {
	if s.idle() {
		return idleBudget
	}
	return busyBudget + len(s.batch.Events)/busyShare
}

// planBackground shares the budget among the parts that have work, in turn.
func (s *step) planBackground() {
	budget := s.budget()
	for turns := len(s.awake); turns > 0 && budget > 0; turns-- {
		t := s.awake[0]
		s.awake, t.awake = s.awake[1:], false
		if busy := t.hasPasses(); busy || t.progress.ListsStale || len(t.judging) > 0 {
			s.touch(t)
			t.wake()
			budget -= 1 + s.planPasses(t, budget)
		}
	}
}

// planPasses returns how much of the budget it used.
func (s *step) planPasses(t *part, budget int) int {
	if r := &t.review; !r.running && t.reviewDue() {
		*r = review{running: true}
		r.next, r.end = t.tasks.Bounds()
		t.progress.Rules = t.rules()
	}
	if t.review.running {
		if s.idle() {
			return s.planReview(t, budget)
		}
		return s.planReview(t, budget*reviewBoost) / reviewBoost
	}
	if t.sweep.next <= t.sweep.stop {
		t.startSweep(s.idle())
	}
	w, used := &t.sweep, 0
	for ; w.next > w.stop && used < budget; used++ {
		if w.next--; t.tasks.Has(w.next) {
			v := s.visitAt(t, w.next)
			v.thorough, v.partial, v.restart = v.thorough || w.thorough, w.partial, w.restart
		}
	}
	return used
}

func (s *step) reviewAt(t *part, position int) {
	s.visitAt(t, position).thorough = true
}

func (s *step) planReview(t *part, budget int) (used int) {
	r := &t.review
	if r.inArchive = r.inArchive || t.evicted; r.inArchive {
		s.reads.scans = append(s.reads.scans, scan{part: t, cursor: r.cursor, limit: budget})
		return budget
	}
	for ; r.next < r.end && used < budget; r.next, used = r.next+1, used+1 {
		if t.tasks.Has(r.next) {
			s.reviewAt(t, r.next)
		}
	}
	r.running = r.next < r.end
	return used
}
