package engagement

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
)

// regression is QI-E's ridge regression over all shards' tallies.
type regression struct {
	formula *formula
	tallies []*tally
	// fit is the newest of the tallies' fits.
	fit *fit
	// clock ticks with each view learned here, and keeps up with other instances' clocks.
	clock uint64
}

// fit is what predictions need from the tallies. It is stored beside them, since the tallies
// move on between one fit and the next.
type fit struct {
	Clock   uint64
	Weights [maxTerms]float64
	// Typical is the mean logarithm of each metric, where it was reported.
	Typical                                                   Metrics
	RMSE, MeanObserved, MeanInterest, MeanLength, SmoothShare float64
}

// sharedRegression publishes immutable snapshots of the regression.
type sharedRegression struct {
	atomic.Pointer[regression]
	// writing is held from reading a snapshot to publishing the next.
	writing sync.Mutex
}

func newSharedRegression(formula *formula, shards int) *sharedRegression {
	s, blank := &sharedRegression{}, newTally(formula)
	s.Store(&regression{formula: formula, tallies: slices.Repeat([]*tally{blank}, shards), fit: &blank.fit})
	return s
}

// publish replaces a shard's tally with one that will change no more, and has learned so many views.
func (s *sharedRegression) publish(shard int, part *tally, views uint64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	next := s.Load().with(shard, part)
	if part.Clock < s.Load().tallies[shard].Clock {
		next.clock = 0 // the shard has gone back to its last commit
	}
	next.clock += views
	next.fit = &next.tallies[0].fit
	for _, tally := range next.tallies {
		next.clock = max(next.clock, tally.Clock)
		if tally.fit.Clock > next.fit.Clock {
			next.fit = &tally.fit
		}
	}
	s.Store(next)
}

// with returns a copy that has another tally for one shard.
func (r *regression) with(shard int, part *tally) *regression {
	next := *r
	next.tallies = slices.Clone(r.tallies)
	next.tallies[shard] = part
	return &next
}

// fork returns a private copy in which one shard can learn.
func (r *regression) fork(shard int) *regression { return r.with(shard, r.tallies[shard].clone()) }

// learn adds a view to a fork. Fits come at set counts of views, whatever the minibatches: often
// at first, and then every 1,024.
func (r *regression) learn(shard int, l *lesson) {
	own := r.tallies[shard]
	r.clock++
	own.add(l, r.clock, r.formula, r.fit)
	if r.clock >= r.fit.Clock+min(1+r.fit.Clock/16, 1024) {
		own.fit = r.refit()
		r.fit = &own.fit
	}
}

func (r *regression) total() *tally {
	total := newTally(r.formula)
	total.Clock, total.fit = r.clock, *r.fit
	for _, part := range r.tallies {
		total.Views += part.Views
		total.Repeats += part.Repeats
		total.erased += part.erased
		floats.AddScaled(total.sums, part.keptUntil(r.clock), part.sums)
	}
	return total
}

// firstRMSE sets the width of intervals until there are errors to measure. It counts as one view.
const firstRMSE = 0.4

func firstFit(formula *formula) fit {
	first := fit{RMSE: firstRMSE, MeanObserved: 0.5, MeanLength: 60, SmoothShare: 1}
	for i, term := range formula.terms {
		first.Weights[i] = term.prior
	}
	return first
}

func (r *regression) refit() fit {
	total, fit := r.total(), *r.fit
	fit.Clock = r.clock
	fit.RMSE = math.Sqrt((total.sums[sumSquaredError] + firstRMSE*firstRMSE) / (total.sums[sumViews] + 1))
	fit.MeanObserved, fit.MeanInterest = total.mean(sumObserved), total.mean(sumInterest)
	fit.MeanLength, fit.SmoothShare = total.mean(sumLength), total.mean(sumSmooth)
	for k := range fit.Typical {
		fit.Typical[k] = ratioOrZero(total.sums[sumMetrics+2*k+1], total.sums[sumMetrics+2*k])
	}
	solve(total, r.formula.terms, fit.Weights[:len(r.formula.terms)])
	return fit
}
