package consumers

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestSenderKeepsDeletionsInTheirPlace(t *testing.T) {
	h, random := newHarness(t, 4), rand.New(rand.NewPCG(1, 1))
	sender := NewSender[schemas.Label](h.client, h.input(), true)
	events := make([]schemas.Label, 300)
	for i := range events {
		event := schemas.Label{Project: fmt.Sprint("p", random.IntN(2))}
		task, worker := fmt.Sprint("t", random.IntN(6)), fmt.Sprint("w", random.IntN(3))
		switch random.IntN(12) {
		case 0:
			event.Kind = schemas.KindDelete
		case 1:
			event.Kind, event.Task = schemas.KindDelete, task
		case 2:
			event.Kind, event.Worker = schemas.KindErase, worker
		case 3:
			event.Kind, event.Worker = schemas.KindBan, worker
		default:
			event.Task, event.Worker, event.Class = task, worker, "a"
		}
		event.SetTime(time.Unix(int64(i), 0)) // which numbers it
		events[i] = event
	}
	for rest := events; len(rest) > 0; {
		size := min(1+random.IntN(60), len(rest))
		require.NoError(t, sender.Send(t.Context(), rest[:size]))
		rest = rest[size:]
	}

	arrivals := map[int]schemas.Stamp{}
	require.NoError(t, ReadTopic(t.Context(), h.client, h.input(), nil, func(partition int32, records []kafka.Record) error {
		for i := range records {
			var event schemas.Label
			require.NoError(t, event.DecodeJSON(records[i].Value))
			arrivals[int(event.Stamp.Micros/1e6)] = originalOf(partition, &records[i]).stamp
		}
		return nil
	}))
	require.Len(t, arrivals, len(events))
	for r, removal := range events {
		for i, event := range events {
			deletes := removal.Deletes() && (removal.Task == "" || removal.Task == event.Task)
			erases := removal.Kind == schemas.KindErase && removal.Worker == event.Worker
			if removal.Project == event.Project && (deletes || erases) {
				require.Equal(t, i <= r, arrivals[r].Erases(arrivals[i], false), "event %d and removal %d", i, r)
			}
		}
	}
}

func TestReplayUndoesNoDeletion(t *testing.T) {
	h := newHarness(t, 2)
	require.NoError(t, NewSender[schemas.Label](h.client, h.input(), true).Send(t.Context(), []schemas.Label{
		{Kind: schemas.KindDelete, Project: "gone"}, {Kind: schemas.KindDelete, Project: "p", Task: "gone"},
	}))
	found, err := h.readDeletions(t.Context(), h.client)
	require.NoError(t, err)
	before, after := time.Unix(0, 0), time.Now().Add(time.Hour)
	for _, c := range []struct {
		value     string
		arrived   time.Time
		forbidden bool
	}{
		{`{"project":"gone","task":"t","worker":"w","label":"a"}`, before, true},
		{`{"project":"gone","task":"t","worker":"w","label":"a","time":1}`, after, false},
		{`{"project":"gone","kind":"ban","worker":"w"}`, before, true},
		{`{"project":"gone","kind":"erase","worker":"w"}`, before, false},
		{`{"project":"gone:colour","task":"t","worker":"w","label":"a"}`, before, false},
		{`{"project":"p","kind":"gold","task":"gone","label":"a"}`, before, true},
		{`{"project":"p","task":"t","worker":"w","label":"a"}`, before, false},
		{`{"project":"other","kind":"delete"}`, after, true},
	} {
		letter := original{stamp: schemas.Stamp{Micros: c.arrived.UnixMicro()}, value: []byte(c.value)}
		_, counts := h.resend([]kafka.Record{letter.deadLetter(h.input(), assert.AnError)}, &erasureLog{}, found)
		want := Replayed{Sent: 1}
		if c.forbidden {
			want = Replayed{Deleted: 1}
		}
		assert.Equal(t, want, counts, c.value)
	}
}
