package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/state/local"
)

// withDeployment reaches an existing deployment's Kafka. It starts a local folder's broker for
// the while, unless that is running already.
func withDeployment(ctx context.Context, flags *backend.Flags, use func(consumers.Deployment, *kafka.Client) error) (err error) {
	var client *kafka.Client
	if flags.Local() && flags.RequireState() == nil {
		b, openErr := flags.OpenPrivately(ctx)
		if openErr == nil {
			defer func() { err = errors.Join(err, b.Close()) }()
			client = b.Kafka
		} else if !errors.Is(openErr, local.ErrLocked) {
			return openErr
		}
	}
	if client == nil {
		if client, err = flags.Connect(ctx); err != nil {
			return err
		}
		defer client.Close()
	}
	if err := (consumers.Deployment{Name: flags.Name}).RefuseResharding(ctx, client); err != nil {
		return err
	}
	d, err := consumers.Find(ctx, client, flags.Name)
	if errors.Is(err, kafka.ErrNoTopic) {
		return fmt.Errorf("there is no deployment named %q in this Kafka: check --name", flags.Name)
	}
	if err != nil {
		return err
	}
	return use(d, client)
}
