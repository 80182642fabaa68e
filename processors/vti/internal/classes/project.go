package classes

import (
	"cmp"
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
)

// Tuning holds the model's constants. Priors are in pseudo-labels.
type Tuning struct {
	RowPrior, SkillPrior, HabitPrior float64
	// EvenPull draws a skilled worker toward the same accuracy on every class.
	EvenPull float64
	// PoolShare is how much of a worker's expected errors follows the crowd's, and not habit.
	PoolShare float64
	// WeightPrior and NoiseSigmas guard a worker's weight against correlation by chance.
	WeightPrior, NoiseSigmas float64
	// VoteShare is how much of the class prior follows raw votes, and not inferred classes.
	VoteShare float64
	// TemperatureBase and TemperatureShared set how the global temperature grows with evidence.
	TemperatureBase, TemperatureShared float64
	// Floor is the share of probability spread evenly, for errors that no model foresees.
	Floor float64
	// CorrelationPrior is the correlation of errors assumed with CorrelationStrength pairs.
	CorrelationPrior, CorrelationStrength float64
	// GoldSpread is the prior's standard deviation for the logarithm of gold's correction.
	GoldSpread float64
}

// DefaultTuning serves all data.
var DefaultTuning = Tuning{
	RowPrior: 8, SkillPrior: 5, HabitPrior: 10, EvenPull: 0.6, PoolShare: 0.5, WeightPrior: 10, NoiseSigmas: 3, VoteShare: 0.5,
	TemperatureBase: 0.5, TemperatureShared: 6, Floor: 0.02, CorrelationPrior: 0.04, CorrelationStrength: 1000, GoldSpread: 0.5,
}

const (
	// MaxNarrow is the most classes for which confusion matrices are kept. A project with
	// more is wide, and each worker has one accuracy.
	MaxNarrow = 20
	// Likeliest is how many classes a result lists.
	Likeliest = 10
	// Temperatures is the size of the grid on which gold corrects the temperature.
	Temperatures = 9

	// poolPrior starts a crowd halfway between chance and perfection.
	poolPrior = 20
)

var corrections = [Temperatures]float64{0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8, 4}

// ClassCounts are one class's votes, and its posterior mass on single-label and multi-label tasks.
type ClassCounts struct{ Votes, Mass, ListMass float64 }

// Counts are a project's sums over tasks.
type Counts struct {
	// Classes has at least two entries, so that a lone class is never certain.
	Classes []ClassCounts
	Ordered bool
	// Confusion[y·K+k] is the mass of class k under votes for y. A wide project has none.
	Confusion []float64
	// Mass is the posterior mass under all votes, and Right that on the classes they name.
	Mass, Right float64
	// Shared and Pairs sum the tasks' Fit.
	Shared, Pairs        float64
	GoldVotes, GoldRight float64
	GoldLoss             [Temperatures]float64
	Lists                ListCounts
	ListTasks            float64
}

// Project holds the parameters that all of a project's workers share. It never changes.
type Project struct {
	Tuning
	// Prior is the probability of each class before any vote.
	Prior []float64
	// Commonest lists the classes of greatest prior.
	Commonest []int

	classes                int
	ordered                bool
	share, votes, logPrior []float64
	// errors[y·K+k] is the share of the crowd's errors on class k that go to y.
	errors           []float64
	accuracy, chance float64
	// majority is true if posteriors must be vote shares, because the classes seem to have been
	// learned swapped. A new project must not start so: a lone label would prove its worker right.
	majority                bool
	correlation, correction float64
	lists                   listModel
}

// NewProject derives the parameters, in time linear in the size of the counts.
func NewProject(tuning Tuning, counts *Counts) *Project {
	classes := len(counts.Classes)
	p := &Project{Tuning: tuning, classes: classes, ordered: counts.Ordered}
	room := make([]float64, 4*classes)
	p.share, p.votes, p.Prior, p.logPrior = room[:classes], room[classes:2*classes], room[2*classes:3*classes], room[3*classes:]
	var votes, mass float64
	for _, class := range counts.Classes {
		votes, mass = votes+class.Votes, mass+class.Mass
	}
	for k, class := range counts.Classes {
		p.share[k], p.votes[k] = (class.Mass+1)/(mass+float64(classes)), (class.Votes+1)/(votes+float64(classes))
		p.Prior[k] = mix(p.share[k], p.votes[k], p.VoteShare)
		p.logPrior[k] = math.Log(p.Prior[k])
		p.chance += p.share[k] * p.votes[k]
	}
	p.Commonest = greatest(p.Prior)
	p.accuracy = (counts.Right + poolPrior*(1+1/float64(classes))/2) / (counts.Mass + poolPrior)
	// Gold can show that the crowd really is worse than chance.
	const enoughGold = 30
	misleading := counts.GoldVotes >= enoughGold && counts.GoldRight < counts.GoldVotes*p.chance
	p.majority = counts.Right < counts.Mass*p.chance && !misleading
	p.correlation = max(0, (counts.Shared+p.CorrelationStrength*p.CorrelationPrior)/(counts.Pairs+p.CorrelationStrength))
	p.learnCorrection(counts.GoldLoss)
	p.learnErrors(counts.Confusion)
	p.lists = newListModel(counts)
	return p
}

// Wide reports whether the project has too many classes for confusion matrices.
func (p *Project) Wide() bool { return p.classes > MaxNarrow }

// learnCorrection takes the posterior mean of ln s on the grid, given gold's log-loss at each s.
func (p *Project) learnCorrection(loss [Temperatures]float64) {
	var posterior [Temperatures]float64
	for i, s := range corrections {
		z := math.Log(s) / p.GoldSpread
		posterior[i] = -loss[i] - z*z/2
	}
	softmax(posterior[:])
	for i, s := range corrections {
		p.correction += posterior[i] * math.Log(s)
	}
	p.correction = math.Exp(p.correction)
}

func (p *Project) learnErrors(confusion []float64) {
	if p.Wide() {
		return
	}
	p.errors = make([]float64, len(confusion))
	for k := range p.classes {
		total := 0.0
		for y := range p.classes {
			if y != k {
				p.errors[y*p.classes+k] = confusion[y*p.classes+k] + p.nearness(k, y)
				total += p.errors[y*p.classes+k]
			}
		}
		for y := range p.classes {
			p.errors[y*p.classes+k] /= total
		}
	}
}

// nearness is the prior count of the crowd's errors from k to y. On a scale, each further
// step is half as likely.
func (p *Project) nearness(k, y int) float64 {
	if !p.ordered {
		return 1
	}
	return math.Ldexp(2*poolPrior, -max(k-y, y-k))
}

// Temperature returns the global temperature for a task with that much evidence, in skilled
// labels: T = s·(1 + a·√E + b·ρ·E). The errors of more labels are likelier to share a cause.
func (p *Project) Temperature(evidence float64) float64 {
	return p.correction * (1 + p.TemperatureBase*math.Sqrt(evidence) + p.TemperatureShared*p.correlation*evidence)
}

// TypicalTemperature is Temperature for that many labels from workers of the crowd's skill.
func (p *Project) TypicalTemperature(labels float64) float64 {
	return p.Temperature(max(0, labels-1) * model.Kappa(p.accuracy, p.chance))
}

func mix(a, b, share float64) float64 { return a + share*(b-a) }

// greatest returns the indexes of the Likeliest greatest values.
func greatest(values []float64) []int {
	indexes := make([]int, len(values))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), a-b) })
	return slices.Clone(indexes[:min(len(indexes), Likeliest)])
}
