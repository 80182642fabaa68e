package consumers

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// ledger makes up input for a tally, and checks the outputs against what it made.
type ledger struct {
	Deployment
	random *rand.Rand
	// counts is each task's expected count, and ids has each event that must get one score.
	counts              map[string]int
	ids                 map[string]int
	events, deadLetters int
}

func newLedger(d Deployment, seed uint64) *ledger {
	return &ledger{Deployment: d, random: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{}, ids: map[string]int{}}
}

func (l *ledger) next() kafka.Record {
	task := fmt.Sprint("t", l.random.IntN(30))
	var value string
	switch kind := l.random.IntN(40); kind {
	case 0, 1:
		l.deadLetters++
		return kafka.Record{Value: []byte([]string{`not JSON`, `{"task":"` + task + `","worker":"w","label":"bad"}`}[kind])}
	case 2:
		value = `{"kind":"ban","worker":"w"}`
		for _, task := range banTasks {
			l.counts[task]++
		}
	case 3:
		value = `{"kind":"retract","worker":"w","task":"` + task + `"}`
		l.counts[task] = retracted
	default:
		id := fmt.Sprint(len(l.ids))
		value = `{"task":"` + task + `","worker":"w","label":"a","id":"` + id + `"}`
		if l.ids[id] = 1; l.counts[task] != retracted {
			l.counts[task]++
		}
	}
	l.events++
	return kafka.Record{Value: []byte(value)}
}

// check reads the outputs as a read_committed consumer.
func (l *ledger) check(ctx context.Context, log Log) error {
	counts, versions, scores, deadLetters := map[string]int{}, map[string]uint64{}, map[string]int{}, 0
	for topic, visit := range map[schemas.Topic]func(kafka.Record) error{
		schemas.TopicDeadLetters: func(record kafka.Record) error {
			if deadLetters++; deadLetterOf(record).Reason == "" {
				return fmt.Errorf("dead letter %q has no reason", record.Value)
			}
			return nil
		},
		schemas.TopicScores: func(record kafka.Record) error {
			var score schemas.Score
			err := json.Unmarshal(record.Value, &score)
			scores[score.Session]++
			return err
		},
		schemas.TopicTaskResults: func(record kafka.Record) error {
			task := string(record.Key[len("p/"):])
			if record.Value == nil {
				counts[task] = retracted
				return nil
			}
			var result schemas.TaskResult
			if err := json.Unmarshal(record.Value, &result); err != nil || result.Version <= versions[task] {
				return fmt.Errorf("%s follows version %d (%v)", record.Value, versions[task], err) //nolint:errorlint // err may be nil
			}
			counts[task], versions[task] = result.Labels, result.Version
			return nil
		},
	} {
		err := ReadTopic(ctx, log, topic.In(l.Name), nil, func(_ int32, records []kafka.Record) error {
			for _, record := range records {
				if err := visit(record); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	switch {
	case !maps.Equal(counts, l.counts):
		return fmt.Errorf("published counts are %v, want %v", counts, l.counts)
	case !maps.Equal(scores, l.ids):
		return fmt.Errorf("each of %d events should have one score, but the scores are %v", len(l.ids), scores)
	case deadLetters != l.deadLetters:
		return fmt.Errorf("%d dead letters, want %d", deadLetters, l.deadLetters)
	}
	return nil
}
