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
