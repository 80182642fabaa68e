package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// optionalSettings are those that a topic is created without if the cluster refuses it with them.
var optionalSettings = []string{UncleanElection, "min.compaction.lag.ms", "max.compaction.lag.ms", "max.message.bytes"}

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
	if err := c.create(ctx, missing, c.createTopics); err != nil {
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
func (c *Client) create(ctx context.Context, specs []TopicSpec, send creator) error {
	usual, err := c.defaultReplication(ctx, specs[0])
	if err != nil {
		return err
	}
	for replicas := max(SafeReplicas, usual.replicas, usual.inSync+1); ; replicas-- {
		// Kafka 3.0 keeps the settings of a topic that it refuses, for the next one of that name.
		_, err := c.dryRun(ctx, TopicSpec{Name: specs[0].Name, Partitions: 1}.request(replicas, nil))
		if errors.Is(err, kerr.InvalidReplicationFactor) && replicas > usual.replicas {
			continue
		}
		var topics []kmsg.CreateTopicsRequestTopic
		for _, spec := range specs {
			topics = append(topics, spec.request(replicas, usual.overrides(replicas)))
		}
		_, err = send(ctx, topics...)
		if isAny(err, kerr.PolicyViolation, kerr.InvalidConfig) {
			err = createWithLess(ctx, topics, send)
		}
		if !errors.Is(err, kerr.InvalidReplicationFactor) || replicas <= usual.replicas {
			return err
		}
	}
}

// createWithLess asks less of each topic that the cluster refuses: first none of the optional
// settings, then no number of replicas in sync, and last no number of replicas.
func createWithLess(ctx context.Context, topics []kmsg.CreateTopicsRequestTopic, send creator) (err error) {
	for _, topic := range topics {
		plain := without(topic, optionalSettings...)
		plainer := without(plain, MinInSync)
		plainest := plainer
		plainest.ReplicationFactor = -1
		for _, attempt := range []kmsg.CreateTopicsRequestTopic{topic, plain, plainer, plainest} {
			_, err = send(ctx, attempt)
			if !isAny(err, kerr.PolicyViolation, kerr.InvalidConfig) {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func without(topic kmsg.CreateTopicsRequestTopic, settings ...string) kmsg.CreateTopicsRequestTopic {
	topic.Configs = slices.DeleteFunc(slices.Clone(topic.Configs), func(config kmsg.CreateTopicsRequestTopicConfig) bool {
		return slices.Contains(settings, config.Name)
	})
	return topic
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
	created, err := c.dryRun(ctx, without(spec.request(-1, nil), optionalSettings...))
	if err != nil && !isAny(err, ErrUnavailable, kerr.InvalidReplicationFactor) {
		return usual, nil // the request that counts may fare better, or else its refusal names the topic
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

// creator is createTopics or dryRun.
type creator func(context.Context, ...kmsg.CreateTopicsRequestTopic) ([]kmsg.CreateTopicsResponseTopic, error)

func (c *Client) createTopics(ctx context.Context, topics ...kmsg.CreateTopicsRequestTopic) ([]kmsg.CreateTopicsResponseTopic, error) {
	return c.askToCreate(ctx, &kmsg.CreateTopicsRequest{Topics: topics})
}

// dryRun answers as createTopics would if the names were free. Early KRaft controllers, as in
// Kafka 3.0, create what they are only asked to validate: so it uses spare names, and clears up.
func (c *Client) dryRun(ctx context.Context, topics ...kmsg.CreateTopicsRequestTopic) ([]kmsg.CreateTopicsResponseTopic, error) {
	request := &kmsg.CreateTopicsRequest{Topics: slices.Clone(topics), ValidateOnly: true}
	for i := range request.Topics {
		request.Topics[i].Topic += "-dry-run-" + rand.Text()[:8]
	}
	answers, err := c.askToCreate(ctx, request)
	for _, topic := range request.Topics {
		if errors.Is(c.couldCreate(ctx, topic.Topic), kerr.TopicAlreadyExists) {
			_ = c.deleteTopics(ctx, []string{topic.Topic}) // an empty topic that stays does no harm
		}
	}
	return answers, err
}

// couldCreate returns the controller's objection to a name: that it is taken, or not the user's
// to take. Those come before the objection to having no partitions, so nothing is ever created.
func (c *Client) couldCreate(ctx context.Context, name string) error {
	impossible := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 0, ReplicationFactor: -1}
	answers, err := c.askToCreate(ctx, &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{impossible}, ValidateOnly: true})
	if err == nil && len(answers) == 1 {
		return errorOf(answers[0].ErrorCode)
	}
	return except(err, kerr.InvalidPartitions)
}

// askToCreate takes a topic that exists for a success.
func (c *Client) askToCreate(ctx context.Context, request *kmsg.CreateTopicsRequest) (created []kmsg.CreateTopicsResponseTopic, err error) {
	request.TimeoutMillis = brokerMillis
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
			c.seen.Delete(name) // its absence is no surprise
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
