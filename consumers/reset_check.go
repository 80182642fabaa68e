package consumers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

func (d Deployment) checkReset(ctx context.Context, client *kafka.Client, settings map[string]string, doomed []string) error {
	obstacles, err := d.obstacles(ctx, client, settings, doomed)
	return cmp.Or(err, refuseObstacles("the reset could not finish, so nothing was deleted", obstacles))
}

// obstacles changes nothing, and names all that would keep a reset or a reshard from finishing once
// it has begun to destroy. It deletes the doomed topics, and writes under the shards' ids and the given ones.
func (d Deployment) obstacles(
	ctx context.Context, client *kafka.Client, settings map[string]string, doomed []string, ids ...string,
) (obstacles []string, err error) {
	// If the markers are hidden from the user, that is named below with the rest.
	existing, _ := Find(ctx, client, d.Name)
	d.Shards = cmp.Or(d.Shards, existing.Shards, DefaultShards)
	specs := d.topics(settings)
	layout, err := client.Inspect(ctx, namesOf(specs)...)
	if err != nil {
		return nil, err
	}
	created := slices.DeleteFunc(slices.Clone(specs), func(spec kafka.TopicSpec) bool {
		_, exists := layout.Topics[spec.Name]
		return exists && !slices.Contains(doomed, spec.Name)
	})
	rights := d.resetRights(client, namesOf(specs), doomed, namesOf(created))
	for _, input := range inputTopics {
		for shard := range existing.Shards {
			ids = append(ids, d.transactionalID(input, shard))
		}
	}
	rights = append(rights,
		right{"Write on the transactional ids", ids, client.MayTransact},
		right{"Delete on the group", []string{d.Name}, client.MayDeleteGroup})

	for _, r := range rights {
		denied, err := r.denied(ctx)
		if err != nil {
			return nil, err
		}
		if len(denied) > 0 {
			obstacles = append(obstacles, fmt.Sprintf("the Kafka user lacks %s %s", r.name, strings.Join(denied, ", ")))
		}
	}
	deletes, err := client.DeletesTopics(ctx, d.Name+".")
	if err != nil {
		return nil, err
	}
	if !deletes {
		obstacles = append(obstacles, "the cluster has delete.topic.enable=false")
	}
	if err := client.Validate(ctx, created...); err != nil {
		obstacles = append(obstacles, "the topics could not be created again: "+err.Error())
	}
	return obstacles, nil
}

func refuseObstacles(outcome string, obstacles []string) error {
	if len(obstacles) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n  %s", outcome, strings.Join(obstacles, "\n  "))
}

// right is a permission that is needed on several resources.
type right struct {
	name      string
	resources []string
	granted   func(ctx context.Context, resource string) (bool, error)
}

func (r right) denied(ctx context.Context) (resources []string, err error) {
	for _, resource := range r.resources {
		granted, err := r.granted(ctx, resource)
		if err != nil {
			return nil, err
		}
		if !granted {
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

// resetRights lists what a reset does to topics.
func (d Deployment) resetRights(client *kafka.Client, all, doomed, created []string) []right {
	// Besides its own records, a reset ends any transaction that hangs in a topic that shards write.
	written := append(d.internalTopics(), erasuresTopic.In(d.Name))
	for _, topic := range resultTopics {
		written = append(written, topic.In(d.Name))
	}
	on := func(operation kafka.Operation, topics []string) right {
		return right{string(operation) + " on the topics", topics, func(ctx context.Context, topic string) (bool, error) {
			return client.May(ctx, operation, topic)
		}}
	}
	return []right{
		on(kafka.Describe, all),
		on(kafka.Read, written),
		on(kafka.Write, written),
		on(kafka.Delete, doomed),
		on(kafka.Create, created),
	}
}
