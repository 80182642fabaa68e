package consumers

import (
	"context"
	"errors"
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// errInputsChanged ends a tenure so that the next one starts from the topics as they now are.
var errInputsChanged = errors.New("an input topic has changed")

// listInputs returns a position, at offset zero, for each partition that a shard reads:
// its forwards, and each input partition p with p mod shards = shard.
func (d Deployment) listInputs(ctx context.Context, log Log, input schemas.Topic, shard int) (positions []state.Position, err error) {
	for _, name := range []schemas.Topic{input, forwardsOf(input)} {
		topic, err := log.Describe(ctx, name.In(d.Name))
		if err != nil {
			return nil, err
		}
		for partition := shard; partition < topic.Partitions; partition += d.Shards {
			positions = append(positions, state.Position{Input: state.Input{Topic: name, Partition: int32(partition)}, TopicID: topic.ID})
		}
	}
	return positions, nil
}

// checkInputs settles where to read from, and refuses to pass over records that are gone.
func (o *owner) checkInputs(ctx context.Context) error {
	positions, err := o.config.listInputs(ctx, o.log, o.pipeline.input, o.number)
	if err != nil {
		return err
	}
	if o.target != nil && len(o.borrowed) > 0 {
		input, err := o.log.Describe(ctx, o.pipeline.input.In(o.config.Name))
		if err != nil {
			return err
		}
		for _, borrowed := range o.borrowed {
			positions = append(positions, state.Position{Input: borrowed, TopicID: input.ID})
		}
	}
	current := state.Checkpoint{Positions: positions}
	for _, stored := range o.checkpoint.Positions {
		if now := current.Position(stored.Input); now != nil && now.TopicID == stored.TopicID {
			continue
		}
		if err := o.lost("%s was deleted and created again, so its unread records are gone", stored.Topic.In(o.config.Name)); err != nil {
			return err
		}
	}
	for i := range positions {
		if err := o.resume(ctx, &positions[i]); err != nil {
			return err
		}
	}
	o.positions = positions
	return nil
}

func (o *owner) resume(ctx context.Context, position *state.Position) error {
	topic := position.Topic.In(o.config.Name)
	bounds, err := o.log.Bounds(ctx, topic, position.Partition)
	if err != nil {
		return err
	}
	position.First, position.Next = bounds.First, bounds.First
	if stored := o.checkpoint.Position(position.Input); stored != nil && stored.TopicID == position.TopicID {
		position.Next, position.Records = min(max(stored.Next, bounds.First), bounds.End), stored.Records
		if stored.Records > 0 {
			position.First = stored.First
		}
		switch {
		case stored.Next < bounds.First:
			err = o.lost("offsets %d to %d of %s partition %d expired before they were applied", stored.Next, bounds.First-1, topic, position.Partition)
		case stored.Next > bounds.End:
			err = o.lost("%s partition %d was read up to offset %d, but now ends at %d", topic, position.Partition, stored.Next, bounds.End)
		}
	}
	if err != nil {
		return err
	}
	return o.checkReplayable(position, bounds)
}

// watchInputs notices added partitions and recreated topics.
func (o *owner) watchInputs(ctx context.Context, known []state.Position) error {
	known = o.config.ownPositions(o.number, known)
	for kafka.Sleep(ctx, checkInterval) {
		current, err := o.config.listInputs(ctx, o.log, o.pipeline.input, o.number)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(current, known, func(a, b state.Position) bool { return a.Input == b.Input && a.TopicID == b.TopicID }) {
			return errInputsChanged
		}
	}
	return nil
}
