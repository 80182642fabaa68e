package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Bounds are the offsets a partition holds: from First, up to but not including End.
type Bounds struct{ First, End int64 }

// Bounds returns a partition's offsets, those of open transactions included.
func (c *Client) Bounds(ctx context.Context, topic string, partition int32) (Bounds, error) {
	bounds, err := c.listBounds(ctx, topic, partition, 1)
	return bounds[0], err
}

// AllBounds is Bounds for a topic's first partitions, with two requests to each of their leaders.
func (c *Client) AllBounds(ctx context.Context, topic string, partitions int) ([]Bounds, error) {
	return c.listBounds(ctx, topic, 0, partitions)
}

func (c *Client) listBounds(ctx context.Context, topic string, first int32, count int) ([]Bounds, error) {
	const earliest, latest = -2, -1
	bounds := make([]Bounds, count)
	firsts, err := c.offsetsAt(ctx, topic, first, count, earliest)
	if err != nil {
		return bounds, err
	}
	ends, err := c.offsetsAt(ctx, topic, first, count, latest)
	for i := range int32(count) {
		bounds[i] = Bounds{First: firsts[first+i], End: ends[first+i]}
	}
	return bounds, err
}

// offsetsAt asks one partition's leader about all that are unanswered, until none is.
func (c *Client) offsetsAt(ctx context.Context, topic string, first int32, count int, which int64) (map[int32]int64, error) {
	var unanswered []kmsg.ListOffsetsRequestTopicPartition
	for i := range int32(count) {
		unanswered = append(unanswered, kmsg.ListOffsetsRequestTopicPartition{Partition: first + i, CurrentLeaderEpoch: -1, Timestamp: which})
	}
	offsets := map[int32]int64{}
	for len(unanswered) > 0 {
		chosen := unanswered[0].Partition
		request := &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: unanswered}}}
		err := call(ctx, c, "listing offsets of "+topic, leaderOf(topic, chosen), request, func(reply *kmsg.ListOffsetsResponse) error {
			var refusal error = errNoPartition
			for _, answers := range reply.Topics {
				for _, answer := range answers.Partitions {
					if answer.Partition == chosen {
						refusal = errorOf(answer.ErrorCode)
					}
					if answer.ErrorCode == 0 {
						offsets[answer.Partition] = answer.Offset
					}
				}
			}
			return refusal
		})
		if err != nil {
			return nil, err
		}
		unanswered = slices.DeleteFunc(unanswered, func(asked kmsg.ListOffsetsRequestTopicPartition) bool {
			_, answered := offsets[asked.Partition]
			return answered
		})
	}
	return offsets, nil
}
