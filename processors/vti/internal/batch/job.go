// Package batch drives the model over a whole job at once: flat arrays of answers, swept on every
// core. It knows nothing of records, versions or eviction.
//
// The outcome depends neither on the order of the rows nor on the number of cores.
package batch

import (
	"runtime"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// Job holds the events of any number of projects. Add must come before all other calls.
type Job struct {
	kinds  model.Kinds
	orders answers.Orders
	byName map[string]*Project
	// projects are in the order in which they were first seen, and last had the last event.
	projects []*Project
	last     *Project
	cores    []*core
	// answers counts those of the sealed projects.
	answers int
}

// NewJob returns an empty job.
func NewJob(kinds model.Kinds) *Job { return &Job{kinds: kinds, byName: map[string]*Project{}} }

// Add records a valid, stamped event, and returns the reason if it is rejected.
func (j *Job) Add(event *schemas.Label) (rejection error) {
	isAnswer := answers.IsAnswer(event)
	if event.Kind == schemas.KindRetract && !isAnswer {
		j.orders.Retract(event)
		return nil
	}
	if j.last == nil || j.last.Name != event.Project {
		j.last = j.project(event.Project)
	}
	if isAnswer {
		return j.last.add(event)
	}
	j.last.Order(event)
	j.last.kind = j.kinds(&j.last.Settings)
	return nil
}

func (j *Job) project(name string) *Project {
	p := j.byName[name]
	if p == nil {
		p = &Project{Project: answers.NewProject(name, answers.Catalog{}, &j.orders), job: j}
		p.kind = j.kinds(&p.Settings)
		j.byName[p.Name] = p
		j.projects = append(j.projects, p)
	}
	return p
}

// Sealed reports whether Add is over.
func (j *Job) Sealed() bool { return j.cores != nil }

// Projects ends the job's input, decides which answers count, and returns the projects.
func (j *Job) Projects() []*Project {
	if j.Sealed() {
		return j.projects
	}
	const maxCores = 8
	for range min(runtime.GOMAXPROCS(0), maxCores) {
		j.cores = append(j.cores, new(core))
	}
	for _, p := range j.projects {
		p.seal(j.cores)
		j.answers += len(p.table.rows)
	}
	return j.projects
}

// Find returns the named project, or nil.
func (j *Job) Find(name string) *Project {
	j.Projects()
	return j.byName[name]
}

func (p *Project) add(event *schemas.Label) (rejection error) {
	p.sheet.Answers = p.sheet.Answers[:0]
	kept, rejection := p.Read(event, p.kind.Payload, &p.sheet)
	if kept {
		number, _ := p.names.Add(event.Task, nil)
		p.log.add(int32(number), &p.sheet.Answers[0])
	}
	return rejection
}
