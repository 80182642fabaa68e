package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// Prepare creates the topics that are missing. With zero Shards it adopts the existing
// number, or the default. Settings apply to new topics.
func (d Deployment) Prepare(ctx context.Context, client *kafka.Client, settings map[string]string) (Deployment, error) {
	existing, err := Find(ctx, client, d.Name)
	if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return d, err
	}
	d.Shards = cmp.Or(d.Shards, existing.Shards, DefaultShards)
	if existing.Shards != 0 && existing.Shards != d.Shards {
		return d, fmt.Errorf("deployment %q has %d shards, not %d: leave out --shards, or change the number with crowdstream reshard",
			d.Name, existing.Shards, d.Shards)
	}
	if err := client.Ensure(ctx, d.topics(settings)...); err != nil {
		return d, err
	}
	if err := d.checkPartitions(ctx, client); err != nil {
		return d, err
	}
	erasures, err := client.Describe(ctx, erasuresTopic.In(d.Name))
	if err == nil && erasures.Partitions != 1 {
		err = fmt.Errorf("%s has %d partitions, and must have one", erasuresTopic.In(d.Name), erasures.Partitions)
	}
	return d, err
}

func (d Deployment) checkPartitions(ctx context.Context, log Log) error {
	for _, name := range d.internalTopics() {
		topic, err := log.Describe(ctx, name)
		if err != nil {
			return err
		}
		if topic.Partitions != d.Shards {
			return fmt.Errorf("%s has %d partitions, and must have one for each of the %d shards", name, topic.Partitions, d.Shards)
		}
	}
	return nil
}

func (d Deployment) internalTopics() (names []string) {
	for _, input := range inputTopics {
		names = append(names, forwardsOf(input).In(d.Name), markersOf(input).In(d.Name))
	}
	return names
}

var resultTopics = []schemas.Topic{
	schemas.TopicTaskResults, schemas.TopicWorkerResults, schemas.TopicModelUpdates, schemas.TopicScores, schemas.TopicDeadLetters,
}

// The settings of a topic that guarantees rest on.
const (
	cleanupPolicy    = "cleanup.policy"
	timestampType    = "message.timestamp.type"
	maxCompactionLag = "max.compaction.lag.ms"
)

// topics describes the deployment's topics as they are created. CheckTopics holds existing ones to it.
func (d Deployment) topics(settings map[string]string) (specs []kafka.TopicSpec) {
	add := func(topic schemas.Topic, partitions int, needed map[string]string) {
		configs := map[string]string{}
		maps.Copy(configs, settings)
		maps.Copy(configs, needed)
		specs = append(specs, kafka.TopicSpec{Name: topic.In(d.Name), Partitions: partitions, Configs: configs})
	}
	everyRecord := map[string]string{cleanupPolicy: "delete"}
	lastOfEachKey := map[string]string{cleanupPolicy: "compact"}
	// The broker's clock bounds each event's time, so no producer's clock matters.
	events := map[string]string{cleanupPolicy: "delete", timestampType: "LogAppendTime"}
	// Kafka's usual limit, whatever the cluster's: a forward is compressed less than its input may have been.
	forwards := map[string]string{cleanupPolicy: "delete", "max.message.bytes": "1048588"}
	// Left alone, Kafka may put off compaction for ever, and so keep an erased worker's results.
	results := map[string]string{cleanupPolicy: "compact", maxCompactionLag: "86400000", "min.compaction.lag.ms": "0"}
	for _, input := range inputTopics {
		add(input, d.Shards, events)
		add(forwardsOf(input), d.Shards, forwards)
		add(markersOf(input), d.Shards, lastOfEachKey)
	}
	add(schemas.TopicTaskResults, d.Shards, results)
	add(schemas.TopicWorkerResults, d.Shards, results)
	add(schemas.TopicModelUpdates, d.Shards, nil)
	add(schemas.TopicScores, d.Shards, everyRecord)
	add(schemas.TopicDeadLetters, d.Shards, everyRecord)
	add(erasuresTopic, 1, map[string]string{cleanupPolicy: "compact", timestampType: "LogAppendTime"})
	return specs
}

// replaysSpec describes the topic that the first replay of dead letters creates.
func replaysSpec(name string) kafka.TopicSpec {
	return kafka.TopicSpec{Name: name, Partitions: 1, Configs: map[string]string{cleanupPolicy: "compact"}}
}
