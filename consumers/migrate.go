package consumers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/state"
)

var errMigrating = errors.New("the state is being migrated from an earlier format")

// checkUsable returns nil if a processor may read the shard that has this checkpoint.
func (d Deployment) checkUsable(stored *state.Checkpoint) error {
	switch {
	case stored.Rewriting.Shards != 0:
		return d.unfinishedReshard(stored.Rewriting.Shards)
	case stored.Shards != 0 && stored.Shards != d.Shards:
		return d.outdated(fmt.Sprintf("has %d shards, and the deployment has %d", stored.Shards, d.Shards))
	case stored.Number > 0 && stored.Format != state.Format:
		return errMigrating
	}
	return nil
}

// migrate brings a shard of an earlier format up to date, under a claim of its own. Offsets and
// outboxes stay as they are, so the takeover that follows finds the shard as any other.
func (s *shard) migrate(ctx context.Context) error {
	head, err := s.state.Head(ctx)
	if err != nil {
		return err
	}
	if err := s.config.checkUsable(&head.Checkpoint); !errors.Is(err, errMigrating) {
		return err
	}
	s.setTrouble(errMigrating)
	s.unload()
	inherited, err := s.config.inherit(ctx, s.log)
	if err != nil {
		return err
	}
	// Taking turns bounds the memory of many shards.
	select {
	case s.pipeline.permits <- struct{}{}:
		defer func() { <-s.pipeline.permits }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r, err := claimRewrite(ctx, s.state)
	if err != nil {
		return err
	}
	if err := s.config.checkUsable(&r.checkpoint); !errors.Is(err, errMigrating) {
		return err
	}
	return s.migrateClaimed(ctx, r, inherited.baseline.micros)
}

func (s *shard) migrateClaimed(ctx context.Context, r *rewrite, nowMicros int64) error {
	began := time.Now()
	job := s.config.migration(s.number, r.shard.Owned(r.token), &r.checkpoint, nowMicros)
	s.logger.Info("migrating the shard", "from_format", job.Format, "events", r.checkpoint.Events)
	if !r.progress.Sealed {
		if err := r.begin(ctx, 0); err != nil {
			return err
		}
		to := make([]*rewrite, job.Shards)
		to[s.number] = r
		if err := stage(ctx, s.pipeline.rewriter, job, to); err != nil {
			return fmt.Errorf("migrating from format %d: %w", job.Format, err)
		}
	}
	migrated := r.original()
	migrated.Format = state.Format
	if err := r.install(ctx, migrated); err != nil {
		return err
	}
	s.logger.Info("migrated the shard", "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// migration describes the rewriting of one shard, all but where to write it.
func (d Deployment) migration(shard int, from processors.Archive, stored *state.Checkpoint, nowMicros int64) processors.Rewrite {
	job := processors.Rewrite{
		From: make([]processors.Archive, d.Shards), Format: max(stored.Format, 1), NowMicros: nowMicros, Shards: d.Shards,
	}
	job.From[shard] = from
	return job
}
