package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type versionRange struct{ oldest, newest int16 }

// spoken holds the versions in which each request means what this package takes it to mean.
// Kafka 3.0 has a version of each. A comment says what lies beyond a bound.
var spoken = map[kmsg.Key]versionRange{
	kmsg.Produce:                 {7, 11},  // 12 is the second transaction protocol, and 13 names topics by id
	kmsg.Fetch:                   {10, 12}, // 9 cannot carry zstd, and 13 names topics by id
	kmsg.ListOffsets:             {5, 9},   // before 5, a new leader answers before its offsets have caught up
	kmsg.Metadata:                {10, 12}, // 9 has no topic ids
	kmsg.FindCoordinator:         {1, 3},   // 4 takes a list of keys
	kmsg.InitProducerID:          {0, 5},
	kmsg.AddPartitionsToTxn:      {0, 3}, // 4 is for brokers only
	kmsg.EndTxn:                  {0, 4}, // 5 is the second transaction protocol
	kmsg.DescribeProducers:       {0, 0},
	kmsg.DescribeTransactions:    {0, 0},
	kmsg.JoinGroup:               {2, 9},
	kmsg.SyncGroup:               {1, 5},
	kmsg.Heartbeat:               {1, 4},
	kmsg.LeaveGroup:              {3, 5}, // 2 names its member in another field
	kmsg.OffsetCommit:            {5, 9}, // 10 names topics by id
	kmsg.DescribeGroups:          {3, 5}, // 6 refuses a group that does not exist
	kmsg.DeleteGroups:            {0, 2},
	kmsg.CreateTopics:            {5, 7}, // 4 does not tell the settings
	kmsg.DeleteTopics:            {1, 5}, // 6 names topics in another field
	kmsg.CreatePartitions:        {0, 3},
	kmsg.DescribeConfigs:         {1, 4},
	kmsg.IncrementalAlterConfigs: {0, 1},
	kmsg.OffsetDelete:            {0, 0},
	kmsg.SASLHandshake:           {1, 1}, // after 0, SASL goes unframed and a refusal has no reason
	kmsg.SASLAuthenticate:        {0, 2},
}

// negotiate returns the newest version of a request that both sides have.
func negotiate(key kmsg.Key, offered map[kmsg.Key]versionRange) (int16, error) {
	ours, known := spoken[key]
	theirs, taken := offered[key]
	switch {
	case !known:
		return 0, fmt.Errorf("no versions are listed for %s requests", key.Name())
	case !taken:
		return 0, fmt.Errorf("it takes no %s requests: crowdstream needs Kafka 3.0 or later", key.Name())
	case theirs.newest < ours.oldest:
		return 0, fmt.Errorf("it takes %s requests up to version %d, not %d: crowdstream needs Kafka 3.0 or later",
			key.Name(), theirs.newest, ours.oldest)
	case theirs.oldest > ours.newest:
		return 0, fmt.Errorf("it takes %s requests from version %d, not %d: it needs a later crowdstream", key.Name(), theirs.oldest, ours.newest)
	}
	return min(ours.newest, theirs.newest), nil
}
