package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Grow adds partitions to a topic until it has the given number.
func (c *Client) Grow(ctx context.Context, topic string, partitions int) error {
	request := &kmsg.CreatePartitionsRequest{
		Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: int32(partitions)}}, TimeoutMillis: brokerMillis,
	}
	return c.administer(ctx, "adding partitions", request, func(reply kmsg.Response) (err error) {
		for _, found := range reply.(*kmsg.CreatePartitionsResponse).Topics {
			err = refusal(topic, found.ErrorCode, found.ErrorMessage)
		}
		return err
	})
}

// GrowCommand is Grow as an operator would type it.
func (c *Client) GrowCommand(topic string, partitions int) string {
	return fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --alter --topic %s --partitions %d",
		strings.Join(c.cluster.seeds, ","), topic, partitions)
}
