package cli

import (
	"context"
	"fmt"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

type sendCommand struct {
	Labels   sendLabelsCommand   `cmd:"" help:"Publish a file of crowd labels."`
	Sessions sendSessionsCommand `cmd:"" help:"Publish a file of video views."`
}

type sendFlags struct {
	File   string             `arg:"" file:"in" help:"The file, in any format that infer or score reads. Use - for standard input."`
	Shards int                `placeholder:"N" help:"The number of shards, if the deployment does not exist yet. Default: 4."`
	Kafka  backend.KafkaFlags `embed:""`
}

type sendLabelsCommand struct {
	Send  sendFlags        `embed:""`
	Input input.LabelFlags `embed:""`
}

type sendSessionsCommand struct {
	Send  sendFlags          `embed:""`
	Input input.SessionFlags `embed:""`
}

func (*sendCommand) Help() string {
	return `Each event is keyed so that it goes straight to its shard. With no --brokers, it goes to the local mode that is running.

Examples:

	crowdstream send labels export.csv
	crowdstream send sessions views.jsonl --brokers kafka:9092`
}

func (c *sendLabelsCommand) Run(ctx context.Context, streams *Streams) error {
	return send(ctx, streams, &c.Send, schemas.TopicLabels, func(visit func([]schemas.Label) error) error {
		return streams.readLabels(ctx, c.Send.File, c.Input, visit)
	})
}

func (c *sendSessionsCommand) Run(ctx context.Context, streams *Streams) error {
	return send(ctx, streams, &c.Send, schemas.TopicSessions, func(visit func([]schemas.Session) error) error {
		return streams.readSessions(ctx, c.Send.File, c.Input, visit)
	})
}

func send[E any, P schemas.Event[E]](ctx context.Context, streams *Streams, flags *sendFlags, to schemas.Topic, read func(visit func([]E) error) error) error {
	client, err := flags.Kafka.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	deployment, err := consumers.Deployment{Name: flags.Kafka.Name, Shards: flags.Shards}.Prepare(ctx, client, flags.Kafka.TopicSettings())
	if err != nil {
		return err
	}
	topic, sent := to.In(deployment.Name), 0
	sender := consumers.NewSender[E, P](client, topic, flags.Kafka.Compress())
	err = read(func(events []E) error {
		err := sender.Send(ctx, events)
		if err == nil {
			sent += len(events)
		}
		return err
	})
	if err == nil || sent > 0 {
		fmt.Fprintf(streams.Err, "sent %s to %s\n", phrase.Count(sent, "event"), topic)
	}
	return err
}
