package consumers

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// State that was rebuilt or reset may lack results that the old state published. Once it has
// caught up with the input, each shard reads its keys from the result topics, and writes a
// tombstone for every one that the processor has no result for.

const (
	// keysPerCommit bounds what this adds to a minibatch.
	keysPerCommit = 8192
	catchUpPoll   = 500 * time.Millisecond
)

// awaitPublishedKeys hands the commit loop the keys to check, once the check can be trusted.
func (o *owner) awaitPublishedKeys(ctx context.Context) error {
	// When every shard has read its input, all that is still on its way is in the forwards.
	if err := o.awaitRead(ctx, o.pipeline.input); err != nil {
		return err
	}
	if err := o.awaitRead(ctx, forwardsOf(o.pipeline.input)); err != nil {
		return err
	}
	return o.readPublishedKeys(ctx)
}

// awaitRead waits until every shard has published all that a topic holds now.
func (o *owner) awaitRead(ctx context.Context, name schemas.Topic) error {
	topic, ends, err := boundsOf(ctx, o.log, name.In(o.config.Name))
	if err != nil {
		return err
	}
	for partition := 0; partition < len(ends); {
		var marker state.Checkpoint
		if err := readMarker(ctx, o.log, markersOf(o.pipeline.input).In(o.config.Name), partition%o.config.Shards, &marker); err != nil {
			return err
		}
		position := marker.Position(state.Input{Topic: name, Partition: int32(partition)})
		if unread(position, topic.ID, ends[partition]) == 0 && !marker.Recovering {
			partition++
		} else if !kafka.Sleep(ctx, catchUpPoll) {
			return ctx.Err()
		}
	}
	return nil
}

// readPublishedKeys finds the shard's keys whose last record is not a tombstone.
func (o *owner) readPublishedKeys(ctx context.Context) error {
	live := map[processors.ResultKey]bool{}
	for _, name := range currentResultTopics {
		topic, err := o.log.Describe(ctx, name.In(o.config.Name))
		if err != nil {
			return err
		}
		read := map[int32]bool{}
		for _, place := range o.config.resultPlaces(o.number, o.resultShards()) {
			partition := int32(place % topic.Partitions)
			if read[partition] {
				continue
			}
			read[partition] = true
			if err := o.readKeys(ctx, name, partition, live); err != nil {
				return err
			}
		}
	}
	keys := slices.Collect(maps.Keys(live))
	o.publishedKeys.Store(&keys)
	return nil
}

func (o *owner) readKeys(ctx context.Context, topic schemas.Topic, partition int32, live map[processors.ResultKey]bool) error {
	bounds, err := o.log.Bounds(ctx, topic.In(o.config.Name), partition)
	if err != nil {
		return err
	}
	return readRange(ctx, o.log, topic.In(o.config.Name), partition, bounds, func(records []kafka.Record) error {
		for _, record := range records {
			project, id, ours := schemas.SplitKey(string(record.Key))
			key := processors.ResultKey{Topic: topic, Project: project, ID: id}
			if record.Value == nil {
				delete(live, key)
			} else if ours && schemas.PartitionOf(id, o.config.Shards) == o.number {
				live[key] = true
			}
		}
		return nil
	})
}

// takeStale returns some of the keys that need a tombstone, and whether they are the last.
func (o *owner) takeStale() (stale []processors.ResultKey, done bool, err error) {
	unchecked := o.publishedKeys.Load()
	if unchecked == nil {
		return nil, false, nil
	}
	count := min(len(*unchecked), keysPerCommit)
	stale, owed, err := o.pipeline.keeper.Lacks(o.number, (*unchecked)[:count])
	*unchecked = append((*unchecked)[count:], owed...)
	if len(*unchecked) > 0 {
		return stale, false, err
	}
	o.publishedKeys.Store(nil)
	return stale, true, err
}
