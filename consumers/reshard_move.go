package consumers

import (
	"cmp"
	"context"
	"fmt"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// A move records in the erasures topic that it has begun, that it is staged, and that it is over.
// Between the first two, the next run starts afresh. After the second, it finishes the same move.

// topicAdmin is what a move needs of Kafka.
type topicAdmin interface {
	Log
	Ensure(ctx context.Context, specs ...kafka.TopicSpec) error
	Delete(ctx context.Context, names ...string) error
}

// move is one run of a reshard.
type move struct {
	Reshard
	log topicAdmin
	// publisher fences any other run, before that can record its next step.
	publisher kafka.Publisher
	left      bequest
}

func (r Reshard) move(ctx context.Context, log topicAdmin) (err error) {
	m := &move{Reshard: r, log: log}
	if m.publisher, err = log.Publisher(ctx, r.reshardID()); err != nil {
		return err
	}
	if m.left, err = r.readBequest(ctx, log); err != nil {
		return err
	}
	if begun := m.left.Resharding; begun == nil || !begun.Staged {
		err = m.start(ctx)
	} else if begun.To != r.Shards {
		err = r.unfinishedReshard(begun.To)
	}
	if err == nil && m.left.Resharding.Staged {
		err = m.finish(ctx)
	}
	if err != nil {
		return err
	}
	m.left.Resharding = nil
	return m.record(ctx)
}

// start does all that leaves the old state valid. Asked for the present number, it only undoes an earlier start.
func (m *move) start(ctx context.Context) error {
	old, err := Find(ctx, m.log, m.Name)
	if err != nil {
		return err
	}
	if begun := m.left.Resharding; begun != nil {
		if err := m.eachShard(max(begun.From, begun.To), func(input schemas.Topic, number int) error {
			return abandonStaging(ctx, m.Store.Shard(input, number))
		}); err != nil {
			return err
		}
	}
	m.left.Resharding = &resharding{From: old.Shards, To: m.Shards}
	if old.Shards == m.Shards {
		return nil
	}
	if err := m.record(ctx); err != nil {
		return err
	}
	next, err := m.stageAll(ctx, old)
	if err != nil {
		return err
	}
	m.left.Cut, m.left.Version = next, next.Version
	m.left.ResultShards = cmp.Or(m.left.ResultShards, old.Shards)
	m.left.Resharding.Staged = true
	return m.record(ctx)
}

// finish replaces the tables and the internal topics.
func (m *move) finish(ctx context.Context) error {
	m.Logger.Info("replacing the old state")
	err := m.eachShard(max(m.left.Resharding.From, m.Shards), func(input schemas.Topic, number int) error {
		return m.install(ctx, input, number)
	})
	if err != nil {
		return err
	}
	m.Logger.Info("replacing the forwards and markers topics")
	if err := m.record(ctx); err != nil { // fails if another run has taken over
		return err
	}
	if err := m.replaceTopics(ctx); err != nil {
		return err
	}
	return m.markAll(ctx, m.log, m.checkpointOf)
}

// record stores how far the move has come, and returns once every reader can see that.
func (m *move) record(ctx context.Context) error {
	batches, err := lastingBatch(m.Name, bequestKey, m.left)
	if err == nil {
		err = m.publisher.Publish(ctx, batches)
	}
	if err == nil {
		err = m.publisher.Publish(ctx, nil)
	}
	return err
}

func (m *move) eachShard(count int, do func(input schemas.Topic, number int) error) error {
	for _, input := range inputTopics {
		for number := range count {
			if err := do(input, number); err != nil {
				return fmt.Errorf("%s shard %d: %w", input, number, err)
			}
		}
	}
	return nil
}
