package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Reset clears state and offsets, so that the next instance starts from the oldest input.
// Erasures still hold, and later results get higher versions. With allTopics it also deletes
// the input, the results and the erasures. With zero Shards the number stays. If it is
// cut short, run it again.
func (d Deployment) Reset(ctx context.Context, client *kafka.Client, store state.Store, settings map[string]string, allTopics bool) error {
	if err := store.CheckClear(ctx); err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	doomed := append(d.internalTopics(), replaysTopic.In(d.Name))
	if allTopics {
		for _, topic := range slices.Concat(inputTopics, resultTopics, []schemas.Topic{erasuresTopic}) {
			doomed = append(doomed, topic.In(d.Name))
		}
	}
	if err := d.checkReset(ctx, client, settings, doomed); err != nil {
		return err
	}
	if err := d.requireStopped(ctx, client); err != nil {
		return err
	}
	existing, err := Find(ctx, client, d.Name)
	if errors.Is(err, kafka.ErrNoTopic) {
		err = d.requireRemains(ctx, client, store)
	}
	if err != nil {
		return err
	}
	left, err := existing.bequeath(ctx, client, settings, !allTopics)
	if err != nil {
		return err
	}
	if err := store.Clear(ctx); err != nil {
		return err
	}
	if err := client.Delete(ctx, doomed...); err != nil {
		return err
	}
	d.Shards = cmp.Or(d.Shards, existing.Shards)
	if d, err = d.Prepare(ctx, client, settings); err != nil {
		return err
	}
	return d.markAll(ctx, client, func(schemas.Topic, int) state.Checkpoint { return state.Checkpoint{Number: left.Version} })
}

// requireStopped deletes the consumer group, which Kafka allows only if it is empty.
func (d Deployment) requireStopped(ctx context.Context, client *kafka.Client) error {
	err := client.DeleteGroup(ctx, d.Name)
	if errors.Is(err, kafka.ErrGroupInUse) {
		return fmt.Errorf("an instance of %q is running, or stopped within its session timeout: stop them all first", d.Name)
	}
	return err
}

// requireRemains tells a mistyped name from a deployment whose Kafka was lost or whose reset was cut short.
func (d Deployment) requireRemains(ctx context.Context, log Log, store state.Store) error {
	for _, input := range inputTopics {
		if _, err := log.Describe(ctx, input.In(d.Name)); !errors.Is(err, kafka.ErrNoTopic) {
			return err
		}
		if head, err := store.Shard(input, 0).Head(ctx); err != nil || head.Owner != "" {
			return err
		}
	}
	return fmt.Errorf("there is no deployment named %q, so nothing was deleted: check --name", d.Name)
}

// bequeath stores what the next state must know, before the markers that hold it are deleted.
func (d Deployment) bequeath(ctx context.Context, client *kafka.Client, settings map[string]string, kept bool) (left bequest, err error) {
	name := erasuresTopic.In(d.Name)
	missing := slices.DeleteFunc(d.topics(settings), func(spec kafka.TopicSpec) bool { return spec.Name != name })
	if err := client.Ensure(ctx, missing...); err != nil {
		return left, err
	}
	if left, err = d.readBequest(ctx, client); err != nil {
		return left, err
	}
	left.Resharding, left.Cut = nil, nil
	left.ResultShards = cmp.Or(left.ResultShards, d.Shards)
	highest, err := d.fence(ctx, client, left.ResultShards, kept)
	if err != nil {
		return left, err
	}
	left.Version = max(left.Version, highest)
	return left, writeLasting(ctx, client, d.Name, bequestKey, left)
}

// fence stops every shard's producer, and returns the highest version that any published. If
// topics are to be kept, it first repairs any transaction that hangs in them.
func (d Deployment) fence(ctx context.Context, client *kafka.Client, resultShards int, kept bool) (highest uint64, err error) {
	layout, err := client.Inspect(ctx, namesOf(d.topics(nil))...)
	if err != nil {
		return 0, err
	}
	missing := func(partition kafka.Partition) bool {
		_, exists := layout.Topics[partition.Topic]
		return !exists
	}
	for _, input := range inputTopics {
		for shard := range d.Shards {
			writes := d.writes(input, shard, resultShards)
			if !kept || missing(writes[0]) {
				writes = nil
			}
			if _, err := client.Publisher(ctx, d.transactionalID(input, shard), slices.DeleteFunc(writes, missing)...); err != nil {
				return 0, err
			}
			var marker state.Checkpoint
			if err := readMarker(ctx, client, markersOf(input).In(d.Name), shard, &marker); err != nil && !errors.Is(err, kafka.ErrNoTopic) {
				return 0, err
			}
			highest = max(highest, marker.Number)
		}
	}
	return highest, nil
}

func (d Deployment) markAll(ctx context.Context, log Log, markerOf func(input schemas.Topic, shard int) state.Checkpoint) error {
	publisher, err := log.Publisher(ctx, "")
	if err != nil {
		return err
	}
	var batches []kafka.Batch
	for _, input := range inputTopics {
		for shard := range d.Shards {
			batch, err := markerBatch(markersOf(input).In(d.Name), shard, markerOf(input, shard))
			if err != nil {
				return err
			}
			batches = append(batches, batch...)
		}
	}
	return publisher.Publish(ctx, batches)
}
