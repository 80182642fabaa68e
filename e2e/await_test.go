package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/harness"
)

// await polls until obstacle returns nil. It fails at once if an instance ends.
func (d *deployment) await(obstacle func(context.Context) error) error {
	const requestTimeout = 20 * time.Second
	deadline := time.Now().Add(patience)
	for poll := time.Tick(100 * time.Millisecond); ; <-poll {
		ctx, cancel := context.WithTimeout(d.t.Context(), requestTimeout)
		reason := obstacle(ctx)
		cancel()
		for _, instance := range d.instances {
			if err := instance.Alive(); err != nil {
				return err
			}
		}
		if reason == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", patience, reason)
		}
	}
}

func (d *deployment) ready(ctx context.Context) error {
	for _, instance := range d.instances {
		if _, err := instance.Call(ctx, http.MethodGet, "/readyz", nil); err != nil {
			return err
		}
	}
	return nil
}

// awaitOwners waits until the consumer group is just the listed instances, and all are ready.
func (d *deployment) awaitOwners() error {
	admin, err := kadm.NewOptClient(harness.Seeds(d.brokers), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer admin.Close()
	return d.await(func(ctx context.Context) error {
		if err := d.ready(ctx); err != nil {
			return err
		}
		groups, err := admin.DescribeGroups(ctx, d.name)
		if group := groups[d.name]; group.State != "Stable" || len(group.Members) != len(d.instances) {
			return errors.Join(err, fmt.Errorf("the group is %q, with %d members", group.State, len(group.Members)))
		}
		return d.ready(ctx)
	})
}

// statuses returns each pipeline's status as each instance reports it.
func (d *deployment) statuses(ctx context.Context) (all []consumers.PipelineStatus, err error) {
	for _, instance := range d.instances {
		pipelines, err := instance.Status(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, pipelines...)
	}
	return all, d.ready(ctx)
}

func (d *deployment) awaitIdle() error { return d.awaitQuiet(d.statuses) }

// awaitQuiet waits until all input is applied and no shard has committed for a second.
func (d *deployment) awaitQuiet(statuses func(context.Context) ([]consumers.PipelineStatus, error)) error {
	var latest uint64
	var since time.Time
	return d.await(func(ctx context.Context) error {
		asked := time.Now()
		all, err := statuses(ctx)
		var minibatches uint64
		for _, pipeline := range all {
			if pipeline.Lag > 0 || pipeline.Settling {
				err = fmt.Errorf("%s has a lag of %d, and settling is %t", pipeline.Name, pipeline.Lag, pipeline.Settling)
			}
			for _, shard := range pipeline.Shards {
				minibatches += shard.Minibatch
			}
		}
		if err != nil || minibatches != latest || since.IsZero() {
			latest, since = minibatches, time.Now()
		}
		if err == nil && asked.Sub(since) < time.Second {
			return errors.New("shards are still committing")
		}
		return err
	})
}
