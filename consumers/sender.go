package consumers

import (
	"context"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// Sender writes events to an input topic, keyed so that each reaches its shard directly.
// It is safe for concurrent use.
type Sender[E any, P schemas.Event[E]] struct {
	log      Log
	topic    string
	compress bool
	// idle holds the producers not in use. Each has one batch in flight for each partition.
	idle chan *producer
}

type producer struct {
	publisher kafka.Publisher
	builders  []kafka.Builder
	described time.Time
	key       []byte
	value     []byte
}

// NewSender returns a sender for a topic that exists.
func NewSender[E any, P schemas.Event[E]](log Log, topic string, compress bool) *Sender[E, P] {
	const producers = 8
	s := &Sender[E, P]{log: log, topic: topic, compress: compress, idle: make(chan *producer, producers)}
	for range producers {
		s.idle <- &producer{}
	}
	return s
}

// Send returns once Kafka has all the events. After an error it may have some of them.
func (s *Sender[E, P]) Send(ctx context.Context, events []E) error {
	var p *producer
	select {
	case p = <-s.idle:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { s.idle <- p }()
	err := s.refresh(ctx, p)
	if err == nil {
		err = s.publish(ctx, p, events)
	}
	if err != nil {
		p = &producer{} // its sequence numbers are now unknown
	}
	return err
}

// Warm connects every producer, so that no later Send waits for that.
func (s *Sender[E, P]) Warm(ctx context.Context) error {
	for range cap(s.idle) {
		if err := s.Send(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sender[E, P]) refresh(ctx context.Context, p *producer) (err error) {
	if p.publisher == nil {
		if p.publisher, err = s.log.Publisher(ctx, ""); err != nil {
			return err
		}
	}
	if time.Since(p.described) < checkInterval {
		return nil
	}
	topic, err := s.log.Describe(ctx, s.topic)
	if err != nil {
		return err
	}
	p.described, p.builders = time.Now(), make([]kafka.Builder, topic.Partitions)
	for partition := range p.builders {
		p.builders[partition] = kafka.Builder{Topic: s.topic, Partition: partition, Compress: s.compress}
	}
	return nil
}

// removalMargin is waited after an erasure or a deletion, so that brokers whose clocks are in step
// give whatever follows it a later time. What precedes it needs none, since it wins ties.
const removalMargin = 5 * time.Millisecond

// publish keeps the events' order where it matters. Those of one key share a partition. A
// worker's erasure or a project's deletion does not share one with the answers that it removes,
// so only its arrival can place it.
func (s *Sender[E, P]) publish(ctx context.Context, p *producer, events []E) error {
	if !needsRounds[E, P](events) {
		return p.publisher.Publish(ctx, encodeEvents[E, P](p, events))
	}
	rounds := inRounds[E, P](events)
	for number, round := range rounds {
		if err := p.publisher.Publish(ctx, encodeEvents[E, P](p, round)); err != nil {
			return err
		}
		if number%2 == 1 || number == len(rounds)-1 {
			kafka.Sleep(ctx, removalMargin)
		}
	}
	return nil
}

// removesEverywhere reports whether an event is an erasure or a deletion that goes to every shard.
func removesEverywhere[E any, P schemas.Event[E]](event P) bool {
	_, everyShard := event.Route()
	_, erases := event.Person()
	return everyShard && (erases || event.Deletes())
}

func needsRounds[E any, P schemas.Event[E]](events []E) bool {
	for i := range events {
		if event := P(&events[i]); event.Deletes() || removesEverywhere(event) {
			return true
		}
	}
	return false
}

// inRounds splits events into rounds to send one after another. The odd ones hold the removals
// that go to every shard. Each person's events keep their order, and no event of a project
// changes sides with a deletion in it.
func inRounds[E any, P schemas.Event[E]](events []E) [][]E {
	rounds := [][]E{nil}
	reached := map[schemas.Person]int{}
	lastEvent, lastDeletion := map[string]int{}, map[string]int{} // rounds, by project
	for i := range events {
		event := P(&events[i])
		who, _ := event.Person()
		round := max(reached[who], lastDeletion[who.Project])
		if event.Deletes() {
			round = lastEvent[who.Project]
		}
		if removesEverywhere(event) != (round%2 == 1) {
			round++
		}
		reached[who] = round
		lastEvent[who.Project] = max(lastEvent[who.Project], round)
		if event.Deletes() {
			lastDeletion[who.Project] = round
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], events[i])
	}
	return rounds
}

func encodeEvents[E any, P schemas.Event[E]](p *producer, events []E) (batches []kafka.Batch) {
	millis := time.Now().UnixMilli()
	for i := range events {
		event := P(&events[i])
		key, _ := event.Route()
		p.key, p.value = append(p.key[:0], key...), event.AppendJSON(p.value[:0])
		p.builders[schemas.PartitionOf(key, len(p.builders))].Add(kafka.Record{Millis: millis, Key: p.key, Value: p.value})
	}
	for i := range p.builders {
		batches = append(batches, p.builders[i].Take()...)
	}
	return batches
}
