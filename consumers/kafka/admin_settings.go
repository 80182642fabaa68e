package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Layout is how a cluster keeps some topics.
type Layout struct {
	// Brokers counts those that are up.
	Brokers int
	// Topics leaves out those that do not exist.
	Topics map[string]TopicLayout
}

// TopicLayout is how one topic is kept.
type TopicLayout struct {
	// Replicas is the fewest that any partition has.
	Replicas int
	// Settings include the defaults. They are nil if the user may not describe them.
	Settings map[string]string
}

// Inspect returns the replication and the settings of topics.
func (c *Client) Inspect(ctx context.Context, names ...string) (Layout, error) {
	metadata, err := c.topicMetadata(ctx, names)
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Brokers: len(metadata.Brokers), Topics: map[string]TopicLayout{}}
	for _, topic := range metadata.Topics {
		if len(topic.Partitions) == 0 {
			continue
		}
		found := TopicLayout{Replicas: math.MaxInt}
		for _, partition := range topic.Partitions {
			found.Replicas = min(found.Replicas, len(partition.Replicas))
		}
		if found.Settings, err = c.settings(ctx, text(topic.Topic)); err != nil {
			return Layout{}, err
		}
		layout.Topics[text(topic.Topic)] = found
	}
	return layout, nil
}

// topicMetadata leaves each topic's error to the caller.
func (c *Client) topicMetadata(ctx context.Context, names []string) (metadata *kmsg.MetadataResponse, err error) {
	request := &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: true}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	err = c.administer(ctx, "describing topics", request, func(reply kmsg.Response) error {
		metadata = reply.(*kmsg.MetadataResponse)
		return nil
	})
	return metadata, err
}

func (c *Client) settings(ctx context.Context, topic string) (map[string]string, error) {
	settings := map[string]string{}
	request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic},
	}}
	err := c.administer(ctx, "reading topic settings", request, func(reply kmsg.Response) error {
		for _, resource := range reply.(*kmsg.DescribeConfigsResponse).Resources {
			if err := refusal(topic, resource.ErrorCode, resource.ErrorMessage); err != nil {
				return err
			}
			for _, config := range resource.Configs {
				settings[config.Name] = text(config.Value)
			}
		}
		return nil
	})
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, nil
	}
	return settings, err
}

// Set changes one setting of a topic.
func (c *Client) Set(ctx context.Context, topic, setting, value string) error {
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic,
		ResourceName: topic,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: setting, Value: &value}},
	}}}
	return c.administer(ctx, "setting "+setting, request, func(reply kmsg.Response) error {
		var err error
		for _, resource := range reply.(*kmsg.IncrementalAlterConfigsResponse).Resources {
			err = refusal(topic, resource.ErrorCode, resource.ErrorMessage)
		}
		return err
	})
}

// SetCommand is Set as an operator would type it.
func (c *Client) SetCommand(topic, setting, value string) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --entity-type topics --entity-name %s --add-config %s=%s",
		strings.Join(c.cluster.seeds, ","), topic, setting, value)
}
