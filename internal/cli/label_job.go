package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// afterTheFile stamps what flags say, so that it wins over any gold or settings in the file.
var afterTheFile = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMicro()

// labelJob is a file's labels, held by a model.
type labelJob struct {
	model    *vti.Job
	settings *schemas.ProjectSettings
	// projects are those that have answers.
	projects map[string]bool
	// answers counts the workers' answers that the model took.
	answers int
}

// loadLabels reads a file, and its gold if any, into a job that has yet to be fitted.
func loadLabels(ctx context.Context, streams *Streams, path, goldPath string, flags input.LabelFlags, declared settingsFlags) (*labelJob, error) {
	settings, err := declared.declared()
	if err != nil {
		return nil, err
	}
	job := &labelJob{model: vti.NewJob(vti.Config{}), settings: settings, projects: map[string]bool{}}
	flags.ClassesDeclared = len(declared.Classes) > 0
	if err := job.read(ctx, streams, input.Labels, path, flags, job.meetProjects); err != nil {
		return nil, err
	}
	if job.answers == 0 {
		return nil, errors.New("no answer could be counted")
	}
	if goldPath != "" {
		if err := job.readGold(ctx, streams, goldPath, flags); err != nil {
			return nil, err
		}
	}
	return job, explainFreeText(job.model.Close())
}

func explainFreeText(err error) error {
	if errors.Is(err, vti.ErrTooManyClasses) {
		return fmt.Errorf("%w. Name the right column with --label-column, or list the classes with --classes", err)
	}
	return err
}

func (j *labelJob) readGold(ctx context.Context, streams *Streams, path string, flags input.LabelFlags) error {
	return j.read(ctx, streams, input.Truth, path, flags, func(gold []schemas.Label) (err error) {
		for i := 0; i < len(gold) && err == nil; i++ {
			gold[i].Stamp.Micros = afterTheFile
			gold[i].Project, err = j.projectOfTruth(gold[i].Project, flags.Project)
		}
		return err
	})
}

type labelReader func(context.Context, input.Source, input.LabelFlags, func([]schemas.Label) error) (*input.Report, error)

func (j *labelJob) read(ctx context.Context, streams *Streams, reader labelReader, path string, flags input.LabelFlags, prepare func([]schemas.Label) error) error {
	refused := refusals{flags: flags.FileFlags}
	return streams.read(path, func(source input.Source) (*input.Report, error) {
		source.SmallBatches = true
		report, err := reader(ctx, source, flags, func(events []schemas.Label) error {
			if err := prepare(events); err != nil {
				return err
			}
			return j.step(events, &refused)
		})
		if err != nil {
			return nil, err
		}
		return report, refused.addTo(report)
	})
}

func (j *labelJob) step(events []schemas.Label, refused *refusals) error {
	for _, rejection := range j.model.Add(events) {
		if errors.Is(rejection.Reason, vti.ErrTooManyClasses) {
			return explainFreeText(rejection.Reason)
		}
		event := &events[rejection.Event]
		if refused.add(event.Stamp, rejection.Reason.Error()); event.Kind == schemas.KindLabel {
			j.answers--
		}
	}
	return nil
}

// meetProjects counts answers, and gives each new project the settings before its first one.
func (j *labelJob) meetProjects(events []schemas.Label) error {
	var declarations []schemas.Label
	last := ""
	for i := range events {
		event := &events[i]
		if event.Kind != schemas.KindLabel {
			continue
		}
		if j.answers++; event.Project == last {
			continue
		}
		if last = event.Project; !j.projects[last] {
			j.projects[strings.Clone(last)] = true
			declaration := schemas.Label{Kind: schemas.KindSettings, Project: last, Settings: j.settings}
			declaration.Stamp.Micros = afterTheFile
			declarations = append(declarations, declaration)
		}
	}
	if j.settings != nil {
		j.model.Add(declarations) // settings are never rejected
	}
	return nil
}

// projectOfTruth finds the project of a known answer. One that names none belongs to the
// labels' only project, whatever a platform calls it.
func (j *labelJob) projectOfTruth(project, flag string) (string, error) {
	if j.projects[project] {
		return project, nil
	}
	if project != cmp.Or(flag, schemas.DefaultProject) {
		return project, nil // the summary counts gold that has no labels
	}
	names := slices.Sorted(maps.Keys(j.projects))
	if len(names) > 1 {
		return "", fmt.Errorf("the labels hold %d projects, such as %s and %s, so the known answers need a project column",
			len(names), phrase.Quote(names[0]), phrase.Quote(names[1]))
	}
	return names[0], nil
}
