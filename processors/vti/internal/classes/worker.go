package classes

import (
	"math"
	"math/bits"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
)

// WorkerCounts are a worker's sums over tasks.
type WorkerCounts struct {
	// Mass is the posterior mass of the tasks answered, and Right that on the answers.
	Mass, Right float64
	// Answered has a bit for each class that the worker has named.
	Answered uint32
	// Confusion[y·K+k] is the mass of class k under answers y. Other columns than Answered are zero.
	Confusion []float64
	Overlap   Overlap
	Lists     ListCounts
}

// Worker holds a worker's parameters, which never change. Its memory follows the classes that the worker has named.
type Worker struct {
	// Skill is Cohen's kappa against the inferred classes.
	Skill float32
	// Weight is the inverse of the worker's local temperature: it is 1 unless the worker's
	// errors go with those of co-workers.
	Weight float32
	// Redundancy is the correlation of the worker's errors with those of its group.
	Redundancy float32

	// sensitivity and falseAlarms, which is φ, are for multi-label tasks.
	sensitivity, falseAlarms float32
	answered                 uint32
	// table holds π[k,k], then for each answered y, ln p(y|k) on usual, easy and hard tasks.
	table []float32
	// unanswered is what the column of any other class is made from. It is nil if there is none.
	unanswered *priors
}

// The levels of difficulty, in the order of a table's rows.
const (
	usual = iota
	easy
	hard
	levels

	// levelPull is how far an easy task draws a skilled worker toward the truth, and a hard
	// one draws any worker toward habit.
	levelPull = 0.7
	// groupPrior presumes that the members of a group are copies, until they err apart.
	groupPrior = 2
)

// Learn derives a worker's parameters, in time K × the classes answered.
func (p *Project) Learn(w *Worker, counts *WorkerCounts) {
	o := &counts.Overlap
	if p.Wide() {
		// Among many classes one vote says so much that small differences of weight would drown skill.
		accuracy := (counts.Right + p.SkillPrior*p.accuracy) / (counts.Mass + p.SkillPrior)
		w.Skill, w.Weight, w.answered, w.table = float32(min(model.Kappa(accuracy, p.chance), 0.9999)), 1, math.MaxUint32, nil
	} else {
		p.learnTable(w, counts)
		// At the fixed point these weights are generalised least squares: a worker counts for
		// what its co-workers do not already say.
		excess := max(0, o[Shared]-p.NoiseSigmas*float64(1-w.Skill)*math.Sqrt(max(0, o[Noise])))
		w.Weight = float32((o[Own] + p.WeightPrior) / (o[Own] + p.WeightPrior + excess))
	}
	w.Redundancy = float32(min(1, max(0, (o[GroupShared]+groupPrior)/(o[GroupOwn]+groupPrior))))
	p.lists.learn(w, &counts.Lists, p.SkillPrior)
}

// priors are what a worker's skill and habit predict. On class k they add right[k] to the right
// answer, and share the rest among the wrong ones: byHabit[k] by habit, and byPool[k] as the crowd does.
type priors struct {
	// errors are the project's, and habit is the frequency of each answer.
	errors                        []float64
	habit, right, byHabit, byPool []float32
}

func (p *priors) answers(k, y int) float64 {
	if y == k {
		return float64(p.right[k]) + 1e-12
	}
	return float64(p.byHabit[k]*p.habit[y]) + float64(p.byPool[k])*p.errors[y*len(p.habit)+k] + 1e-12
}

// profile is what every entry of a worker's confusion matrix is made from. An entry π[k,y] is
// the worker's count, shrunk toward what its skill and habit predict, then toward even accuracy.
type profile struct {
	priors
	counts *WorkerCounts
	skill  float64
	// perCount is what each count adds, on each true class.
	perCount [MaxNarrow]float64
}

func (f *profile) measure(p *Project) {
	classes, room := p.classes, make([]float32, 4*p.classes)
	f.priors = priors{p.errors, room[:classes], room[classes : 2*classes], room[2*classes : 3*classes], room[3*classes:]}
	// habit starts as the mass of each answer, and rows is that of each true class.
	var habit, rows [MaxNarrow]float64
	var mass, right, chance float64
	for set := f.counts.Answered; set != 0; set &= set - 1 {
		y := bits.TrailingZeros32(set)
		column := f.counts.Confusion[y*classes:][:classes]
		for k, n := range column {
			habit[y] += n
			rows[k] += n
		}
		mass += habit[y]
		right += column[y]
	}
	for k := range classes {
		habit[k] = (habit[k] + p.HabitPrior*p.votes[k]) / (mass + p.HabitPrior)
		chance += habit[k] * (rows[k] + p.SkillPrior*p.share[k]) / (mass + p.SkillPrior)
	}
	accuracy := (right + p.SkillPrior*p.accuracy) / (mass + p.SkillPrior)
	f.skill = model.Kappa(accuracy, chance)
	pull := p.EvenPull * f.skill
	for k := range classes {
		hit := mix(habit[k], 1, f.skill)
		if accuracy < chance {
			hit = habit[k] * accuracy / chance // an adversary, whose answers count inverted
		}
		f.perCount[k] = (1 - pull) / (rows[k] + p.RowPrior)
		prior := f.perCount[k] * p.RowPrior
		rightly := prior*hit + pull*accuracy
		wrongly := prior + pull - rightly
		f.habit[k], f.right[k] = float32(habit[k]), float32(rightly)
		f.byHabit[k], f.byPool[k] = float32(wrongly*(1-p.PoolShare)/(1-habit[k])), float32(wrongly*p.PoolShare)
	}
}

// answers returns π[k,y], the probability of answer y to a task of class k.
func (f *profile) answers(k, y int) float64 {
	return f.priors.answers(k, y) + f.perCount[k]*f.counts.Confusion[y*len(f.habit)+k]
}

func (p *Project) learnTable(w *Worker, counts *WorkerCounts) {
	f := profile{counts: counts}
	f.measure(p)
	w.Skill, w.answered = float32(f.skill), counts.Answered
	answered := bits.OnesCount32(w.answered)
	if answered < p.classes {
		w.unanswered = new(f.priors)
	}
	w.table = make([]float32, p.classes*(1+levels*answered))
	for k := range p.classes {
		w.table[k] = float32(f.answers(k, k))
	}
	for set := w.answered; set != 0; set &= set - 1 {
		y := bits.TrailingZeros32(set)
		w.fillColumn(w.column(y, p.classes), y, f.habit[y], f.answers)
	}
}

func (w *Worker) fillColumn(column []float32, y int, habit float32, answers func(k, y int) float64) {
	classes, sure := len(column)/levels, levelPull*float64(w.Skill)
	for k := range classes {
		usually, truth := answers(k, y), 0.0
		if k == y {
			truth = 1
		}
		column[usual*classes+k] = float32(log(usually))
		column[easy*classes+k] = float32(log(mix(usually, truth, sure)))
		column[hard*classes+k] = float32(log(mix(usually, float64(habit), levelPull)))
	}
}

// column returns the table's rows for an answer that the worker has given.
func (w *Worker) column(answer, classes int) []float32 {
	before := bits.OnesCount32(w.answered & (1<<answer - 1))
	return w.table[classes*(1+levels*before):][:levels*classes]
}

// columnOf returns the rows for any vote. They last until the next inference.
func (f *Fit) columnOf(vote *Vote) []float32 {
	w, classes := vote.Worker, f.project.classes
	if w.answered>>vote.Class&1 != 0 {
		return w.column(vote.Class, classes)
	}
	start := len(f.columns)
	f.columns = append(f.columns, make([]float32, levels*classes)...)
	w.fillColumn(f.columns[start:], vote.Class, w.unanswered.habit[vote.Class], w.unanswered.answers)
	return f.columns[start:]
}
