package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/backend"
)

type resetCommand struct {
	// Neither may come from the environment, where it would outlive the one reset it was meant for.
	Yes     bool          `short:"y" env:"-" help:"Do not ask for confirmation."`
	Topics  bool          `env:"-" help:"Also delete the input, the results and the record of erasures."`
	Shards  int           `placeholder:"N" help:"A new number of shards."`
	Backend backend.Flags `embed:""`
}

func (*resetCommand) Help() string {
	return `Stop every instance first. The next one reads all the input that Kafka still has, and publishes its results again, scores included. Erasures still hold, and results whose input has expired get tombstones.

Examples:

	crowdstream reset
	crowdstream reset --brokers kafka:9092 --redis redis://redis:6379 --topics --yes`
}

func (c *resetCommand) Run(ctx context.Context, streams *Streams) (err error) {
	b, err := c.Backend.OpenExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	what := "models and offsets"
	if c.Topics {
		what = "models, offsets, input and results"
	}
	if d, err := consumers.Find(ctx, b.Kafka, b.Name); err == nil && !c.Topics {
		pipelines, _ := d.Status(ctx, b.Kafka) // a reset is also the way out of a state that cannot be read
		warnOfExpiredInput(streams.Err, pipelines, "what was learned from the others will not come back")
	}
	if !c.Yes {
		fmt.Fprintf(streams.Err, "This deletes the %s of %q for good. Type its name to go on: ", what, b.Name)
		if !confirmed(ctx, streams, b.Name) {
			return errors.New("not confirmed, so nothing was deleted; in a script, use --yes")
		}
	}
	if err := (consumers.Deployment{Name: b.Name, Shards: c.Shards}).Reset(ctx, b.Kafka, b.Store, c.Backend.TopicSettings(), c.Topics); err != nil {
		return err
	}
	fmt.Fprintf(streams.Err, "deleted the %s of %q\n", what, b.Name)
	return nil
}

func confirmed(ctx context.Context, streams *Streams, name string) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(streams.In).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case typed := <-answer:
		return typed == name
	case <-ctx.Done():
		return false
	}
}
