package consumers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// MirrorStored gives the pipeline's processor every shard, for a reader that is no instance and
// changes nothing. A shard of an earlier format is migrated into memory.
func (d Deployment) MirrorStored(ctx context.Context, store state.Store, pipeline Pipeline) error {
	for number := range d.Shards {
		readable, err := d.readable(ctx, store.Shard(pipeline.input, number), number, pipeline.rewriter)
		if err == nil {
			err = pipeline.Mirror(number, readable)
		}
		if err != nil {
			return fmt.Errorf("%s shard %d: %w", pipeline.input, number, err)
		}
	}
	return nil
}

func (d Deployment) readable(
	ctx context.Context, shard state.Shard, number int, rewriter processors.Rewriter,
) (processors.Archive, error) {
	head, err := shard.Head(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.checkUsable(&head.Checkpoint); !errors.Is(err, errMigrating) {
		return newArchive(d, shard, head.Owner), err
	}
	migrated := &processors.Memory{}
	job := d.migration(number, shard, &head.Checkpoint, time.Now().UnixMicro())
	job.Write = func(_ int, entries []schemas.Entry) error {
		migrated.Apply(entries)
		return ctx.Err()
	}
	if !head.Checkpoint.Rewriting.Sealed {
		err = rewriter.Rewrite(job)
	}
	// The old tables were whole throughout, unless a migration has got past staging.
	after, headErr := shard.Head(ctx)
	if after.Checkpoint.Rewriting.Sealed || after.Checkpoint.Format != head.Checkpoint.Format && headErr == nil {
		return nil, fmt.Errorf("%w: try again once crowdstream serve is ready", errMigrating)
	}
	return migrated, errors.Join(err, headErr)
}
