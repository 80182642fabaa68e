// Package vti infers the true labels of crowdsourced tasks, and the reliability of their workers,
// by variational tempering inference.
//
// Infer takes a whole job at once. A Stream takes answers as they come, with no broker and no store,
// and a Processor is the same for the shards of a deployment. docs/architecture.md follows one label
// through the packages under internal.
package vti

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/classes"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// The reasons for rejecting an answer.
var (
	ErrUndeclaredClass = answers.ErrUndeclaredClass
	// ErrTooManyClasses is also the reason for labels that look like free text.
	ErrTooManyClasses = answers.ErrTooManyClasses
)

// DefaultStoppingRule applies where a project's settings say nothing.
var DefaultStoppingRule = model.DefaultStoppingRule

// Tuning holds the model's constants, for experiments.
type Tuning = classes.Tuning

// DefaultTuning serves all data.
var DefaultTuning = classes.DefaultTuning

// DefaultResidentTasks takes about 60 MB.
const DefaultResidentTasks = 300_000

// Config sets up a Job, a Stream or a Processor. A zero field takes its default.
type Config struct {
	// Shards is the number of a Processor's shards in all instances together; 1 by default.
	Shards int
	// ResidentTasks is how many tasks a Processor keeps in memory. It bounds the projects and the
	// workers there too. The rest wait in the archives.
	ResidentTasks int
	Tuning        Tuning

	// kind replaces the kinds of answer, in tests.
	kind model.Kind
}

// kinds is the one place where a kind of answer plugs in.
func (c Config) kinds() model.Kinds {
	kind := cmp.Or[model.Kind](c.kind, classes.Kind{Tuning: cmp.Or(c.Tuning, DefaultTuning)})
	return func(*schemas.ProjectSettings) model.Kind { return kind }
}

// stamper gives the events of a program the stamps that a file's rows would have.
type stamper struct{ row schemas.Stamp }

// prepare returns valid, stamped copies of the labels.
func (s *stamper) prepare(labels []schemas.Label) ([]schemas.Label, error) {
	events, row := slices.Clone(labels), s.row
	for i := range events {
		event := &events[i]
		event.Choices = slices.Clone(event.Choices)
		if err := event.Validate(); err != nil {
			return nil, fmt.Errorf("label %d: %w", i, err)
		}
		row.Order++
		event.InRow(row)
		row = event.Arrival()
	}
	s.row = row
	return events, nil
}
