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
	return fmt.Errorf("deployment %q is in the middle of a reshard: "+
		"unless that is still running, finish it with crowdstream reshard --shards %d", d.Name, shards)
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
	if err != nil && (mayPass(err) || ctx.Err() != nil) {
		return fmt.Errorf("the reshard was cut short, so run it again: %w", err)
	}
	return err
}

func (r Reshard) reshardID() string { return schemas.Topic("reshard").In(r.Name) }
