package classes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
)

// None stands for no class, and for all the classes that nobody named in a wide project.
const None = model.None

// Vote is a worker's answer to a task.
type Vote struct {
	Worker *Worker
	// Class is the answer. On a multi-label task, Choices is.
	Class   int
	Choices []int
	// Group is the same for related workers, and zero for the rest.
	Group uint64
	// Bulk, if not zero, makes this stand for that many votes from a task's overflow.
	Bulk float64

	// column is the worker's likelihoods for Class, in a narrow project.
	column []float32
	// candidate is where Class is in Fit.Classes.
	candidate int
	// circle indexes Fit.circles, or is None for a vote with no group-mates on the task.
	circle int
	// discount is what the vote counts for within its group, and weight what it counts for in all.
	discount, weight float64
}

// Fit is the inference for one task. It is reused from task to task, to spare allocation.
type Fit struct {
	// Votes, Multi and Gold are the input. Gold lists the known classes, if HasGold.
	Votes          []Vote
	Gold           []int
	Multi, HasGold bool
	// Restart asks for vote shares as the posterior if any votes are of one group, to undo what
	// was learned while they were taken for independent.
	Restart bool

	// Posterior[i] is the probability of Classes[i], which may be None.
	Classes   []int
	Posterior []float64
	// Overlaps[i] belongs to Votes[i]. Shared/Pairs estimates the correlation of two workers' errors.
	Overlaps      []Overlap
	Shared, Pairs float64
	// GoldLoss is the log-loss of the crowd's answer at each correction, on a single-label gold task.
	GoldLoss []float64

	project *Project
	// scores are ln prior + Σ weight·ln π, for each candidate. They take no account of gold.
	scores   []float64
	evidence float64
	// missed is the log probability that all votes miss a class of a multi-label task.
	missed float64

	circles   []circle
	circleOf  map[uint64]int
	candidate []int
	room      []float64
	columns   []float32
}

// Infer computes the posterior q(k) ∝ prior[k] · Π π[k,y]^weight, and what follows from it.
func (p *Project) Infer(f *Fit) {
	f.project, f.GoldLoss, f.Shared, f.Pairs = p, f.GoldLoss[:0], 0, 0
	f.Overlaps = sized(f.Overlaps, len(f.Votes))
	f.weigh()
	switch {
	case f.Multi:
		f.inferLists()
		return
	case p.Wide():
		f.scoreWide()
	default:
		f.scoreNarrow()
	}
	f.Posterior = append(f.Posterior[:0], f.scores...)
	switch {
	case f.HasGold:
		f.useGold()
	case (p.majority || f.restarts()) && len(f.Votes) > 0:
		f.useMajority()
	default:
		softmax(f.Posterior)
		if len(f.Votes) == 1 {
			f.anchorLoneVote()
		}
	}
	f.measureOverlap()
}

func (f *Fit) scoreNarrow() {
	p := f.project
	f.Classes = f.Classes[:0]
	for k := range p.classes {
		f.Classes = append(f.Classes, k)
	}
	f.scores = append(f.scores[:0], p.logPrior...)
	f.columns = f.columns[:0]
	scores := f.scores
	for i := range f.Votes {
		vote := &f.Votes[i]
		vote.candidate = vote.Class
		vote.column = f.columnOf(vote)
		for k, likelihood := range vote.column[:len(scores)] {
			scores[k] += vote.weight * float64(likelihood)
		}
	}
}

// anchorLoneVote draws what a lone vote teaches toward what it would mean from a new crowd's
// worker. Nothing checks such a vote, so a project made of them would otherwise drift until
// it trusted nobody, or everybody. Results are reported from the scores, which do not change.
func (f *Fit) anchorLoneVote() {
	const anchor, newCrowdSkill = 0.3, 0.5
	for i, class := range f.Classes {
		if f.Posterior[i] *= 1 - anchor; class != None {
			f.Posterior[i] += anchor * (1 - newCrowdSkill) * f.project.Prior[class]
		}
	}
	f.Posterior[f.Votes[0].candidate] += anchor * newCrowdSkill
	if last := len(f.Classes) - 1; f.Classes[last] == None {
		f.Posterior[last] = max(0, 1-floats.Sum(f.Posterior[:last]))
	}
}

func (f *Fit) restarts() bool {
	return f.Restart && slices.ContainsFunc(f.circles, func(c circle) bool { return c.members > 1 })
}

func (f *Fit) useMajority() {
	clear(f.Posterior)
	total := 0.0
	for i := range f.Votes {
		f.Posterior[f.Votes[i].candidate] += f.Votes[i].discount
		total += f.Votes[i].discount
	}
	for i := range f.Posterior {
		f.Posterior[i] /= total
	}
}

// useGold scores the crowd against the gold at each temperature, and then believes the gold.
func (f *Fit) useGold() {
	p, gold := f.project, slices.Index(f.Classes, f.Gold[0])
	if len(f.Votes) > 0 {
		temperature := p.Temperature(f.evidence) / p.correction
		for _, correction := range corrections {
			f.GoldLoss = append(f.GoldLoss, -math.Log(f.temper(correction * temperature)[gold]))
		}
	}
	clear(f.Posterior)
	f.Posterior[gold] = 1
}

// sized returns that many zeros, in the items' memory if it is enough.
func sized[T any](items []T, size int) []T {
	if size > cap(items) {
		return make([]T, size, size+size/4)
	}
	clear(items[:size])
	return items[:size]
}
