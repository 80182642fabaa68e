package cli

import (
	"context"

	"github.com/crowdstream/crowdstream/internal/evaluate"
	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/schemas"
)

type evaluateLabelsCommand struct {
	File  string `arg:"" file:"in" help:"The labels, in any format that infer reads. Use - for standard input."`
	Truth string `file:"in" required:"" placeholder:"FILE" help:"The true labels of some tasks, with the columns task and label. No method sees them."`
	Gold  string `file:"in" placeholder:"FILE" help:"Known answers that every method is given. Their tasks are not scored."`

	Output   reportFlags      `embed:""`
	Settings settingsFlags    `embed:""`
	Input    input.LabelFlags `embed:""`
}

func (*evaluateLabelsCommand) Help() string {
	return `Prints each method's accuracy and calibration, and what a stopping rule would have saved. The page adds error against iterations, labels per task and tasks per worker, and takes longer.

Examples:

	crowdstream evaluate labels labels.csv --truth truth.csv
	crowdstream evaluate labels labels.csv --truth truth.csv --report labels.html
	crowdstream evaluate labels labels.csv --truth truth.csv --target-confidence 0.8 --max-labels 5`
}

// Validate is kong's hook for mistakes that show before any file is read.
func (c *evaluateLabelsCommand) Validate() error {
	_, err := c.Settings.declared()
	return err
}

func (c *evaluateLabelsCommand) Run(ctx context.Context, streams *Streams) error {
	data, err := c.load(ctx, streams)
	if err != nil {
		return err
	}
	bar := streams.startProgress("comparing")
	result, err := data.Evaluate(ctx, evaluate.Options{Curves: c.Output.Report != "", Progress: bar.show})
	if bar.clear(); err != nil {
		return err
	}
	return c.Output.write(streams, result.Report(sourceName(c.File)))
}

func (c *evaluateLabelsCommand) load(ctx context.Context, streams *Streams) (*evaluate.Data, error) {
	job, err := loadLabels(ctx, streams, c.File, c.Gold, c.Input, c.Settings)
	if err != nil {
		return nil, err
	}
	var truth []schemas.Label
	err = streams.readTruth(ctx, c.Truth, c.Input, func(batch []schemas.Label) (err error) {
		for _, known := range batch {
			if known.Project, err = job.projectOfTruth(known.Project, c.Input.Project); err != nil {
				return err
			}
			truth = append(truth, known)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return evaluate.NewData(job.model, truth)
}
