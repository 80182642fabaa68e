package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/internal/output"
	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/schemas"
)

type scoreCommand struct {
	File  string `arg:"" file:"in" help:"The views: CSV, TSV, JSON, JSON Lines or xlsx, perhaps gzipped. Use - for standard input."`
	Model string `enum:"default,paper,qos-only" default:"default" placeholder:"NAME" help:"default, paper (QI-E as published) or qos-only (no interest)."`

	Output output.Flags       `embed:""`
	Input  input.SessionFlags `embed:""`
}

func (*scoreCommand) Help() string {
	return `Prints one row for each view, in the file's order. A view needs user, video, video_length_s and played_s; a Mux export is recognised as it is.

Examples:

	crowdstream score views.csv > scores.csv
	crowdstream score views.xlsx --column user=account,played_s=watched_ms
	crowdstream score - --output-format jsonl < views.jsonl.gz`
}

func (c *scoreCommand) Run(ctx context.Context, streams *Streams) error {
	model, err := engagement.New(engagement.Config{Shards: 1, Model: engagement.Model(c.Model)})
	if err != nil {
		return err
	}
	run, err := processors.Start(model)
	if err != nil {
		return err
	}
	scores := output.InBackground(output.Scores(streams.Out, c.Output))
	tally := scoreTally{refused: refusals{flags: c.Input.FileFlags}, repeats: refusals{flags: input.FileFlags{ListSkipped: c.Input.ListSkipped}}}
	err = streams.read(c.File, func(source input.Source) (*input.Report, error) {
		if isTerminal(streams.Out) {
			source.Progress = nil // the scores show the progress
		}
		report, err := input.Sessions(ctx, source, c.Input, func(views []schemas.Session) error {
			effects, err := run.Step(views)
			if err != nil {
				return err
			}
			tally.add(views, effects)
			return scores.Write(effects.Scores)
		})
		if closeErr := scores.Close(); err != nil || closeErr != nil {
			return nil, cmp.Or(err, closeErr)
		}
		return report, errors.Join(tally.refused.addTo(report), tally.repeats.addTo(report))
	})
	if err == nil {
		tally.print(streams.Err)
	}
	return err
}

// scoreTally accounts for every view of a file.
type scoreTally struct {
	refused, repeats refusals
	erased           int
	scored           engagement.Errors
}

// add walks the views beside their scores. One with neither a score nor a rejection is a repeat.
func (t *scoreTally) add(views []schemas.Session, effects *processors.Effects) {
	scores, rejected := effects.Scores, effects.Rejected
	for i := range views {
		switch view := &views[i]; {
		case len(rejected) > 0 && rejected[0].Event == i:
			t.refused.add(view.Stamp, rejected[0].Reason.Error())
			rejected = rejected[1:]
		case view.Erase:
			t.erased++
		case len(scores) > 0 && scores[0].Session == view.ID && scores[0].User == view.User:
			t.scored.Add(&scores[0])
			scores = scores[1:]
		default:
			t.repeats.add(view.Stamp, "repeats the session "+phrase.Quote(view.ID))
		}
	}
}

func (t *scoreTally) print(w io.Writer) {
	fmt.Fprintf(w, "scored %s", phrase.Count(t.scored.Views, "view"))
	if t.repeats.count > 0 {
		fmt.Fprintf(w, "; ignored %s", phrase.Count(t.repeats.count, "repeated session"))
	}
	if t.erased > 0 {
		fmt.Fprintf(w, "; applied %s", phrase.Count(t.erased, "erasure"))
	}
	if t.scored.Views > 0 {
		fmt.Fprintf(w, "\n  RMSE %.4f (a running mean: %.4f); the 80%% intervals hold %.1f%% of views",
			t.scored.RMSE(), t.scored.MeanRMSE(), 100*t.scored.Coverage())
	}
	fmt.Fprintln(w)
}
