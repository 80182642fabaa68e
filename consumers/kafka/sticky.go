package kafka

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Subscriptions and assignments are in the consumers' standard encoding, which lag tools read.
const (
	protocolType = "consumer"
	// protocolName differs from the first release's, so that the two never share a group.
	protocolName = "crowdstream-shards"
)

// holding is what a member tells the group's leader that it had.
type holding struct {
	Generation int32 `json:"generation"`
	Shards     []int `json:"shards"`
}

func subscription(topics []string, held holding) []byte {
	metadata := kmsg.ConsumerMemberMetadata{Topics: topics}
	metadata.UserData, _ = json.Marshal(held) // numbers always encode
	return metadata.AppendTo(nil)
}

type memberAssignment = kmsg.SyncGroupRequestGroupAssignment

// assign gives each member its shards, and their partitions of every topic.
func assign(members []kmsg.JoinGroupResponseMember, topics []string, partitions map[string]int) (assignments []memberAssignment) {
	holdings := make([]holding, len(members))
	for i, member := range members {
		var metadata kmsg.ConsumerMemberMetadata
		if metadata.ReadFrom(member.ProtocolMetadata) == nil {
			_ = json.Unmarshal(metadata.UserData, &holdings[i]) // unreadable means that it held nothing
		}
	}
	shards := partitions[topics[0]]
	for i, held := range rebalance(holdings, shards) {
		var assignment kmsg.ConsumerMemberAssignment
		for _, name := range topics {
			topic := kmsg.ConsumerMemberAssignmentTopic{Topic: name}
			for partition := range partitions[name] {
				if slices.Contains(held, partition%shards) {
					topic.Partitions = append(topic.Partitions, int32(partition))
				}
			}
			assignment.Topics = append(assignment.Topics, topic)
		}
		assignments = append(assignments, memberAssignment{MemberID: members[i].MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	return assignments
}

// shardsIn reads an assignment by the topic that has one partition for each shard.
func shardsIn(encoded []byte, shardTopic string) (shards []int, err error) {
	var assignment kmsg.ConsumerMemberAssignment
	if err := assignment.ReadFrom(encoded); err != nil {
		return nil, passing{fmt.Errorf("the assignment is unreadable: %w", err)}
	}
	for _, topic := range assignment.Topics {
		for _, partition := range topic.Partitions {
			if topic.Topic == shardTopic {
				shards = append(shards, int(partition))
			}
		}
	}
	return shards, nil
}

// rebalance evens out the shards and moves as few as it can, since each move is a restore.
// Where two members held a shard, the later generation did last.
func rebalance(holdings []holding, shards int) [][]int {
	assigned := make([][]int, len(holdings))
	var free []int
	for shard := range shards {
		holder := -1
		for member, held := range holdings {
			if slices.Contains(held.Shards, shard) && (holder < 0 || held.Generation > holdings[holder].Generation) {
				holder = member
			}
		}
		if holder < 0 {
			free = append(free, shard)
		} else {
			assigned[holder] = append(assigned[holder], shard)
		}
	}
	// Those who hold most get the larger quotas.
	order := make([]int, len(holdings))
	for member := range order {
		order[member] = member
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(assigned[b]), len(assigned[a])) })
	quota := func(rank int) int { return (shards + len(order) - 1 - rank) / len(order) }
	for rank, member := range order {
		kept := min(len(assigned[member]), quota(rank))
		free, assigned[member] = append(free, assigned[member][kept:]...), assigned[member][:kept]
	}
	for rank, member := range order {
		wanted := quota(rank) - len(assigned[member])
		assigned[member], free = append(assigned[member], free[:wanted]...), free[wanted:]
	}
	return assigned
}
