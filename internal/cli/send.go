package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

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
	return `Each event is keyed so that it goes straight to its shard. With no --brokers, it goes to the local mode that is running. Sending an unchanged file again counts each view once. An answer is known for a repeat only by its time or its id: with neither, it is new, and replaces any edit made since.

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
		file, hasViews := identify(c.Send.File, streams.In), false
		return streams.readSessions(ctx, c.Send.File, c.Input, func(views []schemas.Session) error {
			// A list of erasures alone takes effect each time that it is sent.
			hasViews = hasViews || slices.ContainsFunc(views, func(view schemas.Session) bool { return !view.Erase })
			for i := range views {
				if view := &views[i]; view.ID == "" && file != "" && hasViews {
					view.SendID = file + strconv.FormatUint(view.Stamp.Order, 36)
				}
			}
			return visit(views)
		})
	})
}

// identify returns text that is the same for as long as a file is unchanged, so that sending it
// again is known for a retry. A pipe has none.
func identify(path string, stdin io.Reader) string {
	info, err := os.Stat(path)
	if redirected, isFile := stdin.(*os.File); path == "-" && isFile {
		info, err = redirected.Stat()
	} else if path == "-" {
		return ""
	}
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return strconv.FormatUint(xxhash.Sum64String(fmt.Sprint(info.Size(), info.ModTime().UnixNano())), 36) + "-"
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
