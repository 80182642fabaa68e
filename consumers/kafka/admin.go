package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// With three replicas, two of which must have each write, one broker can be lost with its disk
// and writing goes on.
const (
	SafeReplicas = 3
	SafeInSync   = 2
)

// The settings that decide whether an acknowledged write outlives a broker.
const (
	MinInSync       = "min.insync.replicas"
	UncleanElection = "unclean.leader.election.enable"
)

// TopicSpec says how to create a missing topic. Ensure decides how it is replicated.
type TopicSpec struct {
	Name       string
	Partitions int
	Configs    map[string]string
}

// Ensure creates the topics that are missing, and leaves the others as they are. They get safe
// replication as far as the cluster has the brokers, or its defaults where those are higher.
func (c *Client) Ensure(ctx context.Context, specs ...TopicSpec) error {
	var missing []TopicSpec
	for _, spec := range specs {
		_, err := c.Describe(ctx, spec.Name)
		if errors.Is(err, ErrNoTopic) {
			missing = append(missing, spec)
		} else if err != nil {
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := c.create(ctx, missing, false); err != nil {
		return err
	}
	// A new topic takes a moment to reach every broker.
	return c.retry(ctx, "creating topics", func() error {
		for _, spec := range missing {
			if _, err := c.describe(ctx, spec.Name); err != nil {
				return err
			}
		}
		return nil
	})
}

// create asks for fewer replicas until the controller agrees. Counting the brokers would not do:
// metadata leaves out one that is down, which a KRaft controller still gives replicas to.
func (c *Client) create(ctx context.Context, specs []TopicSpec, validateOnly bool) error {
	usual, err := c.defaultReplication(ctx, specs[0])
	if err != nil {
		return err
	}
	for replicas := max(SafeReplicas, usual.replicas, usual.inSync+1); ; replicas-- {
		var topics []kmsg.CreateTopicsRequestTopic
		for _, spec := range specs {
			topics = append(topics, spec.request(replicas, usual.overrides(replicas)))
		}
		_, err := c.createTopics(ctx, topics, validateOnly)
		if !errors.Is(err, kerr.InvalidReplicationFactor) || replicas <= usual.replicas {
			return err
		}
	}
}

// replication is what a cluster gives a topic that asks for nothing.
type replication struct {
	replicas, inSync int
	cleanElections   bool
}

// defaultReplication learns the defaults from a dry run. Kafka tells them only to a user who may
// describe the topic's settings; for others, the least safe are assumed.
func (c *Client) defaultReplication(ctx context.Context, spec TopicSpec) (replication, error) {
	usual := replication{replicas: 1, inSync: 1}
	created, err := c.createTopics(ctx, []kmsg.CreateTopicsRequestTopic{spec.request(-1, nil)}, true)
	if errors.Is(err, kerr.PolicyViolation) {
		return usual, nil // the policy may want the replicas that will be asked for
	}
	for _, topic := range created {
		usual.replicas = max(1, int(topic.ReplicationFactor))
		for _, config := range topic.Configs {
			switch config.Name {
			case MinInSync:
				usual.inSync, _ = strconv.Atoi(text(config.Value))
			case UncleanElection:
				usual.cleanElections = text(config.Value) == "false"
			}
		}
	}
	return usual, err
}

// overrides sets only what is unsafe by default, since hosted clusters refuse some settings. With
// two replicas, wanting both in sync would stop all writes whenever a broker restarts.
func (usual replication) overrides(replicas int) map[string]string {
	configs := map[string]string{}
	if replicas >= SafeReplicas && usual.inSync < SafeInSync {
		configs[MinInSync] = strconv.Itoa(SafeInSync)
	}
	if replicas > 1 && !usual.cleanElections {
		configs[UncleanElection] = "false"
	}
	return configs
}

func (spec TopicSpec) request(replicas int, overrides map[string]string) kmsg.CreateTopicsRequestTopic {
	configs := map[string]string{}
	maps.Copy(configs, overrides)
	maps.Copy(configs, spec.Configs)
	topic := kmsg.CreateTopicsRequestTopic{Topic: spec.Name, NumPartitions: int32(spec.Partitions), ReplicationFactor: int16(replicas)}
	for name, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}

func (c *Client) createTopics(ctx context.Context, topics []kmsg.CreateTopicsRequestTopic, validateOnly bool) (created []kmsg.CreateTopicsResponseTopic, err error) {
	request := &kmsg.CreateTopicsRequest{Topics: topics, TimeoutMillis: brokerMillis, ValidateOnly: validateOnly}
	err = c.administer(ctx, "creating topics", request, func(reply kmsg.Response) error {
		created = reply.(*kmsg.CreateTopicsResponse).Topics
		for _, topic := range created {
			if err := refusal(topic.Topic, topic.ErrorCode, topic.ErrorMessage); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
				return err
			}
		}
		return nil
	})
	return created, err
}

// Delete removes the topics that exist, and waits until they are gone.
func (c *Client) Delete(ctx context.Context, names ...string) error {
	if err := c.deleteTopics(ctx, names); err != nil {
		return err
	}
	return c.retry(ctx, "deleting topics", func() error {
		for _, name := range names {
			if _, err := c.Describe(ctx, name); !errors.Is(err, ErrNoTopic) {
				return cmp.Or(err, error(passing{fmt.Errorf("%s is still there", name)}))
			}
		}
		return nil
	})
}

func (c *Client) deleteTopics(ctx context.Context, names []string) error {
	request := &kmsg.DeleteTopicsRequest{TopicNames: names, TimeoutMillis: brokerMillis}
	return c.administer(ctx, "deleting topics", request, func(reply kmsg.Response) error {
		for _, topic := range reply.(*kmsg.DeleteTopicsResponse).Topics {
			if err := refusal(text(topic.Topic), topic.ErrorCode, topic.ErrorMessage); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return err
			}
		}
		return nil
	})
}

// administer sends a request to the controller until read accepts the reply or refuses it for good.
func (c *Client) administer(ctx context.Context, what string, request kmsg.Request, read func(kmsg.Response) error) error {
	return call(ctx, c, what, controller, request, read)
}

// refusal is a reply's error about one resource, with the broker's own words if it gave any.
func refusal(resource string, code int16, message *string) error {
	if err := explained(code, message); err != nil {
		return fmt.Errorf("%s: %w", resource, err)
	}
	return nil
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
