package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/backend"
)

type statusCommand struct {
	JSON    bool          `name:"json" help:"Print JSON, with each shard."`
	Backend backend.Flags `embed:""`
}

func (*statusCommand) Help() string {
	return `Reads what has been published from Kafka, so it needs neither Redis nor a running instance.

Examples:

	crowdstream status
	crowdstream status --brokers kafka:9092 --json`
}

func (c *statusCommand) Run(ctx context.Context, streams *Streams) error {
	return withDeployment(ctx, &c.Backend, func(d consumers.Deployment, client *kafka.Client) error {
		pipelines, err := d.Status(ctx, client)
		if err != nil {
			return err
		}
		if c.JSON {
			return json.NewEncoder(streams.Out).Encode(map[string]any{"pipelines": pipelines})
		}
		table := tabwriter.NewWriter(streams.Out, 0, 0, 3, ' ', 0)
		fmt.Fprintln(table, "PIPELINE\tEVENTS\tLAG\tDEAD LETTERS\tSHARDS\tREBUILDING\tREBUILDABLE")
		for _, pipeline := range pipelines {
			rebuilding := 0
			for _, shard := range pipeline.Shards {
				if shard.Rebuilding {
					rebuilding++
				}
			}
			rebuildable := map[bool]string{true: "yes", false: "no"}[pipeline.Rebuildable]
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\n",
				pipeline.Name, pipeline.Events, pipeline.Lag, pipeline.DeadLetters, len(pipeline.Shards), rebuilding, rebuildable)
		}
		defer warnOfExpiredInput(streams.Err, pipelines, "only a backup could replace lost state")
		return table.Flush()
	})
}

// warnOfExpiredInput names the pipelines whose state cannot be built again from Kafka.
func warnOfExpiredInput(w io.Writer, pipelines []consumers.PipelineStatus, consequence string) {
	for _, pipeline := range pipelines {
		if !pipeline.Rebuildable {
			fmt.Fprintf(w, "Kafka no longer has all the %s that were applied, so %s.\n", pipeline.Name, consequence)
		}
	}
}
