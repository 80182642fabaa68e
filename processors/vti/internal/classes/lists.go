package classes

import (
	"math"
	"slices"
)

// A multi-label task is one yes/no question per class. A worker names a class that applies
// with probability sensitivity, and one that does not with probability 1 − (1−prior)^φ, so
// false alarms fall mostly on common classes. A class that nobody named is a no.

// ListCounts compare multi-label answers with their tasks' posteriors.
type ListCounts struct{ Answers, Hits, Misses, FalseAlarms float64 }

type listModel struct {
	// prior is the probability that each class applies, and expected their sum.
	prior    []float64
	expected float64
	// A worker whose false alarms were as frequent as the classes would give exposure of them
	// in an answer, on classes whose mean prior is typical.
	exposure, typical float64
	// falseAlarms is the crowd's number of them, as a multiple of exposure.
	sensitivity, falseAlarms float64
	majority                 bool
}

func newListModel(counts *Counts) listModel {
	m := listModel{prior: make([]float64, len(counts.Classes)), majority: counts.Lists.Hits == 0}
	for k, class := range counts.Classes {
		m.prior[k] = (class.ListMass + 1/float64(len(m.prior))) / (counts.ListTasks + 2)
		m.expected += m.prior[k]
		m.exposure += (1 - m.prior[k]) * m.prior[k]
		m.typical += (1 - m.prior[k]) * m.prior[k] * m.prior[k]
	}
	m.typical /= m.exposure
	pool := counts.Lists
	if m.majority {
		pool = ListCounts{}
	}
	m.sensitivity, m.falseAlarms = 0.75, 0.25
	m.sensitivity, m.falseAlarms = m.rates(&pool, poolPrior)
	return m
}

// rates returns the sensitivity and false alarms of the counts, shrunk toward the model's own.
func (m *listModel) rates(counts *ListCounts, strength float64) (sensitivity, falseAlarms float64) {
	return (counts.Hits + strength*m.sensitivity) / (counts.Hits + counts.Misses + strength),
		(counts.FalseAlarms + strength*m.falseAlarms) / (counts.Answers*m.exposure + strength)
}

func (m *listModel) learn(w *Worker, counts *ListCounts, strength float64) {
	sensitivity, falseAlarms := m.rates(counts, strength)
	bounded := func(p float64) float64 { return min(max(p, 1e-6), 1-1e-3) }
	w.sensitivity = float32(bounded(sensitivity))
	w.falseAlarms = float32(log(1-bounded(falseAlarms*m.typical)) / log(1-m.typical))
}

// alarm returns the probability that the worker names a class that does not apply.
func (m *listModel) alarm(w *Worker, class int) float64 {
	return min(-math.Expm1(float64(w.falseAlarms)*math.Log1p(-m.prior[class])), 1-1e-9)
}

// inferLists leaves each named class's log odds in scores.
func (f *Fit) inferLists() {
	m := &f.project.lists
	f.startCandidates()
	var alarms, labels float64
	f.missed = 0
	for i := range f.Votes {
		vote := &f.Votes[i]
		for _, class := range vote.Choices {
			f.nominate(class)
		}
		f.missed += vote.weight * math.Log1p(-float64(vote.Worker.sensitivity))
		alarms += vote.weight * float64(vote.Worker.falseAlarms)
		labels += vote.discount
	}
	// Start as if every vote were a no, and then correct for each yes.
	f.scores, f.Posterior = sized(f.scores, len(f.Classes)), sized(f.Posterior, len(f.Classes))
	for i, class := range f.Classes {
		f.scores[i] = logit(m.prior[class]) + f.missed - alarms*math.Log1p(-m.prior[class])
	}
	for i := range f.Votes {
		vote := &f.Votes[i]
		for _, class := range vote.Choices {
			f.scores[f.candidate[class]] += vote.weight * (logit(float64(vote.Worker.sensitivity)) - logit(m.alarm(vote.Worker, class)))
			f.Posterior[f.candidate[class]] += vote.discount / labels
		}
	}
	for i, class := range f.Classes {
		switch {
		case f.HasGold && slices.Contains(f.Gold, class):
			f.Posterior[i] = 1
		case f.HasGold:
			f.Posterior[i] = 0
		case !m.majority && !f.restarts():
			f.Posterior[i] = logistic(f.scores[i])
		}
	}
}

// reportLists is confident only as far as every question, asked or not, is answered rightly.
func (f *Fit) reportLists(r *Report, temperature float64) {
	p := f.project
	unnamed := p.lists.expected
	r.Chosen, r.Confidence = 0, 1-p.Floor/2
	for i, class := range f.Classes {
		yes := logistic(f.scores[i] / temperature)
		r.Confidence *= max(yes, 1-yes)
		unnamed -= p.lists.prior[class]
		r.list(class, mix(yes, 0.5, p.Floor), len(f.Classes))
	}
	r.Confidence /= 1 + max(0, unnamed)*math.Exp(f.missed/temperature)
	for r.Chosen < len(r.Likeliest) && r.Likeliest[r.Chosen].Probability > 0.5 {
		r.Chosen++
	}
	r.Likeliest = r.Likeliest[:min(len(r.Likeliest), max(r.Chosen, Likeliest))]
}

// listDifficulty is the mean Jaccard distance between the votes and the posterior.
func (f *Fit) listDifficulty() float64 {
	var mass, distance float64
	for _, yes := range f.Posterior {
		mass += yes
	}
	for i := range f.Votes {
		both := 0.0
		for _, class := range f.Votes[i].Choices {
			both += f.Posterior[f.candidate[class]]
		}
		either := mass + float64(len(f.Votes[i].Choices)) - both
		distance += (either - both) / max(either, 1)
	}
	return (distance + 0.5) / float64(len(f.Votes)+1)
}

func logit(p float64) float64 { return math.Log(p / (1 - p)) }

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// ListAccuracy returns the share of a worker's yes/no questions that were answered rightly,
// and what it would be if as many classes were named by their frequency alone.
func (p *Project) ListAccuracy(c ListCounts) (accuracy, chance float64) {
	asked, named, applied := c.Answers*float64(p.classes), c.Hits+c.FalseAlarms, c.Hits+c.Misses
	lucky := min(applied, named*(1-p.lists.exposure/p.lists.expected))
	return max(0, 1-(c.Misses+c.FalseAlarms)/asked), max(0, 1-(named+applied-2*lucky)/asked)
}
