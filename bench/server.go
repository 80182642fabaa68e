package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

// server is a running `crowdstream serve`.
type server struct {
	*harness.Server
	// markers is set once the instance is primed.
	markers *markers
}

// serve starts serve on the current run's name, and waits until its shards are restored.
func (b *bench) serve(ctx context.Context, flags ...string) (*server, error) {
	s, err := harness.Serve(exec.CommandContext(ctx, b.Binary, append([]string{"serve", "--name", b.name,
		"--brokers", b.Brokers, "--redis", "redis://" + b.redis.client.Options().Addr,
		"--shards", strconv.Itoa(b.Shards), "--commit-interval", b.CommitInterval.String()}, flags...)...))
	if err != nil {
		return nil, err
	}
	b.servers = append(b.servers, s)
	return &server{Server: s}, s.Await(ctx, "/readyz")
}

// profiled is serve for the instance that a row measures.
func (b *bench) profiled(ctx context.Context) (*server, error) {
	if b.Profiles == "" {
		return b.serve(ctx)
	}
	if err := os.MkdirAll(b.Profiles, 0o755); err != nil {
		return nil, err
	}
	return b.serve(ctx, "--cpu-profile", filepath.Join(b.Profiles, fmt.Sprintf("%s-%d.prof", b.row, b.run)))
}

// primed starts an instance, and returns once a primer has passed through it.
func (b *bench) primed(ctx context.Context, pipeline schemas.Topic) (*server, system, error) {
	if err := b.sendPrimer(ctx, b.name, pipeline); err != nil {
		return nil, system{}, err
	}
	s, err := b.profiled(ctx)
	if err != nil {
		return nil, system{}, err
	}
	s.markers = b.followMarkers(ctx, s, pipeline)
	running := system{pipeline.In(b.name), s.markers.progress, []*harness.Process{s.Process}}
	return s, running, drain(ctx, running.progress, 0, primerEvents)
}

// send loads a file into a deployment's input topic with `crowdstream send`.
func (b *bench) send(ctx context.Context, name string, pipeline schemas.Topic, file string) error {
	_, err := harness.Complete(exec.CommandContext(ctx, b.Binary, "send", string(pipeline), file,
		"--name", name, "--brokers", b.Brokers, "--shards", strconv.Itoa(b.Shards)))
	return err
}

// sending is the backlog of a file's events.
func (b *bench) sending(name string, pipeline schemas.Topic, file input, events int) backlog {
	return backlog{events, func(ctx context.Context) error {
		path, err := file(events)
		if err != nil {
			return err
		}
		return b.send(ctx, name, pipeline, path)
	}}
}

// settle waits until the instance has no idle work left.
func (s *server) settle(ctx context.Context) error {
	for {
		pipelines, err := s.Status(ctx)
		if err != nil || !slices.ContainsFunc(pipelines, func(p consumers.PipelineStatus) bool { return p.Settling }) {
			return err
		}
		if err := harness.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// restart stops an instance and starts another. It returns the seconds until that one is ready,
// and its resident size then.
func (b *bench) restart(ctx context.Context, s *server) (seconds, resident float64, err error) {
	if err := s.Stop(ctx); err != nil {
		return 0, 0, err
	}
	began := time.Now()
	if s, err = b.serve(ctx); err != nil {
		return 0, 0, err
	}
	return time.Since(began).Seconds(), s.Resident(), s.Stop(ctx)
}
