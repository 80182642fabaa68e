// Package cli is the command line: flags, environment, config file and one file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// Exit codes.
const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitBrokenPipe  = 141
)

// version is set by the linker in release builds.
var version string

// Streams are a command's standard streams. Results go to Out, and messages to Err.
type Streams struct {
	In  io.Reader
	Out io.Writer
	Err io.Writer

	files outputFiles
}

// Run runs the command that args name, and returns the process's exit code.
func Run(ctx context.Context, args []string, streams *Streams) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	answered := false // by --help or --version
	parser := newParser(kong.Writers(streams.Out, streams.Err), kong.Exit(func(int) { answered = true }))
	parsed, err := parser.Parse(args)
	if answered {
		return exitOK
	}
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = usage.Context
	} else {
		err = checkPaths(parsed, streams)
	}
	if err != nil {
		fmt.Fprintf(streams.Err, "crowdstream: %s\nSee '%s --help'.\n", redact(err.Error(), parsed), commandPath(parsed))
		return exitUsage
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	streams.files = outputFiles{declared: filesOf(parsed, fileOut)}
	switch err := streams.files.run(func() error { return parsed.Run(streams) }); {
	case err == nil:
		return exitOK
	case errors.Is(err, errReaderLeft):
		return exitBrokenPipe
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(streams.Err, "crowdstream: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintf(streams.Err, "crowdstream: %s\n", redact(err.Error(), parsed))
		return exitFailure
	}
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options,
		kong.Name("crowdstream"),
		kong.Description(description),
		kong.DefaultEnvars("CROWDSTREAM"),
		kong.Vars{"version": "crowdstream " + buildVersion()},
		modelVars(),
		kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120},
		kong.ValueFormatter(flagHelp),
	)...)
}

// flagHelp adds the default, which kong leaves out for a flag that has a placeholder.
func flagHelp(value *kong.Value) string {
	if value.Flag == nil || value.Flag.PlaceHolder == "" || value.Default == "" {
		return value.Help
	}
	return fmt.Sprintf("%s Default: %s.", value.Help, value.Default)
}

func commandPath(parsed *kong.Context) string {
	if parsed == nil || parsed.Selected() == nil {
		return "crowdstream"
	}
	return parsed.Selected().FullPath()
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
