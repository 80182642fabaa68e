package consumers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// flaw is a setting of an existing topic that should have another value.
type flaw struct {
	topic, setting, want string
	// harm says what follows from the value it has.
	harm string
	// mendable is for a change that discards nothing the operator meant to keep.
	mendable bool
	// fatal means that a guarantee does not hold.
	fatal bool
}

// CheckTopics holds the topics to what the guarantees need, whoever created them. It mends what
// it safely can, refuses what else would break a guarantee, and logs what could be more durable.
func (d Deployment) CheckTopics(ctx context.Context, client *kafka.Client, logger *slog.Logger) error {
	specs := append(d.topics(nil), replaysSpec(replaysTopic.In(d.Name)))
	layout, err := client.Inspect(ctx, namesOf(specs)...)
	if err != nil {
		return err
	}
	d.warnOfLayout(client, layout, specs, logger)

	var flaws []flaw
	for _, spec := range specs {
		flaws = append(flaws, flawsOf(spec, layout.Topics[spec.Name])...)
	}
	for _, input := range inputTopics {
		flaws = append(flaws, retentionFlaws(layout, input.In(d.Name), forwardsOf(input).In(d.Name))...)
	}
	var refusals []error
	for _, f := range flaws {
		refusals = append(refusals, f.settle(ctx, client, layout.Topics[f.topic].Settings[f.setting], logger))
	}
	return errors.Join(refusals...)
}

func namesOf(specs []kafka.TopicSpec) (names []string) {
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	return names
}

// settle mends the flaw, or else logs it, or returns it if it is fatal.
func (f flaw) settle(ctx context.Context, client *kafka.Client, have string, logger *slog.Logger) error {
	problem := fmt.Sprintf("topic %s has %s=%s, so %s", f.topic, f.setting, have, f.harm)
	if f.mendable {
		err := client.Set(ctx, f.topic, f.setting, f.want)
		if err == nil {
			logger.Info("changed a topic's setting", "topic", f.topic, "setting", f.setting, "from", have, "to", f.want)
			return nil
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			err = errors.New("the Kafka user lacks the AlterConfigs ACL")
		}
		problem += fmt.Sprintf("; changing it failed (%s)", err)
	}
	command := client.SetCommand(f.topic, f.setting, f.want)
	if f.fatal {
		return fmt.Errorf("%s; run: %s", problem, command)
	}
	logger.Warn(problem, "run", command)
	return nil
}

// flawsOf compares a topic with how it would be created. A setting that the broker does not
// report is no flaw.
func flawsOf(spec kafka.TopicSpec, topic kafka.TopicLayout) (flaws []flaw) {
	add := func(f flaw) {
		f.topic = spec.Name
		if have, reported := topic.Settings[f.setting]; reported && f.want != "" && have != f.want {
			flaws = append(flaws, f)
		}
	}
	policy := flaw{setting: cleanupPolicy, want: spec.Configs[cleanupPolicy], fatal: true}
	policy.harm = "Kafka would drop records that share a key"
	if policy.want == "compact" {
		policy.harm = "Kafka would not keep just the last record of each key, and for ever"
	}
	add(policy)
	add(flaw{
		setting: timestampType, want: spec.Configs[timestampType], mendable: true, fatal: true,
		harm: "a producer's clock could date an event ahead of its correction",
	})
	if limit(topic.Settings[maxCompactionLag]) == math.MaxInt64 {
		add(flaw{
			setting: maxCompactionLag, want: spec.Configs[maxCompactionLag], mendable: true,
			harm: "erased results may stay in it for ever",
		})
	}
	if topic.Replicas >= kafka.SafeReplicas && limit(topic.Settings[kafka.MinInSync]) < kafka.SafeInSync {
		add(flaw{setting: kafka.MinInSync, want: strconv.Itoa(kafka.SafeInSync), harm: "an acknowledged record may be on one disk only"})
	}
	if topic.Replicas > 1 {
		add(flaw{setting: kafka.UncleanElection, want: "false", harm: "a replica that lacks acknowledged records may become the leader"})
	}
	return flaws
}

// retentionFlaws finds where forwards expire before the input that they came from.
func retentionFlaws(layout kafka.Layout, input, forwards string) (flaws []flaw) {
	for _, setting := range []string{"retention.ms", "retention.bytes"} {
		want, reported := layout.Topics[input].Settings[setting]
		if reported && limit(layout.Topics[forwards].Settings[setting]) < limit(want) {
			flaws = append(flaws, flaw{
				topic: forwards, setting: setting, want: want, mendable: true, fatal: true,
				harm: "a rebuild would miss events that " + input + " still has",
			})
		}
	}
	return flaws
}

// limit reads a numeric setting, in which a negative value or none means no limit.
func limit(value string) int64 {
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil || number < 0 {
		return math.MaxInt64
	}
	return number
}

// warnOfLayout names the topics that could have more replicas, and those that cannot be checked.
func (d Deployment) warnOfLayout(client *kafka.Client, layout kafka.Layout, specs []kafka.TopicSpec, logger *slog.Logger) {
	possible := min(layout.Brokers, kafka.SafeReplicas)
	var fragile, hidden []string
	for _, spec := range specs {
		topic, exists := layout.Topics[spec.Name]
		if exists && topic.Replicas < possible {
			fragile = append(fragile, fmt.Sprintf("%s:%d", spec.Name, topic.Replicas))
		}
		if exists && topic.Settings == nil {
			hidden = append(hidden, spec.Name)
		}
	}
	if len(fragile) > 0 {
		logger.Warn(fmt.Sprintf("topics have fewer than %d replicas, so a lost disk can lose acknowledged records: "+
			"list %[1]d brokers for each partition in a plan, and give it to kafka-reassign-partitions.sh --execute", possible),
			"replicas", strings.Join(fragile, ","))
	}
	if len(hidden) > 0 {
		var commands []string
		for _, input := range inputTopics {
			commands = append(commands, client.SetCommand(input.In(d.Name), timestampType, "LogAppendTime"))
		}
		logger.Warn("the topics' settings are unchecked, because the Kafka user lacks the DescribeConfigs ACL: "+
			"grant it and AlterConfigs, or at least see that the input has the broker's time",
			"topics", strings.Join(hidden, ","), "run", strings.Join(commands, "; "))
	}
}
