package consumers

import (
	"context"
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// PipelineStatus is how far one pipeline has come, over all instances.
type PipelineStatus struct {
	Name        schemas.Topic `json:"name" enum:"labels,sessions"`
	Events      int64         `json:"events" doc:"Events applied so far."`
	Lag         int64         `json:"lag" doc:"Input offsets not yet read, plus events on their way between shards."`
	DeadLetters int64         `json:"dead_letters"`
	Rebuildable bool          `json:"rebuildable" doc:"Kafka still has all the input that the state was built from. If not, only a backup can replace lost state, and a reset loses part of it."`
	// Settling is known only to a running instance.
	Settling bool          `json:"settling" doc:"This instance still has idle work to do, so results may move."`
	Shards   []ShardStatus `json:"shards"`
}

// ShardStatus is how far one shard has come.
type ShardStatus struct {
	Shard      int    `json:"shard"`
	Minibatch  uint64 `json:"minibatch"`
	Events     int64  `json:"events"`
	Lag        int64  `json:"lag" doc:"Input offsets not yet read."`
	Owned      bool   `json:"owned" doc:"This instance owns the shard."`
	Rebuilding bool   `json:"rebuilding" doc:"The shard is rebuilding lost state from Kafka."`
}

// Rebuilding reports whether a shard lacks events that it once had, until it reads them again.
func (in *Instance) Rebuilding() bool {
	return slices.ContainsFunc(in.shards, func(s *shard) bool { return s.view().progress.Recovering })
}

// Status reports what this instance has published, and what the others have committed.
func (in *Instance) Status(ctx context.Context) (statuses []PipelineStatus, err error) {
	for first := 0; first < len(in.shards); first += in.config.Shards {
		shards := in.shards[first : first+in.config.Shards]
		views, settling := make([]shardView, len(shards)), false
		for i, s := range shards {
			views[i] = s.view()
			settling = settling || (views[i].assigned && (views[i].trouble != nil || s.busy.Load()))
		}
		status, err := in.config.pipelineStatus(ctx, in.client, shards[0].pipeline.input, views)
		if err != nil {
			return nil, err
		}
		status.Settling = settling
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Status reports what has been published, from Kafka alone.
func (d Deployment) Status(ctx context.Context, log Log) (statuses []PipelineStatus, err error) {
	for _, input := range inputTopics {
		views := make([]shardView, d.Shards)
		for shard := range views {
			if err := readMarker(ctx, log, markersOf(input).In(d.Name), shard, &views[shard].progress); err != nil {
				return nil, err
			}
		}
		status, err := d.pipelineStatus(ctx, log, input, views)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (d Deployment) pipelineStatus(ctx context.Context, log Log, input schemas.Topic, views []shardView) (PipelineStatus, error) {
	status := PipelineStatus{Name: input, Rebuildable: true}
	topic, held, err := boundsOf(ctx, log, input.In(d.Name))
	if err != nil {
		return status, err
	}
	var inTransit int64
	for number, view := range views {
		progress := view.progress
		shard := ShardStatus{Shard: number, Minibatch: progress.Number, Events: progress.Events, Owned: view.assigned, Rebuilding: progress.Recovering}
		for partition := number; partition < topic.Partitions; partition += d.Shards {
			position := progress.Position(state.Input{Topic: input, Partition: int32(partition)})
			shard.Lag += unread(position, topic.ID, held[partition])
			status.Rebuildable = status.Rebuildable && stillHeld(position, topic.ID, held[partition])
		}
		status.Shards = append(status.Shards, shard)
		status.Events += shard.Events
		status.Lag += shard.Lag
		status.DeadLetters += progress.DeadLetters
		inTransit += progress.Forwarded - progress.Received
	}
	status.Lag += max(inTransit, 0)
	if status.Rebuildable && slices.ContainsFunc(views, func(view shardView) bool { return view.progress.Received > 0 }) {
		status.Rebuildable, err = d.forwardsHeld(ctx, log, input, views)
	}
	return status, err
}

// unread counts a partition's offsets past a position, which may be nil.
func unread(position *state.Position, topicID string, bounds kafka.Bounds) int64 {
	if position != nil && position.TopicID == topicID {
		bounds.First = max(bounds.First, position.Next)
	}
	return max(bounds.End-bounds.First, 0)
}

// stillHeld reports whether a partition has every record that was read up to a position.
func stillHeld(position *state.Position, topicID string, bounds kafka.Bounds) bool {
	return position == nil || position.Records == 0 || (position.TopicID == topicID && bounds.First <= position.First)
}

func (d Deployment) forwardsHeld(ctx context.Context, log Log, input schemas.Topic, views []shardView) (bool, error) {
	name := forwardsOf(input)
	topic, held, err := boundsOf(ctx, log, name.In(d.Name))
	if err != nil || len(held) < len(views) {
		return false, err
	}
	for shard, view := range views {
		if !stillHeld(view.progress.Position(state.Input{Topic: name, Partition: int32(shard)}), topic.ID, held[shard]) {
			return false, nil
		}
	}
	return true, nil
}
