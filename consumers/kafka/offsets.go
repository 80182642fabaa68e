package kafka

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Offsets maps topic and partition to the next offset.
type Offsets = map[string]map[int]int64

// CommitOffsets shows progress to lag tools. Nothing reads the offsets back.
func (g *Group) CommitOffsets(offsets Offsets) error {
	joined := g.generation.Load()
	if joined.memberID == "" {
		return errors.New("not yet in the consumer group")
	}
	if len(offsets) == 0 {
		return nil
	}
	request := &kmsg.OffsetCommitRequest{Group: g.config.ID, Generation: joined.Generation, MemberID: joined.memberID}
	for name, partitions := range offsets {
		topic := kmsg.OffsetCommitRequestTopic{Topic: name}
		for partition, offset := range partitions {
			next := kmsg.OffsetCommitRequestTopicPartition{Partition: int32(partition), Offset: offset, LeaderEpoch: -1}
			topic.Partitions = append(topic.Partitions, next)
		}
		request.Topics = append(request.Topics, topic)
	}
	ctx, cancel := context.WithTimeout(context.Background(), courtesyTimeout)
	defer cancel()
	return ask(ctx, g.client, g.coordinator(), request, func(reply *kmsg.OffsetCommitResponse) (err error) {
		for _, topic := range reply.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, errorOf(partition.ErrorCode))
			}
		}
		return err
	})
}

// ErrGroupInUse means that a group still has members.
var ErrGroupInUse = errors.New("the consumer group has members")

// DeleteGroup removes an empty group and its offsets.
func (c *Client) DeleteGroup(ctx context.Context, id string) error {
	request := &kmsg.DeleteGroupsRequest{Groups: []string{id}}
	err := call(ctx, c, "deleting group "+id, groupCoordinator(id), request, func(reply *kmsg.DeleteGroupsResponse) (err error) {
		for _, group := range reply.Groups {
			err = except(errorOf(group.ErrorCode), kerr.GroupIDNotFound)
		}
		return err
	})
	if errors.Is(err, kerr.NonEmptyGroup) {
		return ErrGroupInUse
	}
	return err
}
