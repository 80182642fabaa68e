// Package model is what the stream and the batch driver share beyond which answers count: a
// Snapshot of the parameters, the inference of a Task, what it adds to the sums, its result, and
// the verdict on a worker. It knows nothing of shards, storage or time.
//
// The mathematics of each kind of answer is a package of its own, behind Kind.
package model

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Kinds picks the kind of answer of a project with those settings.
type Kinds func(settings *schemas.ProjectSettings) Kind

// Of returns the kind of the project with that catalog.
func (k Kinds) Of(catalog *answers.Catalog) Kind {
	winner, _ := catalog.Settings.Winner()
	settings, _ := answers.ParseSettings(winner.Value) // they were checked when they came or were loaded
	return k(&settings)
}

// Kind is the mathematics of one kind of answer. Its values must be comparable.
type Kind interface {
	// Payload returns the bytes of an answer that is not classes, nil for one that is, or the
	// reason for refusing it.
	Payload(event *schemas.Label) ([]byte, error)
	// Learn derives the parameters from the snapshot's totals. copies, if not nil, is the part of
	// the totals that comes from workers who only repeat others.
	Learn(from *Snapshot, copies *sums.Worker) Parameters
	NewSolver() Solver

	// AddTask adds sign times what the task and its belief say about the project, and AddAnswers
	// what they say about each worker. They use integers and nothing but their arguments.
	AddTask(to *sums.Project, task *Task, catalog *answers.Catalog, sign int64)
	AddAnswers(to *sums.Workers, task *Task, catalog *answers.Catalog, sign int64)
	// Agrees reports whether an answer is right, by the task's belief.
	Agrees(task *Task, answer *answers.Answer) bool

	// Label returns an answer as text, and Publish fills in what a result says of the task.
	Label(sheet *answers.Sheet, answer *answers.Answer, catalog *answers.Catalog) string
	Publish(to *schemas.TaskResult, result *Result, catalog *answers.Catalog, room *schemas.Probabilities)
}

// Parameters are what a project has learned. They never change, so any goroutine may use them.
type Parameters interface {
	// Worker derives a worker's own parameters, which never change either.
	Worker(sum *sums.Worker, copied bool) any
	// Weight returns how many new workers' votes that worker's is worth, in a task's overflow.
	Weight(worker any, grouped bool) float64
	// Performance describes a worker, for a verdict and for the search for copies.
	Performance(sum *sums.Worker) Performance
	// Temperature is that of a task with the project's mean number of labels.
	Temperature() float64
	// Structure changes when all stored beliefs must be inferred again.
	Structure() uint64

	// The rest is for reports.

	Prior() schemas.Probabilities
	// Share is the inferred share of tasks that have the class with that index.
	Share(class int) float64
	// Agreement is Krippendorff's alpha, if that is defined.
	Agreement() (float64, bool)
	Evidence(sum *sums.Worker) (weight float64, classes []string, confusion [][]float64)
	// Information returns a function that says how much the worker's answer would tell, in bits.
	Information(sum *sums.Worker) func(view *View, result *Result) float64
}

// Solver infers one task at a time, and keeps its memory from one to the next.
type Solver interface {
	// Infer returns how far the outcome is from the task's belief, from 0 to 1. With restart, it
	// undoes what was learned while copies were taken for independent workers.
	Infer(view *View, task *Task, restart bool) (shift float64)
	// Adopt makes the outcome the task's belief, and its answers' terms.
	Adopt(task *Task)
	// Conclude describes the outcome, and reports false if there is nothing to say.
	Conclude(result *Result) bool
	// Difficulty is apart because it costs more than all the rest.
	Difficulty() float64
	// Warm reads the voters' parameters, for Inference.Warm, and returns any sum of them.
	Warm(voters []*Voter) int64
}

// Voter is a worker as a solver sees it.
type Voter struct {
	Parameters any
	// Family is the same for workers found to be copies, and zero for the rest.
	Family uint64
}
