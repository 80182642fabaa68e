package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic describes a topic as it is now.
type Topic struct {
	// ID changes when a topic is deleted and created again.
	ID         string
	Partitions int
}

// Describe asks a broker about a topic, and fails with ErrNoTopic if there is none.
func (c *Client) Describe(ctx context.Context, name string) (topic Topic, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Version = 10 // the first with topic ids; kafka-go stops at 8
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	err = c.retry(ctx, "describing "+name, func(ctx context.Context) error {
		reply, err := c.exchange(ctx, &exchange{request: request})
		if err != nil {
			return err
		}
		for _, found := range reply.(*kmsg.MetadataResponse).Topics {
			if err := errorOf(found.ErrorCode); err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
				return err
			}
			topic = Topic{ID: base64.RawURLEncoding.EncodeToString(found.TopicID[:]), Partitions: len(found.Partitions)}
		}
		return nil
	})
	if err == nil && topic.Partitions == 0 {
		err = fmt.Errorf("%s: %w", name, ErrNoTopic)
	}
	return topic, err
}

// Bounds are the offsets a partition holds: from First, up to but not including End.
type Bounds struct{ First, End int64 }

// Bounds returns a partition's offsets, those of open transactions included.
func (c *Client) Bounds(ctx context.Context, topic string, partition int32) (bounds Bounds, err error) {
	err = c.retry(ctx, "listing offsets of "+topic, func(ctx context.Context) error {
		if bounds.First, err = c.offsetAt(ctx, topic, partition, kafkago.FirstOffset); err == nil {
			bounds.End, err = c.offsetAt(ctx, topic, partition, kafkago.LastOffset)
		}
		return err
	})
	return bounds, err
}

// offsetAt asks with version 5, in which a new leader refuses until its offsets have caught up.
func (c *Client) offsetAt(ctx context.Context, topic string, partition int32, which int64) (int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version, request.ReplicaID = 5, -1
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{
		{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: which},
	}}}
	reply, err := c.exchange(ctx, &toLeader{exchange{request}, topic, partition})
	if err != nil {
		return 0, err
	}
	topics := reply.(*kmsg.ListOffsetsResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != 1 {
		return 0, errNoPartition
	}
	return topics[0].Partitions[0].Offset, errorOf(topics[0].Partitions[0].ErrorCode)
}

var errNoPartition = errors.New("the broker's reply left out the partition")
