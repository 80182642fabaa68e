package consumers

import (
	"context"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// replaysTopic holds the marker of the dead letters that have been sent again.
const replaysTopic = schemas.TopicDeadLetters + "-markers"

type replayMarker struct {
	TopicID string          `json:"topic_id"`
	Next    map[int32]int64 `json:"next"`
}

// Replayed counts the dead letters that one replay met.
type Replayed struct{ Sent, Malformed int }

// ReplayDeadLetters sends each well-formed dead letter to its input topic, once however often
// it is called. An event keeps its original time, so it cannot displace a later answer or
// undo an erasure.
func (d Deployment) ReplayDeadLetters(ctx context.Context, client *kafka.Client) (replayed Replayed, err error) {
	name, markers := schemas.TopicDeadLetters.In(d.Name), replaysTopic.In(d.Name)
	publisher, marker, err := d.beginReplay(ctx, client, name, markers)
	if err != nil {
		return replayed, err
	}
	err = ReadTopic(ctx, client, name, marker.Next, func(partition int32, records []kafka.Record) error {
		batches, counts := d.resend(records)
		marker.Next[partition] = records[len(records)-1].Offset + 1
		progress, err := markerBatch(markers, 0, marker)
		if err == nil {
			err = publisher.Publish(ctx, append(batches, progress...))
		}
		if err == nil {
			replayed = Replayed{replayed.Sent + counts.Sent, replayed.Malformed + counts.Malformed}
		}
		return err
	})
	if err == nil {
		_, err = d.replayPublisher(ctx, client) // the last transaction, if it hung, would hold up the input
	}
	return replayed, err
}

// replayPublisher fences any other replay, and repairs a transaction that hangs.
func (d Deployment) replayPublisher(ctx context.Context, log Log) (kafka.Publisher, error) {
	writes := []kafka.Partition{{Topic: replaysTopic.In(d.Name)}}
	for _, input := range inputTopics {
		writes = append(writes, kafka.Partition{Topic: input.In(d.Name)})
	}
	return log.Publisher(ctx, schemas.TopicDeadLetters.In(d.Name), writes...)
}

func (d Deployment) beginReplay(ctx context.Context, client *kafka.Client, name, markers string) (publisher kafka.Publisher, marker replayMarker, err error) {
	topic, err := client.Describe(ctx, name)
	if err != nil {
		return nil, marker, err
	}
	if err := client.Ensure(ctx, replaysSpec(markers)); err != nil {
		return nil, marker, err
	}
	if publisher, err = d.replayPublisher(ctx, client); err != nil {
		return nil, marker, err
	}
	if err = readMarker(ctx, client, markers, 0, &marker); marker.TopicID != topic.ID || marker.Next == nil {
		marker = replayMarker{TopicID: topic.ID, Next: map[int32]int64{}}
	}
	return publisher, marker, err
}

func (d Deployment) resend(records []kafka.Record) (batches []kafka.Batch, counts Replayed) {
	labels, sessions := kafka.Builder{Topic: schemas.TopicLabels.In(d.Name)}, kafka.Builder{Topic: schemas.TopicSessions.In(d.Name)}
	for _, record := range records {
		letter := deadLetterOf(record)
		to, value := &labels, []byte(nil)
		switch letter.Topic {
		case labels.Topic:
			value = asOf[schemas.Label](record.Value, letter.Time)
		case sessions.Topic:
			to, value = &sessions, asOf[schemas.Session](record.Value, letter.Time)
		}
		if value == nil {
			counts.Malformed++
			continue
		}
		to.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: record.Key, Value: value})
	}
	counts.Sent = len(records) - counts.Malformed
	return append(labels.Take(), sessions.Take()...), counts
}

// asOf returns an event with the stamp of its first arrival as its time, or nil if it is malformed.
func asOf[E any, P schemas.Event[E]](value []byte, arrived time.Time) []byte {
	event := P(new(E))
	if event.DecodeJSON(value) != nil {
		return nil
	}
	when := event.When()
	when.Arrived(schemas.Stamp{Micros: arrived.UnixMicro()})
	when.SetTime(time.UnixMicro(when.Stamp.Micros))
	return event.AppendJSON(nil)
}
