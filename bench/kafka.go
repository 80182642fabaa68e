package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
)

func (b *bench) createTopic(ctx context.Context, topic string) error {
	_, err := b.admin.CreateTopic(ctx, int32(b.Shards), -1, nil, topic)
	return err
}

func (b *bench) deleteTopics(ctx context.Context) error {
	b.kafka.ForceMetadataRefresh()
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	var ours []string
	for topic := range topics {
		if strings.HasPrefix(topic, b.name) {
			ours = append(ours, topic)
		}
	}
	b.kafka.PurgeTopicsFromClient(ours...)
	_, err = b.admin.DeleteTopics(ctx, ours...)
	return err
}

// committed reports how much of a topic a group has committed. Under exactly-once processing the
// offsets commit with the results, so this is the count of events applied and published, plus
// the few aborted records and ends of transactions.
func (b *bench) committed(group, topic string, members ...*harness.Process) progress {
	return func(ctx context.Context) (int, error) {
		offsets, err := b.admin.FetchOffsets(ctx, group)
		for _, member := range members {
			err = errors.Join(err, member.Alive())
		}
		total := 0
		for _, offset := range offsets[topic] {
			total += int(max(offset.At, 0))
		}
		return total, err
	}
}

// awaitMembers waits until a group has settled with the given number of members.
func (b *bench) awaitMembers(ctx context.Context, group string, members int, p *harness.Process) error {
	return harness.Poll(ctx, func() (bool, error) {
		groups, err := b.admin.DescribeGroups(ctx, group)
		return err == nil && groups[group].State == "Stable" && len(groups[group].Members) == members, p.Alive()
	})
}

// taskResult is what crowdstream's results and the peers' have in common.
type taskResult struct {
	Task   string `json:"task"`
	Labels int    `json:"labels"`
}

// checkResults confirms, on a row's first run, that the published results count every label,
// and the primer.
func (b *bench) checkResults(ctx context.Context, name string, labels int) error {
	if b.run > 1 {
		return nil
	}
	labels += primerEvents
	counts, total := map[string]int{}, 0
	err := harness.Consume(ctx, b.Brokers, name+".task-results", func(record *kgo.Record, _ time.Time) (bool, error) {
		var result taskResult
		err := json.Unmarshal(record.Value, &result)
		total += result.Labels - counts[result.Task]
		counts[result.Task] = result.Labels
		return total >= labels, err
	})
	if total != labels {
		return errors.Join(fmt.Errorf("the results of %s count %d labels, not %d", name, total, labels), err)
	}
	return err
}

// checkScores confirms, on a row's first run, that as many scores were published as views sent.
func (b *bench) checkScores(ctx context.Context, views int) error {
	if b.run > 1 {
		return nil
	}
	return harness.Consume(ctx, b.Brokers, b.name+".engagement-scores", func(*kgo.Record, time.Time) (bool, error) {
		views--
		return views+primerEvents == 0, nil
	})
}
