// Package baselines holds the batch methods that VTI is compared with.
//
// Each starts from majority vote, is deterministic, and keeps gold tasks at their gold.
package baselines

import (
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// tolerance ends a fit once no task's probabilities move further in an iteration.
	tolerance = 1e-4
	// listedClasses is how many classes a result lists.
	listedClasses = 10
)

// Method is a way to aggregate labels.
type Method struct {
	// Name is the value of --method.
	Name          string
	maxIterations int
	start         func(*Job) (solver, error)
}

// Methods lists every baseline.
var Methods = []Method{
	{"vti-paper", 30, startTempering},
	{"mv", 0, startMajority},
	{"one-coin", 100, startOneCoin(likeliestOdds)},
	{"dawid-skene", 100, startDawidSkene},
	{"kos", 20, startKOS},
	{"bp", 30, startBeliefPropagation},
	{"vmp", 100, startOneCoin(expectedLogOdds)},
	{"nmp", 100, startOneCoin(meanOdds)},
}

// Find returns the method of that name.
func Find(name string) (Method, bool) {
	at := slices.IndexFunc(Methods, func(method Method) bool { return method.Name == name })
	if at < 0 {
		return Method{}, false
	}
	return Methods[at], true
}

type solver interface {
	// iterate makes one pass over the answers, and returns the largest change in a probability.
	iterate() float64
	// posterior writes a task's probability of every class.
	posterior(task int, probabilities []float64)
}

// Fit is a method at work on a job.
type Fit struct {
	job       *Job
	solver    solver
	remaining int
	scratch   []float64
}

// Start returns a fit that stands at majority vote, or says why the method cannot take the job.
func (m Method) Start(job *Job) (*Fit, error) {
	solver, err := m.start(job)
	if err != nil {
		return nil, fmt.Errorf("%s %w", m.Name, err)
	}
	return &Fit{job: job, solver: solver, remaining: m.maxIterations, scratch: make([]float64, len(job.classes))}, nil
}

// Iterate makes one pass over the answers. It does nothing and returns false once the fit is done.
func (f *Fit) Iterate() bool {
	if f.remaining == 0 {
		return false
	}
	if f.remaining--; f.solver.iterate() < tolerance {
		f.remaining = 0
	}
	return true
}

// Tasks returns how many tasks have a result.
func (f *Fit) Tasks() int { return len(f.job.tasks) }

// Result returns a task's current result, without a status. Its difficulty is the expected
// share of wrong answers, unless the method has a difficulty of its own.
func (f *Fit) Result(number int) schemas.TaskResult {
	t := &f.job.tasks[number]
	f.solver.posterior(number, f.scratch)
	listed := f.likeliest()
	return schemas.TaskResult{
		Project: f.job.project, Task: t.name, Label: listed[0].Class, Confidence: listed[0].Probability,
		Probabilities: listed, Difficulty: f.difficulty(number), Labels: t.answers.len(), Gold: t.gold != noGold, Version: 1,
	}
}

func (f *Fit) likeliest() schemas.Probabilities {
	listed := make(schemas.Probabilities, 0, min(listedClasses, len(f.scratch))+1)
	for class, probability := range f.scratch {
		at := len(listed)
		for at > 0 && listed[at-1].Probability < probability {
			at--
		}
		if at < listedClasses {
			listed = slices.Insert(listed, at, schemas.ClassProbability{Class: f.job.classes[class], Probability: probability})
			listed = listed[:min(len(listed), listedClasses)]
		}
	}
	return listed
}

func (f *Fit) difficulty(number int) float64 {
	if tempered, ok := f.solver.(*tempering); ok {
		return tempered.difficulty[number].mean()
	}
	answers, wrong := f.job.answersOf(&f.job.tasks[number]), 0.0
	for _, a := range answers {
		wrong += 1 - f.scratch[f.job.choices[a.choice]]
	}
	return wrong / float64(max(1, len(answers)))
}
