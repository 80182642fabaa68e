package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// RepairKey is the key of the notes that a producer leaves while it repairs a hanging transaction.
const RepairKey = "repair"

// verdict is what is known of a transaction that was found hanging. It only rises, so notes can
// be merged in any order, and a fenced producer's do no harm.
type verdict int8

const (
	unknown verdict = iota
	aborted
	// committed outranks aborted, which may be the fate of a repair that was cut short.
	committed
	repaired
)

type note struct {
	opening
	Verdict verdict
}

// notesWithin is how far from its partition's end the last note can be. Every step of a repair
// writes the notes again before it writes anything else.
const notesWithin = 32

// note raises some verdicts, and saves them.
func (r *repair) note(ctx context.Context, openings []opening, known verdict) error {
	for _, open := range openings {
		r.verdicts[open] = max(r.verdicts[open], known)
	}
	if len(openings) == 0 {
		return nil
	}
	return r.saveNotes(ctx)
}

// saveNotes writes outside any transaction, which would end the one that hangs.
func (r *repair) saveNotes(ctx context.Context) error {
	var notes []note
	for open, known := range r.verdicts {
		notes = append(notes, note{open, known})
	}
	value, err := json.Marshal(notes)
	if err != nil {
		return err
	}
	plain, err := r.client.Publisher(ctx, "")
	if err != nil {
		return err
	}
	builder := Builder{Topic: r.writes[0].Topic, Partition: r.writes[0].Number}
	builder.Add(Record{Millis: time.Now().UnixMilli(), Key: []byte(RepairKey), Value: value})
	return plain.Publish(ctx, builder.Take())
}

// loadNotes also learns the producer ids that have written the notes' partition, or that they name.
func (r *repair) loadNotes(ctx context.Context) error {
	home, err := r.locate(ctx, r.writes[0])
	if err != nil {
		return err
	}
	return r.client.scan(ctx, home, func(end int64) int64 { return end - notesWithin }, func(batch *kmsg.RecordBatch) (bool, error) {
		if batch.Attributes&recordbatch.Transactional != 0 {
			r.known[batch.ProducerID] = true
			return true, nil
		}
		records, err := recordsOf(batch)
		if err != nil || len(records) != 1 || string(records[0].Key) != RepairKey {
			return true, err
		}
		var notes []note
		if err := json.Unmarshal(records[0].Value, &notes); err != nil {
			return false, fmt.Errorf("%s partition %d holds a record that crowdstream did not write: %w", home.Topic, home.Number, err)
		}
		for _, n := range notes {
			r.known[n.ProducerID] = true
			r.verdicts[n.opening] = max(r.verdicts[n.opening], n.Verdict)
		}
		return true, nil
	})
}
