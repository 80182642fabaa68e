package cli

import "github.com/alecthomas/kong"

// commands is the whole command line. A command is a struct of flags, in a file of its own,
// with a method Run(context.Context, *Streams) error and a method Help() string for examples.
// Tag a flag `secret:""` to keep its value out of errors, and one that names a file
// `file:"in"` or `file:"out"`. Outputs are written with Streams.files.
type commands struct {
	Config  string           `file:"in" placeholder:"FILE" help:"A YAML file of flag values. Flags and environment variables win over it."`
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Demo        demoCommand        `cmd:"" help:"Watch both pipelines work on a simulated crowd and audience."`
	Serve       serveCommand       `cmd:"" help:"Run the stream processor, its HTTP API and its dashboard."`
	Send        sendCommand        `cmd:"" help:"Publish a file to an input topic."`
	Infer       inferCommand       `cmd:"" help:"Infer the true label of each task in a file of crowd labels."`
	Score       scoreCommand       `cmd:"" help:"Predict the engagement of each view in a file, before learning from it."`
	Evaluate    evaluateCommand    `cmd:"" help:"Repeat the papers' comparisons on your own data."`
	Status      statusCommand      `cmd:"" help:"Print each pipeline's counts and lag."`
	Export      exportCommand      `cmd:"" help:"Print the current results or factors."`
	DeadLetters deadLettersCommand `cmd:"" help:"List or replay the records that were not applied."`
	Reshard     reshardCommand     `cmd:"" help:"Move the state to another number of shards."`
	Reset       resetCommand       `cmd:"" help:"Clear state and offsets together."`
	Completion  completionCommand  `cmd:"" help:"Print a script that completes commands and flags in your shell."`
	Complete    completeCommand    `cmd:"" name:"__complete" hidden:"" passthrough:""`
}

const description = `Crowd labels and video views in; true labels, worker reliability and engagement scores out.

Examples:

	crowdstream demo
	crowdstream infer labels.csv > results.csv
	crowdstream score views.csv > scores.csv
	crowdstream serve`
