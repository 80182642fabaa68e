package consumers

import (
	"context"
	"fmt"
	"time"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// stageAll drains the old shards and stages the new ones, and returns where that left the input.
func (m *move) stageAll(ctx context.Context, old Deployment) (*cut, error) {
	config := &Config{
		Deployment: old, Compress: m.Compress, Logger: m.Logger, Committed: func(schemas.Topic, time.Duration) {},
		erasures: &erasureLog{}, resharding: true,
	}
	pipelines, err := m.Pipelines(old.Shards)
	if err != nil {
		return nil, err
	}
	next := &cut{Version: m.left.Version + 1, Pipelines: map[schemas.Topic]pipelineCut{}}
	for _, pipeline := range pipelines {
		m.Logger.Info("applying what is on its way between shards", "pipeline", pipeline.input)
		owners, err := drain(ctx, newShards(config, pipeline, m.log, m.Store))
		if err != nil {
			return nil, err
		}
		next.add(owners)
		m.Logger.Info("writing the new shards", "pipeline", pipeline.input, "from", old.Shards, "to", m.Shards)
		if err := m.stagePipeline(ctx, pipeline, owners); err != nil {
			return nil, fmt.Errorf("%s: %w", pipeline.input, err)
		}
	}
	return next, nil
}

func (m *move) stagePipeline(ctx context.Context, pipeline Pipeline, drained []*owner) (err error) {
	job := processors.Rewrite{Format: state.Format, NowMicros: time.Now().UnixMicro(), Shards: m.Shards}
	all := make([]*rewrite, max(len(drained), m.Shards))
	for number := range all {
		if all[number], err = claimRewrite(ctx, m.Store.Shard(pipeline.input, number)); err != nil {
			return err
		}
	}
	for number, o := range drained {
		r := all[number]
		if idOf(&r.checkpoint) != idOf(&o.checkpoint) {
			return state.ErrFenced
		}
		job.From = append(job.From, r.shard.Owned(r.token))
	}
	// A run that takes over after this fences the claims, and one that did before fails it.
	if err := m.record(ctx); err != nil {
		return err
	}
	for _, r := range all {
		if err := r.begin(ctx, m.Shards); err != nil {
			return err
		}
	}
	return stage(ctx, pipeline.rewriter, job, all)
}

func abandonStaging(ctx context.Context, shard state.Shard) error {
	r, err := claimRewrite(ctx, shard)
	if err != nil || r.progress.Shards == 0 {
		return err
	}
	return r.abandon(ctx)
}

// install leaves a shard beyond the new number empty. One that is empty already is rebuilt by its first owner.
func (m *move) install(ctx context.Context, input schemas.Topic, number int) error {
	r, err := claimRewrite(ctx, m.Store.Shard(input, number))
	switch {
	case err != nil:
		return err
	case r.progress.Sealed && r.progress.Shards == m.Shards:
		return r.install(ctx, m.checkpointOf(input, number))
	case r.checkpoint.Number == 0, !r.progress.Begun && r.checkpoint.Resharded == m.left.Cut.Version:
		return nil
	}
	return fmt.Errorf("the store has lost the shard's new state, as after a failover: "+
		"delete the keys %s and run the reshard again, and serve will rebuild the shard from Kafka",
		m.keysOf(input, number))
}

// checkpointOf returns a new shard's first checkpoint and marker.
func (m *move) checkpointOf(input schemas.Topic, number int) state.Checkpoint {
	return m.left.Cut.checkpoint(m.Deployment, input, number)
}
