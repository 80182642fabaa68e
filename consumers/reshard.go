package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Reshard moves a stopped deployment's state to another number of shards.
type Reshard struct {
	// Deployment has the number to move to.
	Deployment
	Store state.Store
	// Pipelines returns new ones, whose processors have the given number of shards.
	Pipelines func(shards int) ([]Pipeline, error)
	// TopicSettings apply to the topics that are created.
	TopicSettings map[string]string
	Compress      bool
	Logger        *slog.Logger
}

// resharding is a reshard that has begun and not finished. No instance starts meanwhile.
type resharding struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Staged is set once every shard is sealed, and there is no way back.
	Staged bool `json:"staged,omitempty"`
}

func (d Deployment) unfinishedReshard(shards int) error {
	return fmt.Errorf("deployment %q is in the middle of a reshard: unless that is still running, finish it with crowdstream reshard --shards %d",
		d.Name, shards)
}

// RefuseResharding fails in the middle of a reshard, when the topics and the state may disagree.
func (d Deployment) RefuseResharding(ctx context.Context, log Log) error {
	left, err := d.readBequest(ctx, log)
	if err == nil && left.Resharding != nil {
		return d.unfinishedReshard(left.Resharding.To)
	}
	return err
}

// Run does the move. If it is cut short, run it again.
func (r Reshard) Run(ctx context.Context, client *kafka.Client) error {
	left, err := r.readBequest(ctx, client)
	if err != nil {
		return err
	}
	existing, err := Find(ctx, client, r.Name)
	if errors.Is(err, kafka.ErrNoTopic) && left.Resharding == nil {
		return fmt.Errorf("there is no deployment named %q in this Kafka: check --name", r.Name)
	}
	if left.Resharding != nil || existing.Shards != r.Shards {
		if err := r.moveChecked(ctx, client, existing, left.Resharding); err != nil {
			return err
		}
	}
	return r.alignInputs(ctx, client)
}

func (r Reshard) moveChecked(ctx context.Context, client *kafka.Client, existing Deployment, begun *resharding) error {
	obstacles, err := r.obstacles(ctx, client, r.TopicSettings, r.internalTopics(), r.reshardID())
	if err = cmp.Or(err, refuseObstacles("the reshard could not finish, so nothing was changed", obstacles)); err != nil {
		return err
	}
	if err := r.requireStopped(ctx, client); err != nil {
		return err
	}
	if begun == nil { // as serve would, which may not have run since an upgrade
		if _, err := existing.Prepare(ctx, client, r.TopicSettings); err != nil {
			return err
		}
		if err := existing.CheckTopics(ctx, client, r.Logger); err != nil {
			return err
		}
	}
	err = r.move(ctx, client)
	if errors.Is(err, state.ErrFenced) || errors.Is(err, state.ErrUnavailable) || errors.Is(err, kafka.ErrUnavailable) || ctx.Err() != nil && err != nil {
		return fmt.Errorf("the reshard was cut short, so run it again: %w", err)
	}
	return err
}

func (r Reshard) reshardID() string { return schemas.Topic("reshard").In(r.Name) }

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
