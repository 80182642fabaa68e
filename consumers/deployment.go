// Package consumers runs processors on Kafka's input, exactly once.
//
// A shard's owner fetches records, decodes them, steps the processor, and commits the changed
// entities, the next offsets and an outbox of outputs to the store, under a fence. A Kafka
// transaction then publishes the outbox together with a marker that says how far it has come.
package consumers

import (
	"context"
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// DefaultShards is the number of shards of a new deployment.
const DefaultShards = 4

// Log is what a shard needs of Kafka.
type Log interface {
	Describe(ctx context.Context, topic string) (kafka.Topic, error)
	Bounds(ctx context.Context, topic string, partition int32) (kafka.Bounds, error)
	AllBounds(ctx context.Context, topic string, partitions int) ([]kafka.Bounds, error)
	Fetch(ctx context.Context, from kafka.FetchRequest) (kafka.Fetched, error)
	Publisher(ctx context.Context, transactionalID string, writes ...kafka.Partition) (kafka.Publisher, error)
}

// Deployment is one set of topics and state, shared by any number of instances.
type Deployment struct {
	// Name begins every topic and key, and is the consumer group.
	Name   string
	Shards int
}

// inputTopics name the pipelines.
var inputTopics = []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions}

// forwardsOf carries events that reached the wrong shard. It has a partition for each shard.
func forwardsOf(input schemas.Topic) schemas.Topic { return input + "-forwards" }

// markersOf records each shard's last published minibatch, in the shard's partition.
func markersOf(input schemas.Topic) schemas.Topic { return input + "-markers" }

// erasuresTopic holds what must outlast the state: erasures, the baseline, and what a reset
// or a reshard hands on. It has one partition, and is compacted.
const erasuresTopic schemas.Topic = "erasures"

// Find returns the named deployment as it exists in Kafka, or kafka.ErrNoTopic.
func Find(ctx context.Context, log Log, name string) (Deployment, error) {
	topic, err := log.Describe(ctx, markersOf(schemas.TopicLabels).In(name))
	return Deployment{Name: name, Shards: topic.Partitions}, err
}

// currentResultTopics hold a result for each key, until a tombstone ends it.
var currentResultTopics = []schemas.Topic{schemas.TopicTaskResults, schemas.TopicWorkerResults}

// reads reports whether an input is the shard's own: partition p is that of shard p mod shards.
func (d Deployment) reads(shard int, input state.Input) bool {
	return int(input.Partition)%d.Shards == shard
}

// ownPositions returns a copy without those that a replay has borrowed.
func (d Deployment) ownPositions(shard int, positions []state.Position) []state.Position {
	return slices.DeleteFunc(slices.Clone(positions), func(position state.Position) bool {
		return !d.reads(shard, position.Input)
	})
}

// keysOf returns the pattern of a shard's keys in Redis.
func (d Deployment) keysOf(input schemas.Topic, shard int) string {
	return fmt.Sprintf("{%s:%s:%d}:*", d.Name, input, shard)
}

func (d Deployment) transactionalID(input schemas.Topic, shard int) string {
	return fmt.Sprintf("%s.%d", input.In(d.Name), shard)
}

// resultPlaces returns the partitions, as a kafka.Batch numbers them, that a shard's keys are in.
// resultShards is the number of shards that placed them.
func (d Deployment) resultPlaces(shard, resultShards int) (places []int) {
	if resultShards == d.Shards {
		return []int{shard}
	}
	for place := range resultShards {
		places = append(places, place)
	}
	return places
}

// writes lists the partitions that a shard's transactions can touch, that of its markers first.
func (d Deployment) writes(input schemas.Topic, shard, resultShards int) (partitions []kafka.Partition) {
	add := func(topic schemas.Topic, number int) {
		partitions = append(partitions, kafka.Partition{Topic: topic.In(d.Name), Number: number})
	}
	add(markersOf(input), shard)
	add(erasuresTopic, 0)
	for _, topic := range resultTopics {
		add(topic, shard)
	}
	for _, place := range d.resultPlaces(shard, resultShards) {
		add(schemas.TopicTaskResults, place)
		add(schemas.TopicWorkerResults, place)
	}
	for target := range d.Shards {
		add(forwardsOf(input), target)
	}
	return partitions
}
