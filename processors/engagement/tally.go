package engagement

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// A view's weight in a tally falls by a factor of e over tallyMemory views, a step each epoch.
const (
	tallyMemory = 50_000
	epoch       = 256
)

// curveEdges are the upper ends of all bins but the last, for each of the paper's metrics.
var curveEdges = [metricCount][curveBins - 1]float64{
	{0, 0.5, 1, 2, 4, 8}, {0, 0.5, 1, 2, 4, 8}, {0, 1, 3, 10, 20, 40}, {0, 0.5, 1, 2, 4, 8},
}

const curveBins = 7

// The places of a tally's sums.
const (
	sumViews = iota
	sumObserved
	sumInterest
	sumLength
	sumSmooth
	sumCovered
	sumSquaredError
	sumSquaredBaselineError
	sumMetrics // for each metric: views that report it, and its logarithm
	// sumCurves has, by paper metric, low or high interest, and bin: views, the metric and engagement.
	sumCurves = sumMetrics + 2*metricCount
	// sumMoments is the lower triangle of ZᵀZ by rows, where z is engagement and then the features.
	sumMoments = sumCurves + metricCount*2*curveBins*3
)

// tally is one shard's sums over its views, or the total of all shards'.
type tally struct {
	counts
	// fit is the last that the shard made.
	fit  fit
	sums []float64
	// erased counts the views that came to the shard after their user's erasure.
	erased uint64
}

type counts struct {
	// Views and Repeats are exact.
	Views, Repeats uint64
	// Clock is the regression's when the tally last changed.
	Clock uint64
}

func newTally(formula *formula) *tally {
	return &tally{fit: firstFit(formula), sums: make([]float64, sumMoments+triangle(len(formula.terms)+1))}
}

func (t *tally) clone() *tally {
	clone := *t
	clone.sums = slices.Clone(t.sums)
	return &clone
}

func triangle(rows int) int { return rows * (rows + 1) / 2 }

// keptUntil returns the share of the tally's weight that is left at a later clock.
func (t *tally) keptUntil(clock uint64) float64 {
	return math.Exp(-float64(clock/epoch-t.Clock/epoch) * epoch / tallyMemory)
}

// lesson is a forecast beside what happened.
type lesson struct {
	*forecast
	session             *schemas.Session
	observed            float64
	smoothView, covered bool
}

func (t *tally) add(l *lesson, clock uint64, formula *formula, fit *fit) {
	if clock/epoch != t.Clock/epoch {
		t.forget(t.keptUntil(clock))
	}
	t.Views, t.Clock = t.Views+1, clock

	sums := (*[sumMoments]float64)(t.sums)
	sums[sumViews]++
	sums[sumObserved] += l.observed
	sums[sumInterest] += l.interest
	sums[sumLength] += clip(l.session.Length.Value, 0, 4*3600)
	sums[sumSmooth] += oneIf(l.smoothView)
	sums[sumCovered] += oneIf(l.covered)
	sums[sumSquaredError] += (l.observed - l.predicted) * (l.observed - l.predicted)
	sums[sumSquaredBaselineError] += (l.observed - fit.MeanObserved) * (l.observed - fit.MeanObserved)
	for k, x := range l.logMetrics {
		if !math.IsNaN(x) {
			sums[sumMetrics+2*k]++
			sums[sumMetrics+2*k+1] += x
		}
	}
	t.addToCurves(l, int(oneIf(l.interest > fit.MeanInterest)))
	t.addMoments(l.features[:len(formula.terms)], l.observed)
}

func (t *tally) countIgnored(ignored []processors.Rejection) {
	for _, view := range ignored {
		if errors.Is(view.Reason, ErrRepeat) {
			t.Repeats++
		} else {
			t.erased++
		}
	}
}

func (t *tally) forget(kept float64) {
	for i, sum := range t.sums {
		// Sums that nothing renews would end as denormals, which are slow.
		if t.sums[i] = sum * kept; math.Abs(t.sums[i]) < 1e-30 {
			t.sums[i] = 0
		}
	}
}

func (t *tally) addToCurves(l *lesson, group int) {
	metrics := PaperMetrics(&l.session.QoS, l.session.Played.Value)
	for k := range curveEdges {
		if math.IsNaN(metrics[k]) {
			continue
		}
		bin := 0
		for bin < len(curveEdges[k]) && metrics[k] > curveEdges[k][bin] {
			bin++
		}
		point := t.curvePoint(k, group, bin)
		point[0]++
		point[1] += clip(metrics[k], 0, metricCap)
		point[2] += l.observed
	}
}

func (t *tally) curvePoint(metric, group, bin int) *[3]float64 {
	return (*[3]float64)(t.sums[sumCurves+((metric*2+group)*curveBins+bin)*3:])
}

func (t *tally) addMoments(features []float64, observed float64) {
	for i, feature := range features {
		// Most QoS features are zero, and theirs are the long rows.
		if feature != 0 {
			row := t.sums[sumMoments+triangle(i+1):][:i+2]
			row[0] += feature * observed
			floats.AddScaled(row[1:], feature, features[:i+1])
		}
	}
}

// moment returns Σ x_i·x_j for j ≤ i. Feature -1 is engagement.
func (t *tally) moment(i, j int) float64 { return t.sums[sumMoments+triangle(i+1)+j+1] }

// mean divides one of the sums by the views behind it.
func (t *tally) mean(sum int) float64 { return ratioOrZero(t.sums[sum], t.sums[sumViews]) }

// appendTo encodes the counts, the fit, the sums and any erased views as little-endian uint64s and float64s.
func (t *tally) appendTo(buf []byte) ([]byte, error) {
	var err error
	for _, part := range []any{&t.counts, &t.fit, t.sums} {
		if buf, err = binary.Append(buf, binary.LittleEndian, part); err != nil {
			break
		}
	}
	if t.erased > 0 {
		buf = binary.LittleEndian.AppendUint64(buf, t.erased)
	}
	return buf, err
}

func (t *tally) decode(data []byte) error {
	fit := &t.fit
	switch want := binary.Size(&t.counts) + binary.Size(fit) + 8*len(t.sums); len(data) {
	case want:
		t.erased = 0
	case want + 8:
		t.erased = binary.LittleEndian.Uint64(data[want:])
	default:
		return fmt.Errorf("it is %d bytes long, not %d", len(data), want)
	}
	for _, part := range []any{&t.counts, fit, t.sums} {
		n, err := binary.Decode(data, binary.LittleEndian, part)
		if err != nil {
			return err
		}
		data = data[n:]
	}
	total := floats.Sum(t.sums) + floats.Sum(fit.Weights[:]) + floats.Sum(fit.Typical[:]) + fit.RMSE + fit.MeanLength
	if math.IsNaN(total) || math.IsInf(total, 0) {
		return errors.New("it holds a number that is out of range")
	}
	return nil
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func ratioOrZero(sum, count float64) float64 {
	if count > 0 {
		return sum / count
	}
	return 0
}
