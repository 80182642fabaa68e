package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
)

// TopicSpec says how to create a missing topic. Replication is the broker's default.
type TopicSpec struct {
	Name       string
	Partitions int
	Configs    map[string]string
}

// Ensure creates the topics that are missing, and leaves the others as they are.
func (c *Client) Ensure(ctx context.Context, specs ...TopicSpec) error {
	var missing []kafkago.TopicConfig
	for _, spec := range specs {
		_, err := c.Describe(ctx, spec.Name)
		if errors.Is(err, ErrNoTopic) {
			missing = append(missing, spec.config())
		} else if err != nil {
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return c.retry(ctx, "creating topics", func(ctx context.Context) error {
		reply, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: missing})
		if err != nil {
			return err
		}
		if err := firstError(reply.Errors, kafkago.TopicAlreadyExists); err != nil {
			return err
		}
		// A new topic takes a moment to reach every broker.
		for _, topic := range missing {
			if _, err := c.Describe(ctx, topic.Topic); err != nil {
				return err
			}
		}
		return nil
	})
}

func (spec TopicSpec) config() kafkago.TopicConfig {
	config := kafkago.TopicConfig{Topic: spec.Name, NumPartitions: spec.Partitions, ReplicationFactor: -1}
	for name, value := range spec.Configs {
		config.ConfigEntries = append(config.ConfigEntries, kafkago.ConfigEntry{ConfigName: name, ConfigValue: value})
	}
	return config
}

// Delete removes the topics that exist, and waits until they are gone.
func (c *Client) Delete(ctx context.Context, names ...string) error {
	return c.retry(ctx, "deleting topics", func(ctx context.Context) error {
		reply, err := c.api.DeleteTopics(ctx, &kafkago.DeleteTopicsRequest{Topics: names})
		if err != nil {
			return err
		}
		if err := firstError(reply.Errors, kafkago.UnknownTopicOrPartition); err != nil {
			return err
		}
		for _, name := range names {
			if _, err := c.Describe(ctx, name); !errors.Is(err, ErrNoTopic) {
				return cmp.Or(err, fmt.Errorf("%s is still there", name))
			}
		}
		return nil
	})
}

func firstError(byName map[string]error, harmless error) error {
	for name, err := range byName {
		if err != nil && !errors.Is(err, harmless) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
