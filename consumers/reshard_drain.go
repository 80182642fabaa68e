package consumers

import (
	"context"
	"fmt"
)

// drain takes over all of a pipeline's shards and sees that each event that has been read is
// applied wherever it belongs, and that every output is published. It reads no new input, so
// nothing more is forwarded. Idle work that is owed stays owed, as part of the state.
func drain(ctx context.Context, shards []*shard) ([]*owner, error) {
	owners := make([]*owner, len(shards))
	for _, step := range []func(s *shard) error{
		func(s *shard) error { return s.makeUsable(ctx) },
		func(s *shard) (err error) { // publishes what was left, forwards included
			owners[s.number], err = s.takeOver(ctx)
			return err
		},
		func(s *shard) error { return owners[s.number].finishReplay(ctx) },
		func(s *shard) error { return owners[s.number].applyForwards(ctx) },
		func(s *shard) error { return owners[s.number].retire(ctx) },
	} {
		for _, s := range shards {
			if err := step(s); err != nil {
				return nil, fmt.Errorf("%s shard %d: %w", s.pipeline.input, s.number, err)
			}
		}
	}
	return owners, nil
}

func (o *owner) finishReplay(ctx context.Context) error {
	if o.target == nil {
		return nil
	}
	for _, reader := range o.readers() {
		if err := o.applyAll(ctx, reader); err != nil {
			return err
		}
	}
	if o.target == nil {
		return nil
	}
	return o.commitAndPublish(ctx, nil) // there was nothing to read
}

func (o *owner) applyForwards(ctx context.Context) error {
	for _, reader := range o.readers() {
		if reader.Topic == o.pipeline.input {
			continue
		}
		bounds, err := o.log.Bounds(ctx, reader.topic, reader.Partition)
		if err != nil {
			return err
		}
		reader.limit = bounds.End
		if err := o.applyAll(ctx, reader); err != nil {
			return err
		}
	}
	return nil
}

func (o *owner) applyAll(ctx context.Context, reader *reader) error {
	for reader.next < reader.limit {
		runs, err := reader.read(ctx)
		if err == nil && len(runs) > 0 {
			err = o.commitAndPublish(ctx, runs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *owner) commitAndPublish(ctx context.Context, runs []run) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	out, err := o.commit(ctx, runs)
	if err != nil || out == nil {
		return err
	}
	return o.publish(ctx, []*outbox{out})
}

// retire checks that the last transaction has ended, since its id may never be used again, and drops the outboxes.
func (o *owner) retire(ctx context.Context) error {
	if err := o.publisher.Publish(ctx, nil); err != nil {
		return err
	}
	return o.tidy(ctx)
}
