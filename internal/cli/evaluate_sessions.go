package cli

import (
	"context"
	"slices"
	"strings"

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
		batch = slices.Clone(batch)
		for i := range batch {
			// Ids point into the file's text, which would all stay in memory.
			for _, id := range []*string{&batch[i].ID, &batch[i].User, &batch[i].Video, &batch[i].Context} {
				*id = strings.Clone(*id)
			}
		}
		batches = append(batches, batch)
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
