package engagement

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// regression is QI-E's ridge regression over all shards' tallies.
type regression struct {
	formula *formula
	tallies []tally
	// fits holds the fit that each shard last stored. The newest is the one in use.
	fits []fit
	fit  fit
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

func newRegression(formula *formula, shards int) *regression {
	r := &regression{formula: formula, tallies: make([]tally, shards), fits: make([]fit, shards)}
	for shard := range shards {
		r.drop(shard)
	}
	return r
}

// drop forgets a shard's tally.
func (r *regression) drop(shard int) {
	first := fit{RMSE: firstRMSE, MeanObserved: 0.5, MeanLength: 60, SmoothShare: 1}
	for i, term := range r.formula.terms {
		first.Weights[i] = term.prior
	}
	r.tallies[shard], r.fits[shard] = newTally(len(r.formula.terms)), first
	r.fit, r.clock = first, 0
	for shard := range r.tallies {
		r.catchUp(shard)
	}
}

// put replaces a shard's tally with a stored one.
func (r *regression) put(shard int, value []byte) error {
	stored, storedFit := newTally(len(r.formula.terms)), fit{}
	if err := stored.decode(value, &storedFit); err != nil {
		return err
	}
	r.tallies[shard], r.fits[shard] = stored, storedFit
	r.catchUp(shard)
	return nil
}

func (r *regression) catchUp(shard int) {
	r.clock = max(r.clock, r.tallies[shard].Clock)
	if r.fits[shard].Clock > r.fit.Clock {
		r.fit = r.fits[shard]
	}
}

// learn adds a view. Fits come at set counts of views, whatever the minibatches: often at first,
// and then every 1,024.
func (r *regression) learn(shard int, l *lesson) {
	r.clock++
	r.tallies[shard].add(l, r.clock, r.formula, &r.fit)
	if r.clock >= r.fit.Clock+min(1+r.fit.Clock/16, 1024) {
		r.refit()
		r.fits[shard] = r.fit
	}
}

func (r *regression) total() tally {
	total := newTally(len(r.formula.terms))
	total.Clock = r.clock
	for i := range r.tallies {
		part := &r.tallies[i]
		total.Views += part.Views
		total.Repeats += part.Repeats
		total.erased += part.erased
		floats.AddScaled(total.sums, part.keptUntil(r.clock), part.sums)
	}
	return total
}

// firstRMSE sets the width of intervals until there are errors to measure. It counts as one view.
const firstRMSE = 0.4

func (r *regression) refit() {
	total, fit := r.total(), &r.fit
	fit.Clock = r.clock
	fit.RMSE = math.Sqrt((total.sums[sumSquaredError] + firstRMSE*firstRMSE) / (total.sums[sumViews] + 1))
	fit.MeanObserved, fit.MeanInterest = total.mean(sumObserved), total.mean(sumInterest)
	fit.MeanLength, fit.SmoothShare = total.mean(sumLength), total.mean(sumSmooth)
	for k := range fit.Typical {
		fit.Typical[k] = ratioOrZero(total.sums[sumMetrics+2*k+1], total.sums[sumMetrics+2*k])
	}
	solve(&total, r.formula.terms, fit.Weights[:len(r.formula.terms)])
}
