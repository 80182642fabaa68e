package engagement

import (
	"fmt"

	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

// Model names a way to predict engagement.
type Model string

// The models.
const (
	// ModelDefault is QI-E with length, context and running features. Worse QoS never raises its score.
	ModelDefault Model = "default"
	// ModelPaper is E-I and QI-E as published.
	ModelPaper Model = "paper"
	// ModelQoSOnly is the paper's BS-2, which knows nothing of interest.
	ModelQoSOnly Model = "qos-only"
	// ModelBiasesOnly is the default without latent factors, which shows what they add.
	ModelBiasesOnly Model = "biases-only"
)

// maxTerms is the most coefficients that a model has.
const maxTerms = 20

// formula is all that differs between models. Each predicts
//
//	engagement = Σ_i w_i·f_i + Σ_k Σ_j c_kj · g_j · ln(1 + metric_k)
//
// where the features f and the multipliers g depend on interest and not on QoS.
// The first sum is the engagement with perfect QoS.
type formula struct {
	params interest.Params
	// terms has the features, and then each metric with each multiplier.
	terms        []term
	featureCount int
	// features must be linear in each of the video's terms, which Top relies on.
	features    func(e *interest.Estimate, f *[maxTerms]float64)
	metrics     func(qos *schemas.QoS, played float64) Metrics
	multipliers int
	extraction  extraction
}

// extraction says which views teach interest.
type extraction int

const (
	noViews        extraction = iota
	smoothViews               // as ratings from 1 to 10
	correctedViews            // as watch ratios, with what QoS cost them added back
)

// term is one coefficient of the regression.
type term struct {
	name string
	// prior is the coefficient until views say otherwise.
	prior float64
	// penalty holds the coefficient at or below zero.
	penalty bool
}

func formulaOf(model Model) (*formula, error) {
	switch model {
	case ModelDefault:
		return defaultFormula(16), nil
	case ModelBiasesOnly:
		return defaultFormula(0), nil
	case ModelPaper:
		return paperFormula(), nil
	case ModelQoSOnly:
		return qosOnlyFormula(), nil
	}
	return nil, fmt.Errorf("model %q is not one of %s, %s, %s, %s", model, ModelDefault, ModelPaper, ModelQoSOnly, ModelBiasesOnly)
}

func defaultFormula(rank int) *formula {
	f := &formula{
		params: interest.Params{
			Rank: rank, Users: interest.NewMemory(8, 200), Videos: interest.NewMemory(12, 500),
			First: interest.Outcome{0.5, 3}, Spread: 0.05, Regularisation: 0.02, Gain: 2.5,
		},
		terms: []term{
			{name: "constant"},
			{name: "level of the length and context", prior: 1},
			{name: "level of log seconds played, less 2"},
			{name: "user bias", prior: 1},
			{name: "video bias", prior: 1},
			{name: "taste (user factors · video factors)", prior: 0.5},
			{name: "user's recent surprise"},
			{name: "user's log seconds played × level"},
			{name: "user's share of unplayed views × level"},
			{name: "video's share of unplayed views"},
			{name: "new user"},
			{name: "new video × level"},
		},
		features: func(e *interest.Estimate, f *[maxTerms]float64) {
			level := e.Level[interest.Rating]
			for i, feature := range [...]float32{
				1, level, e.Level[interest.LogSeconds] - 2, e.User[interest.Rating], e.Video[interest.Rating], e.Taste, e.Recent,
				e.User[interest.LogSeconds] * level, e.User[interest.Unplayed] * level, e.Video[interest.Unplayed],
				e.NewUser, e.NewVideo * level,
			} {
				f[i] = float64(feature)
			}
		},
		metrics: monotoneMetrics, extraction: correctedViews,
	}
	return f.withQoS(monotoneMetricNames, true, " at no interest", " at full interest")
}

func paperFormula() *formula {
	// With a prior as long as the memory, rows learn at a constant rate: plain SGD.
	steady := interest.NewMemory(30, 30)
	f := &formula{
		params: interest.Params{
			Rank: 30, Users: steady, Videos: steady,
			First: interest.Outcome{5.5}, Spread: 0.1, Regularisation: 0.05, BiasRegularisation: 0.05,
		},
		terms: []term{{name: "constant", prior: -0.05}, {name: "interest", prior: 0.1}},
		features: func(e *interest.Estimate, f *[maxTerms]float64) {
			f[0], f[1] = 1, float64(e.Rating())
		},
		metrics: PaperMetrics, extraction: smoothViews,
	}
	return f.withQoS(PaperMetricNames, false, "", " × interest")
}

func qosOnlyFormula() *formula {
	unused := interest.NewMemory(1, 1)
	f := &formula{
		params:   interest.Params{Users: unused, Videos: unused},
		terms:    []term{{name: "constant", prior: 0.5}},
		features: func(_ *interest.Estimate, f *[maxTerms]float64) { f[0] = 1 },
		metrics:  PaperMetrics, extraction: noViews,
	}
	return f.withQoS(PaperMetricNames, false, "")
}

func (f *formula) withQoS(metrics [metricCount]string, penalties bool, multipliers ...string) *formula {
	f.featureCount, f.multipliers = len(f.terms), len(multipliers)
	for _, metric := range metrics {
		for _, multiplier := range multipliers {
			f.terms = append(f.terms, term{name: "ln(1 + " + metric + ")" + multiplier, penalty: penalties})
		}
	}
	return f
}

// setting returns what the model makes of a length and a context. Only the default uses them.
func (f *formula) setting(length float32, context string) interest.Setting {
	if f.extraction != correctedViews {
		return interest.Setting{}
	}
	return interest.Setting{Length: interest.LengthBand(length), Context: interest.ContextSlot(context)}
}

// interestOf returns interest from 1 to 10, and the multipliers of each QoS metric.
func (f *formula) interestOf(e *interest.Estimate, smooth float64) (score float64, multipliers [2]float64) {
	score = 1 + 9*clip(smooth, 0, 1)
	switch f.extraction {
	case correctedViews:
		// Both are at least zero, so that penalties can only lower a score.
		return score, [2]float64{1 - smooth/MaxRatio, smooth / MaxRatio}
	case smoothViews:
		score = clip(float64(e.Rating()), 1, 10)
	}
	return score, [2]float64{1, score}
}
