package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/service"
)

type reshardCommand struct {
	Shards  int           `required:"" placeholder:"N" help:"The new number of shards."`
	Model   string        `enum:"default,paper,qos-only" default:"default" placeholder:"NAME" help:"The engagement model that serve runs."`
	Backend backend.Flags `embed:""`
}

func (*reshardCommand) Help() string {
	return `Stop every instance first; producers may go on. Nothing is lost or published twice, and the input's history is not needed. If it is cut short, run it again.

Examples:

	crowdstream reshard --shards 8
	crowdstream reshard --shards 16 --brokers kafka:9092 --redis redis://redis:6379`
}

func (c *reshardCommand) Run(ctx context.Context, streams *Streams) (err error) {
	if c.Shards < 1 || c.Shards > service.MaxShards {
		return fmt.Errorf("--shards must be between 1 and %d", service.MaxShards)
	}
	b, err := c.Backend.OpenExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	if err := service.Reshard(ctx, b, c.Shards, c.Model, slog.New(slog.NewTextHandler(streams.Err, nil))); err != nil {
		return err
	}
	fmt.Fprintf(streams.Err, "%q has %d shards: start serve with that number, or without --shards\n", b.Name, c.Shards)
	return nil
}
