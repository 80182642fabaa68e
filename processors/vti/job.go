package vti

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/batch"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/rewrite"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// Fit is a method at work on a job. A Job is VTI's own, and package baselines has the others.
type Fit interface {
	// Iterate makes one pass over the answers. It does nothing and returns false once the fit is done.
	Iterate() bool
	// Tasks yields each task's result as it now stands, project by project, in the order first seen.
	Tasks() iter.Seq[schemas.TaskResult]
}

// Converge iterates a fit until it is done, or ctx is.
func Converge(ctx context.Context, fit Fit) error {
	for ctx.Err() == nil && fit.Iterate() {
	}
	return ctx.Err()
}

// Job is a whole set of labels, in any number of projects. Its results do not depend on the order
// of its events, given their stamps. It is not safe for concurrent use.
type Job struct {
	kinds model.Kinds
	batch *batch.Job
}

// Infer returns a job that has converged on some labels. Their order stands in for any time that
// they lack. It fails on the first that is invalid or rejected.
func Infer(ctx context.Context, labels []schemas.Label) (*Job, error) {
	events, err := new(stamper).prepare(labels)
	if err != nil {
		return nil, err
	}
	job := NewJob(Config{})
	if rejected := job.Add(events); len(rejected) > 0 {
		return nil, fmt.Errorf("label %d: %w", rejected[0].Event, rejected[0].Reason)
	}
	if err := job.Close(); err != nil {
		return nil, err
	}
	return job, Converge(ctx, job)
}

// NewJob returns an empty job, for a program that reads its labels a few at a time.
func NewJob(config Config) *Job {
	kinds := config.kinds()
	return &Job{kinds: kinds, batch: batch.NewJob(kinds)}
}

var errClosed = errors.New("the job is closed, and takes no more events")

// Add records valid, stamped events, and returns those that it rejects. Any other call closes the job.
func (j *Job) Add(events []schemas.Label) (rejected []processors.Rejection) {
	for i := range events {
		reason := errClosed
		if !j.batch.Sealed() {
			reason = j.batch.Add(&events[i])
		}
		if reason != nil {
			rejected = append(rejected, processors.Rejection{Event: i, Reason: reason})
		}
	}
	return rejected
}

// Close ends the job's input. It fails if some project's labels look like free text.
func (j *Job) Close() error {
	for _, project := range j.batch.Projects() {
		if err := project.CheckFile(); err != nil {
			return err
		}
	}
	return nil
}

// Iterate implements Fit.
func (j *Job) Iterate() bool { return j.batch.Sweep() }

// Tasks implements Fit.
func (j *Job) Tasks() iter.Seq[schemas.TaskResult] {
	return func(yield func(schemas.TaskResult) bool) {
		for _, project := range j.batch.Projects() {
			for result := range project.Results() {
				if !yield(result) {
					return
				}
			}
		}
	}
}

// Workers yields each worker's result, project by project and then by name.
func (j *Job) Workers() iter.Seq[schemas.WorkerResult] {
	return func(yield func(schemas.WorkerResult) bool) {
		for _, project := range j.batch.Projects() {
			for worker, result := range project.Verdicts() {
				if !yield(result.Publish(project.Name, worker)) {
					return
				}
			}
		}
	}
}

// Answers yields the answers that count, gold included, in the order of Tasks. Classes are
// spelled as results show them, and a group has a hash for its name.
func (j *Job) Answers() iter.Seq[schemas.Label] {
	return func(yield func(schemas.Label) bool) {
		for _, project := range j.batch.Projects() {
			for name, task := range project.Sheets(false) {
				like := schemas.Label{Project: project.Name, Task: name}
				if !task.EachCounted(project.Snapshot().Kind, like, &project.Catalog, &project.Roster, yield) {
					return
				}
			}
		}
	}
}

// Projects yields each project's name and settings, with the stopping rule's defaults filled in.
func (j *Job) Projects() iter.Seq2[string, schemas.ProjectSettings] {
	return func(yield func(string, schemas.ProjectSettings) bool) {
		for _, project := range j.batch.Projects() {
			settings := project.Settings
			settings.StoppingRule = project.Snapshot().Rule
			if !yield(project.Name, settings) {
				return
			}
		}
	}
}

// Status applies a project's stopping rule to another method's result.
func (j *Job) Status(result *schemas.TaskResult) schemas.Status {
	rule := DefaultStoppingRule
	if project := j.batch.Find(result.Project); project != nil {
		if rule = project.Snapshot().Rule; len(project.Settings.PerClass) > 0 {
			rule = project.Snapshot().RuleFor(schemas.ClassKey(result.Label))
		}
	}
	return model.Statuses[model.Decide(rule, result.Gold, result.Labels, result.Confidence >= rule.TargetConfidence)]
}

// Reader stores a copy of the job in memory, as a stream would have it, to be queried.
func (j *Job) Reader() *query.Reader {
	archive := &processors.Memory{}
	writer := rewrite.NewWriter(j.kinds, []int{0}, 1, func(_ int, entries []schemas.Entry) error {
		archive.Apply(entries)
		return nil
	})
	for _, project := range j.batch.Projects() {
		stored := writer.Project(project.Name, &project.Catalog, &project.Roster)
		for name, task := range project.Sheets(true) {
			stored.Task(name, task)
		}
		for worker, result := range project.Verdicts() {
			stored.Verdict(worker, result)
		}
		stored.Close(records.Progress{}, model.Activity{})
	}
	_ = writer.Flush() // memory takes everything
	return query.NewReader(j.kinds, func() ([]processors.Archive, error) { return []processors.Archive{archive}, nil })
}
