package cli

import (
	"context"
	"slices"

	"github.com/crowdstream/crowdstream/internal/evaluate/sessions"
	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/schemas"
)

type evaluateSessionsCommand struct {
	File string `arg:"" file:"in" help:"The views, in time order and in any format that score reads. Use - for standard input."`

	Output reportFlags        `embed:""`
	Input  input.SessionFlags `embed:""`
}

func (*evaluateSessionsCommand) Help() string {
	return `Prints the error of each model, and the paper's tables of interest, correlations and engagement. The page adds engagement against QoS for high and low interest.

Examples:

	crowdstream evaluate sessions views.csv
	crowdstream evaluate sessions views.csv --report views.html`
}

func (c *evaluateSessionsCommand) Run(ctx context.Context, streams *Streams) error {
	var batches [][]schemas.Session
	err := streams.readSessions(ctx, c.File, c.Input, func(batch []schemas.Session) error {
		batches = append(batches, slices.Clone(batch))
		return nil
	})
	if err != nil {
		return err
	}
	result, err := sessions.Evaluate(ctx, slices.Concat(batches...))
	if err != nil {
		return err
	}
	return c.Output.write(streams, result.Report(sourceName(c.File)))
}
