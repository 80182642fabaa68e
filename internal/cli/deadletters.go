package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/phrase"
)

type deadLettersCommand struct {
	List   listDeadLettersCommand   `cmd:"" help:"Print every dead letter with its reason, as JSON Lines."`
	Replay replayDeadLettersCommand `cmd:"" help:"Send well-formed dead letters to their input topics again, each once."`
}

func (*deadLettersCommand) Help() string {
	return `Replay after the cause is gone, as when a project has since declared the class. Malformed records need mending: list them, edit them, and send them.

Examples:

	crowdstream dead-letters list
	crowdstream dead-letters replay --brokers kafka:9092`
}

type listDeadLettersCommand struct {
	Backend backend.Flags `embed:""`
}

func (c *listDeadLettersCommand) Run(ctx context.Context, streams *Streams) error {
	return withDeployment(ctx, &c.Backend, func(d consumers.Deployment, client *kafka.Client) error {
		out := bufio.NewWriter(streams.Out)
		lines := json.NewEncoder(out)
		lines.SetEscapeHTML(false)
		err := d.EachDeadLetter(ctx, client, func(letter consumers.DeadLetter) error { return lines.Encode(letter) })
		return cmp.Or(err, out.Flush())
	})
}

type replayDeadLettersCommand struct {
	Backend backend.Flags `embed:""`
}

func (c *replayDeadLettersCommand) Run(ctx context.Context, streams *Streams) error {
	return withDeployment(ctx, &c.Backend, func(d consumers.Deployment, client *kafka.Client) error {
		replayed, err := d.ReplayDeadLetters(ctx, client)
		fmt.Fprintf(streams.Err, "sent %s again, and left %d malformed\n", phrase.Count(replayed.Sent, "dead letter"), replayed.Malformed)
		if replayed.Erased > 0 {
			fmt.Fprintf(streams.Err, "left %d of workers or users who have been erased\n", replayed.Erased)
		}
		if replayed.Deleted > 0 {
			fmt.Fprintf(streams.Err, "left %d that are deletions, or of tasks or projects that have been deleted\n", replayed.Deleted)
		}
		return err
	})
}
