package backend

import (
	"context"
	"encoding/base64"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/crowdstream/crowdstream/internal/broker"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/local"
)

// The most that a partition keeps of applied input and of a stream of outputs, however recent.
const inputWeight, outputWeight = 256 << 20, 1 << 30

// retention expires what local mode's deployments are done with. With no age, nothing expires.
type retention struct {
	age   time.Duration
	store *local.Store
}

// interval is the longest that anything outlives the age.
func (r retention) interval() time.Duration {
	const longest = 15 * time.Minute
	if r.age == 0 {
		return longest
	}
	return min(r.age/4, longest)
}

// rules covers every deployment in the folder. It leaves out markers and erasures, of which each
// key's last record stays for ever, and the topics that are not crowdstream's.
func (r retention) rules(topics []string) (map[string]broker.Rule, error) {
	checkpoints, err := r.store.Checkpoints()
	if err != nil {
		return nil, err
	}
	rules := map[string]broker.Rule{}
	for _, topic := range topics {
		name, isDeployment := strings.CutSuffix(topic, (schemas.TopicLabels + "-markers").In(""))
		if !isDeployment {
			continue
		}
		for _, input := range []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions} {
			for _, read := range []schemas.Topic{input, input + "-forwards"} {
				rule := r.rule(inputWeight)
				rule.Consumed = applied(checkpoints[name], read)
				rules[read.In(name)] = rule
			}
		}
		for _, output := range []schemas.Topic{
			schemas.TopicTaskResults, schemas.TopicWorkerResults, schemas.TopicModelUpdates, schemas.TopicScores, schemas.TopicDeadLetters,
		} {
			rules[output.In(name)] = r.rule(outputWeight)
		}
	}
	return rules, nil
}

func (r retention) rule(weight int64) broker.Rule {
	if r.age == 0 {
		return broker.Rule{}
	}
	return broker.Rule{Age: r.age, Weight: weight}
}

// applied tells how far the shards that read a partition have stored its effects. There is only
// one, except in a rebuild after a reshard.
func applied(checkpoints []state.Checkpoint, topic schemas.Topic) func([16]byte, int32) int64 {
	return func(topicID [16]byte, partition int32) int64 {
		var offsets []int64
		for _, checkpoint := range checkpoints {
			position := checkpoint.Position(state.Input{Topic: topic, Partition: partition})
			if position != nil && position.TopicID == base64.RawURLEncoding.EncodeToString(topicID[:]) {
				offsets = append(offsets, position.Next)
			}
		}
		if len(offsets) == 0 {
			return 0
		}
		return slices.Min(offsets)
	}
}

func (r retention) scrub() {
	if r.age == 0 {
		return
	}
	if err := r.store.Scrub(time.Now().Add(-r.age)); err != nil {
		slog.Warn("deleted entries stay in the state's file for now", "error", err)
	}
}

func (r retention) scrubRegularly(ctx context.Context) {
	ticker := time.NewTicker(r.interval())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.scrub()
		}
	}
}
