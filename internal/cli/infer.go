package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/crowdstream/crowdstream/internal/dashboard"
	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/internal/output"
	"github.com/crowdstream/crowdstream/processors/baselines"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

type inferCommand struct {
	File    string `arg:"" file:"in" help:"The labels: a platform's export, or CSV, TSV, JSON, JSON Lines or xlsx, perhaps gzipped. Use - for standard input."`
	Gold    string `file:"in" placeholder:"FILE" help:"Known answers, with the columns task and label."`
	Workers string `file:"out" placeholder:"OUT" help:"Write each worker's reliability and verdict to this file."`
	Report  string `file:"out" placeholder:"FILE.html" help:"Write the dashboard's view of each project to this file, which opens in any browser."`
	Method  string `enum:"${methods}" default:"vti" placeholder:"NAME" help:"One of ${methods_listed}. All but vti are baselines for comparison."`

	Output   output.Flags     `embed:""`
	Settings settingsFlags    `embed:""`
	Input    input.LabelFlags `embed:""`
}

func (*inferCommand) Help() string {
	return `Prints one row for each task. Exports from MTurk, Toloka, Label Studio, Appen, Prodigy and Zooniverse are recognised as they are.

Examples:

	crowdstream infer labels.csv > tasks.csv
	crowdstream infer labels.csv --gold gold.csv --workers workers.csv --report report.html
	crowdstream infer ratings.xlsx --classes low,medium,high --ordered
	crowdstream infer - --task-column photo --output-format jsonl < labels.tsv`
}

// Validate is kong's hook for mistakes that show before any file is read.
func (c *inferCommand) Validate() error {
	switch {
	case c.Workers != "" && c.Method != baselines.VTI:
		return errors.New("--workers needs --method vti")
	case c.Report != "" && c.Method != baselines.VTI:
		return errors.New("--report needs --method vti")
	}
	_, err := c.Settings.declared()
	return err
}

func (c *inferCommand) Run(ctx context.Context, streams *Streams) error {
	job, err := loadLabels(ctx, streams, c.File, c.Gold, c.Input, c.Settings)
	if err != nil {
		return err
	}
	fit, err := baselines.Start(c.Method, job.model)
	if err == nil {
		bar := streams.startProgress("learning")
		err = vti.Converge(ctx, &shownFit{Fit: fit, bar: bar})
		bar.clear()
	}
	// Files come first, so that a reader that stops early, such as head, doesn't lose them.
	if err == nil && c.Workers != "" {
		err = streams.files.save(c.Workers, func(file io.Writer) error { return c.writeWorkers(file, job.model) })
	}
	if err == nil && c.Report != "" {
		err = streams.files.save(c.Report, func(file io.Writer) error {
			return dashboard.WriteReport(file, sourceName(c.File), job.model.Reader())
		})
	}
	if err != nil {
		return err
	}
	summary, err := c.writeTasks(ctx, streams, fit.Tasks())
	if err != nil {
		return err
	}
	summary.print(streams.Err, job.answers)
	if c.Method == baselines.VTI {
		printWorkers(streams.Err, job.model)
	}
	return nil
}

// shownFit shows a count of a fit's passes.
type shownFit struct {
	vti.Fit
	bar    *progress
	passes int64
}

func (f *shownFit) Iterate() bool {
	f.bar.show(f.passes, -1)
	f.passes++
	return f.Fit.Iterate()
}

func (c *inferCommand) writeTasks(ctx context.Context, streams *Streams, results iter.Seq[schemas.TaskResult]) (summary taskSummary, err error) {
	const batchSize = 4096
	tasks := output.InBackground(output.Tasks(streams.Out, c.Output))
	defer func() { err = cmp.Or(err, tasks.Close()) }()
	var batch []schemas.TaskResult
	for result := range results {
		summary.add(&result)
		if batch = append(batch, result); len(batch) == batchSize {
			if err := cmp.Or(ctx.Err(), tasks.Write(batch)); err != nil {
				return summary, err
			}
			batch = batch[:0]
		}
	}
	return summary, tasks.Write(batch)
}

func (c *inferCommand) writeWorkers(file io.Writer, model *vti.Job) error {
	flags := c.Output
	if extension := strings.ToLower(filepath.Ext(c.Workers)); extension == ".csv" || extension == ".jsonl" {
		flags.OutputFormat = extension[1:]
	}
	workers := output.Workers(file, flags)
	for result := range model.Workers() {
		_ = workers.Write(&result) // Flush reports it
	}
	return workers.Flush()
}
