package engagement

import "math"

// Stats describes the model over all shards. Errors, coverage and curves are of recent views:
// a view's weight falls by a factor of e over the next 50,000.
type Stats struct {
	Model        Model   `json:"model"`
	Views        uint64  `json:"views" doc:"The exact number of views that the regression has learned."`
	Repeats      uint64  `json:"repeats" doc:"The exact number of views ignored as repeats of an earlier one."`
	Erased       uint64  `json:"erased" doc:"The exact number of views ignored because their user had been erased since."`
	Videos       int     `json:"videos"`
	RMSE         float64 `json:"rmse" doc:"The recent error of predicted."`
	BaselineRMSE float64 `json:"baseline_rmse" doc:"The recent error of a running mean."`
	Coverage     float64 `json:"coverage" minimum:"0" maximum:"1" doc:"The share of recent views inside their 80% interval."`
	Curves       []Curve `json:"curves" doc:"One for each QoS metric that the feed reports."`
}

// Curve is observed engagement against one of the paper's QoS metrics.
type Curve struct {
	Metric string       `json:"metric"`
	Low    []CurvePoint `json:"low" doc:"Views whose interest was at most the mean."`
	High   []CurvePoint `json:"high" doc:"Views whose interest was above the mean."`
}

// CurvePoint is the mean of the views in one bin of a metric.
type CurvePoint struct {
	Value      float64 `json:"value"`
	Engagement float64 `json:"engagement" minimum:"0" maximum:"1.2"`
	Views      float64 `json:"views" doc:"The recent views behind the point."`
}

// Stats returns the live statistics.
func (p *Processor) Stats() Stats {
	total, videos := p.regression.Load().total(), 0
	for range p.interest.Videos.All() {
		videos++
	}
	stats := Stats{
		Model: p.config.Model, Views: total.Views, Repeats: total.Repeats, Erased: total.erased, Videos: videos,
		RMSE:         math.Sqrt(total.mean(sumSquaredError)),
		BaselineRMSE: math.Sqrt(total.mean(sumSquaredBaselineError)),
		Coverage:     total.mean(sumCovered),
		Curves:       []Curve{},
	}
	for metric, name := range PaperMetricNames {
		if curve := (Curve{name, total.curve(metric, 0), total.curve(metric, 1)}); len(curve.Low)+len(curve.High) > 0 {
			stats.Curves = append(stats.Curves, curve)
		}
	}
	return stats
}

func (t *tally) curve(metric, group int) []CurvePoint {
	const leastViews = 5
	points := []CurvePoint{}
	for bin := range curveBins {
		if sums := t.curvePoint(metric, group, bin); sums[0] >= leastViews {
			points = append(points, CurvePoint{Value: sums[1] / sums[0], Engagement: sums[2] / sums[0], Views: sums[0]})
		}
	}
	return points
}

// Coefficients is the regression in words: the watch ratio is the sum of each term times its value.
type Coefficients struct {
	Model Model         `json:"model"`
	Views uint64        `json:"views" doc:"The exact number of views that the regression has learned."`
	Terms []Coefficient `json:"terms"`
}

// Coefficient is what one unit of a term adds to the watch ratio.
type Coefficient struct {
	Term  string  `json:"term"`
	Value float64 `json:"value"`
	QoS   bool    `json:"qos" doc:"The term is zero with perfect QoS."`
}

// Coefficients returns the fit in use.
func (p *Processor) Coefficients() Coefficients {
	total := p.regression.Load().total()
	coefficients := Coefficients{Model: p.config.Model, Views: total.Views}
	for i, term := range p.formula.terms {
		coefficients.Terms = append(coefficients.Terms, Coefficient{term.name, total.fit.Weights[i], i >= p.formula.featureCount})
	}
	return coefficients
}
