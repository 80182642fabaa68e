package engagement

import (
	"math"

	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

// forecast is one prediction, with what is needed to learn from its outcome.
type forecast struct {
	estimate interest.Estimate
	features [maxTerms]float64
	// logMetrics are NaN where unknown.
	logMetrics  Metrics
	multipliers [2]float64
	interest    float64
	smooth      float64
	// uncertainty and halfWidth do not depend on QoS, so the interval moves with the prediction.
	uncertainty uncertainty
	halfWidth   float64
	predicted   float64
}

// predictSmooth fills in all that does not depend on QoS. No outcome of the view can reach it.
func (w *workspace) predictSmooth(f *forecast, user, video interest.Row, levels *interest.Levels) {
	w.interest.Estimate(&f.estimate, user, video, levels)
	f.smooth = clip(w.unclippedSmooth(&f.estimate, &f.features), 0, MaxRatio)
	f.interest, f.multipliers = w.formula.interestOf(&f.estimate, f.smooth)
	f.uncertainty = uncertaintyOf(f.smooth, &f.estimate)
	f.halfWidth = w.intervals.halfWidth(f.uncertainty, w.regression.fit.RMSE)
}

func (w *workspace) unclippedSmooth(estimate *interest.Estimate, features *[maxTerms]float64) (smooth float64) {
	w.formula.features(estimate, features)
	for i, feature := range features[:w.formula.featureCount] {
		smooth += w.regression.fit.Weights[i] * feature
	}
	return smooth
}

// applyQoS completes a forecast. An unknown metric counts as the feed's typical one.
func (w *workspace) applyQoS(f *forecast, qos *schemas.QoS, played float64) {
	fit, next, effect := w.regression.fit, w.formula.featureCount, 0.0
	f.logMetrics = w.formula.metrics(qos, played)
	for k, metric := range f.logMetrics {
		x := LogMetric(metric)
		f.logMetrics[k] = x
		if math.IsNaN(x) {
			x = fit.Typical[k]
		}
		for _, multiplier := range f.multipliers[:w.formula.multipliers] {
			f.features[next] = x * multiplier
			effect += fit.Weights[next] * f.features[next]
			next++
		}
	}
	f.predicted = clip(f.smooth+effect, 0, MaxRatio)
}

// chargeWaiting makes a candidate's stalls cost at least what the same wait would at startup, with a
// second more for each stall. The longer a view, the more stalls it meets, so among finished views
// stalls can seem harmless. A startup delay comes before any watching, and shows what waiting costs.
func (w *workspace) chargeWaiting(f *forecast, qos *schemas.QoS) {
	stalling, startup := qos.BufferSeconds.Value+qos.BufferCount.Value, qos.StartupDelay.Value
	if stalling == 0 || w.formula.extraction != correctedViews {
		return
	}
	fit := w.regression.fit
	if !qos.StartupDelay.Known {
		startup = math.Expm1(fit.Typical[0])
	}
	weights := fit.Weights[w.formula.featureCount:]
	cost := (weights[0]*f.multipliers[0] + weights[1]*f.multipliers[1]) * LogMetric(startup+stalling)
	f.predicted = clip(f.smooth+cost, 0, f.predicted)
}

func (f *forecast) interval() (low, high float64) {
	return clip(f.predicted-f.halfWidth, 0, MaxRatio), clip(f.predicted+f.halfWidth, 0, MaxRatio)
}

// scoreAndLearn predicts a view, and only then learns from it.
func (w *workspace) scoreAndLearn(shard int, session *schemas.Session, view *interest.View, f *forecast) schemas.Score {
	w.predictSmooth(f, view.User, view.Video.Row, view.Levels)
	w.applyQoS(f, &session.QoS, session.Played.Value)
	observed := Ratio(session)
	smoothView := w.formula.extraction == smoothViews && Smooth(&session.QoS, w.regression.fit.Typical[0])
	covered := math.Abs(observed-f.predicted) <= f.halfWidth

	if outcome, teaches := w.extract(f, observed, session.Length.Value, smoothView); teaches {
		w.interest.Learn(view, &f.estimate, outcome, float32(w.regression.fit.RMSE))
	} else {
		w.interest.Meet(view)
	}
	w.intervals.learn(f.uncertainty, covered)
	w.regression.learn(shard, &lesson{f, session, observed, smoothView, covered})

	low, high := f.interval()
	return schemas.Score{
		Session: session.ID, User: session.User, Video: session.Video, Interest: f.interest, Observed: observed,
		Predicted: f.predicted, PredictedLow: low, PredictedHigh: high, PredictedSmooth: f.smooth,
	}
}

// rarelySmooth is the share of smooth views below which the paper's model learns from all views.
const rarelySmooth = 0.05

// extract returns what a view says of interest, if anything.
func (w *workspace) extract(f *forecast, observed, length float64, smoothView bool) (outcome interest.Outcome, teaches bool) {
	switch w.formula.extraction {
	case correctedViews:
		corrected := clip(observed+f.smooth-f.predicted, 0, 2*MaxRatio)
		return interest.Outcome{float32(corrected), float32(math.Log(1 + corrected*length)), float32(oneIf(observed == 0))}, true
	case smoothViews:
		return interest.Outcome{float32(Rating(observed))}, smoothView || w.regression.fit.SmoothShare < rarelySmooth
	}
	return outcome, false
}
