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
		return d, d.wrongShards(existing.Shards)
	}
	if err := client.Ensure(ctx, d.topics(settings)...); err != nil {
		return d, err
	}
	for _, name := range d.internalTopics() {
		topic, err := client.Describe(ctx, name)
		if err != nil {
			return d, err
		}
		if topic.Partitions != d.Shards {
			return d, fmt.Errorf("%s has %d partitions, and must have one for each of the %d shards", name, topic.Partitions, d.Shards)
		}
	}
	return d, nil
}

func (d Deployment) wrongShards(stored int) error {
	return fmt.Errorf("deployment %q was created with %d shards, not %d: leave out --shards, or change it with crowdstream reset", d.Name, stored, d.Shards)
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

func (d Deployment) topics(settings map[string]string) (specs []kafka.TopicSpec) {
	add := func(topic schemas.Topic, compacted bool) {
		configs := map[string]string{}
		maps.Copy(configs, settings)
		if compacted {
			configs["cleanup.policy"] = "compact"
		}
		specs = append(specs, kafka.TopicSpec{Name: topic.In(d.Name), Partitions: d.Shards, Configs: configs})
	}
	for _, input := range inputTopics {
		add(input, false)
		add(forwardsOf(input), false)
		add(markersOf(input), true)
	}
	for _, topic := range resultTopics {
		add(topic, topic == schemas.TopicTaskResults || topic == schemas.TopicWorkerResults)
	}
	add(erasuresTopic, true)
	specs[len(specs)-1].Partitions = 1
	return specs
}
