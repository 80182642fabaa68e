package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic describes a topic as it is now.
type Topic struct {
	// ID changes when a topic is deleted and created again.
	ID         string
	Partitions int
}

// Describe asks the cluster about a topic, and fails with ErrNoTopic if there is none.
func (c *Client) Describe(ctx context.Context, name string) (topic Topic, err error) {
	var missingSince time.Time
	err = c.retry(ctx, "describing "+name, func() (err error) {
		if topic, err = c.describe(ctx, name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		if missingSince.IsZero() {
			missingSince = time.Now()
		}
		return c.confirmMissing(ctx, name, err, time.Since(missingSince))
	})
	if errors.Is(err, ErrNoTopic) {
		return Topic{}, fmt.Errorf("%s: %w", name, ErrNoTopic)
	}
	return topic, err
}

func (c *Client) describe(ctx context.Context, name string) (topic Topic, err error) {
	err = c.metadata(ctx, []string{name}, func(reply *kmsg.MetadataResponse) error {
		found := &reply.Topics[0]
		if err := errorOf(found.ErrorCode); err != nil {
			return err
		}
		if len(found.Partitions) == 0 {
			return kerr.UnknownTopicOrPartition
		}
		topic = Topic{ID: base64.RawURLEncoding.EncodeToString(found.TopicID[:]), Partitions: len(found.Partitions)}
		c.seen.Store(name, true)
		return nil
	})
	return topic, err
}

// metadata asks any broker about the given topics and no others.
func (c *Client) metadata(ctx context.Context, topics []string, read func(*kmsg.MetadataResponse) error) error {
	request := &kmsg.MetadataRequest{Topics: make([]kmsg.MetadataRequestTopic, len(topics))} // nil would mean all
	for i := range topics {
		request.Topics[i].Topic = &topics[i]
	}
	return ask(ctx, c, anyone, request, func(reply *kmsg.MetadataResponse) error {
		if len(reply.Topics) != len(topics) {
			return passing{errors.New("the reply left out a topic")}
		}
		if err := c.cluster.learn(reply); err != nil {
			return err
		}
		return read(reply)
	})
}

// confirmMissing returns ErrNoTopic, or else an error that may pass. A broker that has just
// started denies topics that it has not yet heard of. The controller knows better, and tells
// whoever asks whether the topic could be created.
func (c *Client) confirmMissing(ctx context.Context, name string, denial error, deniedFor time.Duration) error {
	verdict := c.couldCreate(ctx, name)
	if errors.Is(verdict, ErrUnavailable) {
		return verdict
	}
	// If it objects for another reason, such as a policy or a missing right, only time tells: enough
	// to ask every broker or, if the topic was there before, enough for one to catch up.
	patience := slowAfter
	if _, seen := c.seen.Load(name); seen {
		patience = failoverTime / 2
	}
	if errors.Is(verdict, kerr.TopicAlreadyExists) || verdict != nil && deniedFor < patience {
		return denial
	}
	c.seen.Delete(name)
	// That broker was right, and another may not yet have heard of the deletion.
	if witness, found := errors.AsType[brokerError](denial); found {
		c.cluster.promote(witness.address)
	}
	return ErrNoTopic
}

// Bounds are the offsets a partition holds: from First, up to but not including End.
type Bounds struct{ First, End int64 }

// Bounds returns a partition's offsets, those of open transactions included.
func (c *Client) Bounds(ctx context.Context, topic string, partition int32) (bounds Bounds, err error) {
	const earliest, latest = -2, -1
	if bounds.First, err = c.offsetAt(ctx, topic, partition, earliest); err == nil {
		bounds.End, err = c.offsetAt(ctx, topic, partition, latest)
	}
	return bounds, err
}

func (c *Client) offsetAt(ctx context.Context, topic string, partition int32, which int64) (offset int64, err error) {
	request := &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic:      topic,
		Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: which}},
	}}}
	err = call(ctx, c, "listing offsets of "+topic, leaderOf(topic, partition), request, func(reply *kmsg.ListOffsetsResponse) error {
		if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return errNoPartition
		}
		offset = reply.Topics[0].Partitions[0].Offset
		return errorOf(reply.Topics[0].Partitions[0].ErrorCode)
	})
	return offset, err
}
