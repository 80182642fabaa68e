package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime/pprof"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/internal/api"
	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/service"
)

type serveCommand struct {
	Listen    string        `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Where the HTTP API and the dashboard listen. Anything but loopback needs --token."`
	Token     string        `secret:"" placeholder:"TOKEN" help:"A bearer token that HTTP requests must carry. Prefer the environment or a config file."`
	Instance  service.Flags `embed:""`
	LogFormat string        `enum:"text,json" default:"text" placeholder:"text|json" help:"The format of the log, on standard error."`
	LogLevel  slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error."`
	Backend   backend.Flags `embed:""`
	// CPUProfile is for the benchmarks.
	CPUProfile string `hidden:"" file:"out" help:"A file for a CPU profile of the whole run."`
}

func (*serveCommand) Help() string {
	return `With no brokers and no Redis it runs in local mode: an embedded broker and a file, kept in --data-dir. To scale out, start more instances with the same flags.

Examples:

	crowdstream serve
	crowdstream serve --brokers kafka:9092 --redis redis://redis:6379`
}

func (c *serveCommand) Run(ctx context.Context, streams *Streams) error {
	if c.CPUProfile != "" {
		file, err := os.Create(c.CPUProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return c.serve(ctx, streams.Err, func(ctx context.Context, _ *service.Service, _ string) error {
		<-ctx.Done()
		return nil
	})
}

// serve runs the stream processor for as long as meanwhile runs.
func (c *serveCommand) serve(ctx context.Context, log io.Writer, meanwhile func(ctx context.Context, s *service.Service, url string) error) (err error) {
	if err := c.Instance.Check(); err != nil {
		return err
	}
	b, err := c.Backend.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	server, err := api.Listen(c.Listen, c.Token)
	if err != nil {
		return err
	}
	defer server.Close()
	logger := c.logger(log)
	s, err := service.New(ctx, b, c.Instance, logger)
	if err != nil {
		return err
	}
	logger.Info("serving", "name", b.Name, "shards", s.Deployment.Shards, "brokers", b.Brokers, "local", c.Backend.Local(), "dashboard", server.URL())

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Run(ctx) })
	service.PaceGC(ctx)
	group.Go(func() error { return server.Serve(ctx, s, logger) })
	group.Go(func() error {
		if err := meanwhile(ctx, s, server.URL()); err != nil {
			return err
		}
		stop()
		return nil
	})
	return group.Wait()
}

func (c *serveCommand) logger(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}
