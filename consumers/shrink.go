package consumers

import (
	"slices"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// allowShrinking keeps one large input record from stopping a shard whose topics take less than
// Kafka's default. It is decided when publishing, because an outbox may outlive a topic's limit.
func (o *owner) allowShrinking(batches []kafka.Batch) {
	deadLetters := schemas.TopicDeadLetters.In(o.config.Name)
	forwards := forwardsOf(o.pipeline.input).In(o.config.Name)
	for i := range batches {
		switch batches[i].Topic {
		case deadLetters:
			batches[i].Shrink = halveDeadLetter
		case forwards:
			batches[i].Shrink = halveForward
		}
	}
}

func halveDeadLetter(letter kafka.Record) []kafka.Record {
	longer := &letter.Value
	if len(letter.Key) > len(letter.Value) {
		longer = &letter.Key
	}
	if len(*longer) == 0 {
		return nil
	}
	*longer = clipped(*longer, len(*longer)/2)
	if !slices.ContainsFunc(letter.Headers, func(header kafka.Header) bool { return header.Key == headerTruncated }) {
		letter.Headers = append(letter.Headers, kafka.Header{Key: headerTruncated, Value: []byte("true")})
	}
	return []kafka.Record{letter}
}

// halveForward cannot shrink a single event, which must arrive whole.
func halveForward(forward kafka.Record) (halves []kafka.Record) {
	originals, err := appendForwarded(nil, forward.Value)
	if err != nil || len(originals) < 2 {
		return nil
	}
	for half := range slices.Chunk(originals, (len(originals)+1)/2) {
		forward.Value = nil
		for i := range half {
			forward.Value = half[i].appendTo(forward.Value)
		}
		halves = append(halves, forward)
	}
	return halves
}
