package cli

import "github.com/crowdstream/crowdstream/internal/report"

type evaluateCommand struct {
	Labels   evaluateLabelsCommand   `cmd:"" help:"Compare VTI with the baselines on labels whose truth is known."`
	Sessions evaluateSessionsCommand `cmd:"" help:"Compare QI-E with the paper's baselines on a file of views."`
}

func (*evaluateCommand) Help() string {
	return `Examples:

	crowdstream evaluate labels labels.csv --truth truth.csv --report labels.html
	crowdstream evaluate sessions views.csv --report views.html`
}

type reportFlags struct {
	Report string `file:"out" placeholder:"FILE" help:"Also write the tables, with charts, as one HTML page."`
}

// write saves the page if one was asked for, and prints the tables.
func (f reportFlags) write(streams *Streams, r *report.Report) error {
	if f.Report != "" {
		if err := streams.files.save(f.Report, r.WriteHTML); err != nil {
			return err
		}
	}
	return r.WriteText(streams.Out)
}
