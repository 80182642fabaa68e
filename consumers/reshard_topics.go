package consumers

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// replaceTopics gives the internal topics a partition for each new shard. Kafka cannot remove
// partitions, and nothing in these topics is needed any more.
func (m *move) replaceTopics(ctx context.Context) error {
	names := m.internalTopics()
	specs := slices.DeleteFunc(m.topics(m.TopicSettings), func(spec kafka.TopicSpec) bool {
		return !slices.Contains(names, spec.Name)
	})
	var err error
	// A send that starts in between creates the missing topics, with a number of its own.
	const attempts = 3
	for range attempts {
		if err := m.log.Delete(ctx, names...); err != nil {
			return err
		}
		if err := m.log.Ensure(ctx, specs...); err != nil {
			return err
		}
		if err = m.checkPartitions(ctx, m.log); err == nil {
			return nil
		}
	}
	return err
}

// alignInputs gives each input a multiple of the number of shards as partitions, so that a keyed
// event arrives at its own shard. That moves keys, so a new event could overtake an unread one.
func (r Reshard) alignInputs(ctx context.Context, client *kafka.Client) error {
	statuses, err := r.Status(ctx, client)
	if err != nil {
		return err
	}
	for _, status := range statuses {
		name := status.Name.In(r.Name)
		topic, err := client.Describe(ctx, name)
		if err != nil {
			return err
		}
		if topic.Partitions%r.Shards == 0 {
			continue
		}
		wanted := (topic.Partitions/r.Shards + 1) * r.Shards
		const problem = "keyed events will be forwarded between shards, which is slower, until the topic has more partitions; "
		command := client.GrowCommand(name, wanted)
		if status.Lag > 0 {
			r.Logger.Warn(problem+"new events could overtake its unread ones, "+
				"so once serve has read those, repeat this reshard or add them yourself", "topic", name, "run", command)
			continue
		}
		switch err := client.Grow(ctx, name, wanted); {
		case err == nil:
			r.Logger.Info("added partitions, so that keyed events need no forwarding",
				"topic", name, "from", topic.Partitions, "to", wanted)
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			r.Logger.Warn(problem+"the Kafka user lacks the Alter ACL", "topic", name, "run", command)
		default:
			r.Logger.Warn(problem+"adding them failed", "topic", name, "error", err, "run", command)
		}
	}
	return nil
}
