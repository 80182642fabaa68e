package consumers

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// DeadLetter is an input record that was not applied.
type DeadLetter struct {
	Reason    string    `json:"reason"`
	Topic     string    `json:"topic"`
	Partition int       `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time" doc:"The original record's timestamp."`
	Key       string    `json:"key"`
	Value     string    `json:"value"`
	Truncated bool      `json:"truncated,omitempty" doc:"The original is longer; read it at its offset."`
}

// arrival is the original's stamp, before any time of its own.
func (l *DeadLetter) arrival() schemas.Stamp {
	return schemas.Stamp{Micros: l.Time.UnixMicro(), Order: schemas.LogOrder(int32(l.Partition), l.Offset)}
}

func deadLetterOf(record kafka.Record) DeadLetter {
	letter := DeadLetter{Key: string(record.Key), Value: string(record.Value)}
	for _, header := range record.Headers {
		number, _ := strconv.ParseInt(string(header.Value), 10, 64)
		switch header.Key {
		case headerReason:
			letter.Reason = string(header.Value)
		case headerTopic:
			letter.Topic = string(header.Value)
		case headerPartition:
			letter.Partition = int(number)
		case headerOffset:
			letter.Offset = number
		case headerTimestamp:
			letter.Time = time.UnixMilli(number).UTC()
		case headerTruncated:
			letter.Truncated = true
		}
	}
	return letter
}

// RecentDeadLetters returns up to count dead letters, newest first.
func (d Deployment) RecentDeadLetters(ctx context.Context, log Log, count int) ([]DeadLetter, error) {
	name := schemas.TopicDeadLetters.In(d.Name)
	topic, err := log.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	var records []kafka.Record
	for partition := range int32(topic.Partitions) {
		tail, err := readTail(ctx, log, name, partition, count, nil)
		if err != nil {
			return nil, err
		}
		records = append(records, tail...)
	}
	slices.SortFunc(records, func(a, b kafka.Record) int {
		return cmp.Or(cmp.Compare(b.Millis, a.Millis), cmp.Compare(b.Offset, a.Offset))
	})
	letters := make([]DeadLetter, min(count, len(records)))
	for i := range letters {
		letters[i] = deadLetterOf(records[i])
	}
	return letters, nil
}

// EachDeadLetter visits every dead letter that Kafka still has.
func (d Deployment) EachDeadLetter(ctx context.Context, log Log, visit func(DeadLetter) error) error {
	return ReadTopic(ctx, log, schemas.TopicDeadLetters.In(d.Name), nil, func(_ int32, records []kafka.Record) error {
		for _, record := range records {
			if err := visit(deadLetterOf(record)); err != nil {
				return err
			}
		}
		return nil
	})
}
