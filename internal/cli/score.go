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
	tally := scoreTally{refused: refusals{flags: c.Input.FileFlags}, ignored: refusals{flags: input.FileFlags{ListSkipped: c.Input.ListSkipped}}}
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
		return report, errors.Join(tally.refused.addTo(report), tally.ignored.addTo(report))
	})
	if err == nil {
		tally.print(streams.Err)
	}
	return err
}

// scoreTally accounts for every view of a file.
type scoreTally struct {
	refused, ignored refusals
	repeats, erased  int
	scored           engagement.Errors
}

func (t *scoreTally) add(views []schemas.Session, effects *processors.Effects) {
	for i := range effects.Scores {
		t.scored.Add(&effects.Scores[i])
	}
	for _, rejection := range effects.Rejected {
		t.refused.add(views[rejection.Event].Stamp, rejection.Reason.Error())
	}
	for _, ignored := range effects.Ignored {
		view, reason := &views[ignored.Event], ignored.Reason.Error()
		if errors.Is(ignored.Reason, engagement.ErrRepeat) {
			t.repeats++
			reason = "repeats the session " + phrase.Quote(view.ID)
		}
		t.ignored.add(view.Stamp, reason)
	}
	t.erased += len(effects.Erased)
}

func (t *scoreTally) print(w io.Writer) {
	fmt.Fprintf(w, "scored %s", phrase.Count(t.scored.Views, "view"))
	if t.repeats > 0 {
		fmt.Fprintf(w, "; ignored %s", phrase.Count(t.repeats, "repeated session"))
	}
	if t.refused.count > 0 {
		fmt.Fprintf(w, "; refused %s", phrase.Count(t.refused.count, "view"))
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
