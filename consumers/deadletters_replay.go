package consumers

import (
	"context"
	"errors"
	"slices"
	"sync"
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
type Replayed struct{ Sent, Malformed, Erased, Deleted int }

// ReplayDeadLetters sends each well-formed dead letter to its input topic, once however often
// it is called. An event keeps its original time, so it cannot displace a later answer, and
// one whose worker or user has been erased since is left out, as is one whose task or project has been deleted.
func (d Deployment) ReplayDeadLetters(ctx context.Context, client *kafka.Client) (replayed Replayed, err error) {
	name, markers := schemas.TopicDeadLetters.In(d.Name), replaysTopic.In(d.Name)
	publisher, marker, err := d.beginReplay(ctx, client, name, markers)
	if err != nil {
		return replayed, err
	}
	erasures := &erasureLog{}
	// The topic is missing only until the first start after an upgrade.
	if err := erasures.catchUp(ctx, client, d.Name); err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return replayed, err
	}
	readDeletions := sync.OnceValues(func() (deletions, error) { return d.readDeletions(ctx, client) })
	err = ReadTopic(ctx, client, name, marker.Next, func(partition int32, records []kafka.Record) error {
		deletions, err := readDeletions()
		if err != nil {
			return err
		}
		batches, counts := d.resend(records, erasures, deletions)
		marker.Next[partition] = records[len(records)-1].Offset + 1
		progress, err := markerBatch(markers, 0, marker)
		if err == nil {
			err = publisher.Publish(ctx, append(batches, progress...))
		}
		if err == nil {
			replayed.Sent += counts.Sent
			replayed.Malformed += counts.Malformed
			replayed.Erased += counts.Erased
			replayed.Deleted += counts.Deleted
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

func (d Deployment) resend(records []kafka.Record, erasures *erasureLog, deletions deletions) (batches []kafka.Batch, counts Replayed) {
	labels, sessions := kafka.Builder{Topic: schemas.TopicLabels.In(d.Name)}, kafka.Builder{Topic: schemas.TopicSessions.In(d.Name)}
	for _, record := range records {
		letter := deadLetterOf(record)
		to, value, erased := &labels, []byte(nil), false
		switch letter.Topic {
		case labels.Topic:
			value, erased = backdated[schemas.Label](&letter, schemas.TopicLabels, erasures)
		case sessions.Topic:
			to = &sessions
			value, erased = backdated[schemas.Session](&letter, schemas.TopicSessions, erasures)
		}
		switch {
		case erased:
			counts.Erased++
		case to == &labels && value != nil && deletions.forbid(&letter):
			counts.Deleted++
		case value == nil:
			counts.Malformed++
		default:
			counts.Sent++
			to.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: record.Key, Value: value})
		}
	}
	return append(labels.Take(), sessions.Take()...), counts
}

// backdated returns a letter's event with a time that keeps its place, or nil if it is malformed.
func backdated[E any, P schemas.Event[E]](letter *DeadLetter, input schemas.Topic, erasures *erasureLog) (value []byte, erased bool) {
	event := P(new(E))
	if event.DecodeJSON([]byte(letter.Value)) != nil {
		return nil, false
	}
	when := event.When()
	when.Arrived(letter.arrival())
	who, _ := event.Person()
	erased = slices.ContainsFunc(erasures.of(input, who), func(erasure schemas.Timing) bool { return erasure.Stamp.Erases(when.Stamp, false) })
	if !when.Dated() {
		// The copy's later offset would win a tie with what came in the same millisecond.
		when.SetTime(time.UnixMicro(when.Stamp.Micros - 1))
	}
	return event.AppendJSON(nil), erased
}
