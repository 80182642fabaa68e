package consumers

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestInstancesJoinAndLeaveMidStream(t *testing.T) {
	h := newHarness(t, 4)
	h.produce(500)
	first := h.start()
	h.awaitExact(first)
	second := h.start()
	h.eventually(func() error {
		h.produce(20)
		return second.Ready()
	})
	h.awaitExact(second)
	h.eventually(func() error {
		if a, b := first.tally.total(), second.tally.total(); a != b || a < h.events {
			return fmt.Errorf("the instances' sums of all shards are %d and %d, for %d events", a, b, h.events)
		}
		return nil
	})
	statuses, err := second.Status(t.Context())
	require.NoError(h.T, err)
	owned := 0
	for _, shard := range statuses[0].Shards {
		if shard.Owned {
			owned++
		}
	}
	if owned != 2 {
		t.Errorf("the second instance owns %d of 4 shards", owned)
	}
	h.produce(500)
	require.NoError(h.T, first.stop())
	h.produce(500)
	h.awaitExact(second)
}

func TestPartitionsAddedWhileRunningAreRead(t *testing.T) {
	h := newHarness(t, 2)
	r := h.start()
	h.produce(50)
	h.awaitExact(r)
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: h.input(), Count: 5}}
	_, err := request.RequestWith(t.Context(), h.outside)
	require.NoError(h.T, err)
	h.eventually(func() error {
		h.outside.ForceMetadataRefresh()
		h.produce(10)
		bounds, err := h.client.Bounds(t.Context(), h.input(), 4)
		if bounds.End == 0 {
			return errors.Join(err, errors.New("the new partitions are empty"))
		}
		return nil
	})
	h.awaitExact(r)
}

func TestEmptiedStoreIsRebuiltFromKafka(t *testing.T) {
	h := newHarness(t, 2)
	r := h.start()
	h.produce(300)
	h.awaitExact(r)
	require.NoError(h.T, h.store.Clear(t.Context()))
	h.produce(300)
	h.awaitExact(r)
}

func TestARebuildPublishesEveryResultAgain(t *testing.T) {
	h := newHarness(t, 1)
	r := h.start()
	h.produce(100)
	h.awaitExact(r)
	published := func() (count int) {
		require.NoError(t, ReadTopic(t.Context(), h.client, schemas.TopicTaskResults.In(h.ledger.Name), nil, func(_ int32, records []kafka.Record) error {
			count += len(slices.DeleteFunc(records, func(record kafka.Record) bool { return record.Value == nil }))
			return nil
		}))
		return count
	}
	want := published()
	for _, count := range h.counts {
		if count != retracted {
			want++
		}
	}
	require.NoError(t, h.store.Clear(t.Context()))
	h.eventually(func() error {
		if got := published(); got != want {
			return fmt.Errorf("%d results are published, want %d", got, want)
		}
		return nil
	})
}

func TestEmptiedStoreIsRefusedIfInputHasExpired(t *testing.T) {
	h := newHarness(t, 2)
	r := h.start()
	h.produce(100)
	h.awaitExact(r)
	h.expire()
	require.NoError(h.T, h.store.Clear(t.Context()))
	h.awaitRefusal(r, "cannot be rebuilt")
}

func TestLostInputIsRefusedUntilAccepted(t *testing.T) {
	for cause, lose := range map[string]func(*harness){
		"expired before they were applied": (*harness).expire,
		"deleted and created again": func(h *harness) {
			require.NoError(h.T, h.client.Delete(h.Context(), h.input()))
			require.NoError(h.T, h.client.Ensure(h.Context(), kafka.TopicSpec{Name: h.input(), Partitions: 1}))
			h.outside.PurgeTopicsFromClient(h.input())
		},
	} {
		t.Run(cause, func(t *testing.T) {
			h := newHarness(t, 1)
			r := h.start()
			h.produce(50)
			h.awaitExact(r)
			require.NoError(h.T, r.stop())
			require.NoError(h.T, h.outside.ProduceSync(t.Context(), &kgo.Record{Topic: h.input(), Value: []byte("never read")}).FirstErr())
			lose(h)
			h.awaitRefusal(h.start(), cause)

			h.produce(50)
			r = h.start(func(c *Config) { c.AcceptLoss = true })
			h.awaitExact(r)
			require.NoError(h.T, r.stop())
			h.produce(50)
			h.awaitExact(h.start())
		})
	}
}

func TestAnotherNumberOfShardsIsRefused(t *testing.T) {
	h := newHarness(t, 2)
	if d, err := (Deployment{Name: h.ledger.Name}).Prepare(t.Context(), h.client, nil); err != nil || d.Shards != 2 {
		t.Errorf("with no number given, got %d shards and %v", d.Shards, err)
	}
	_, err := Deployment{Name: h.ledger.Name, Shards: 3}.Prepare(t.Context(), h.client, nil)
	if err == nil || !strings.Contains(err.Error(), "has 2 shards") {
		t.Errorf("got %v", err)
	}
}

func TestResetReadsTheInputAgainWithHigherVersions(t *testing.T) {
	h := newHarness(t, 2)
	r := h.start()
	h.produce(200)
	h.awaitExact(r)
	if err := h.Reset(t.Context(), h.client, h.store, nil, false); err == nil || !strings.Contains(err.Error(), "is running") {
		t.Fatalf("a reset beside a running instance gave %v", err)
	}
	require.NoError(h.T, r.stop())
	// The ledger expects one of each of these, and keeps checking the task results.
	require.NoError(h.T, h.client.Delete(t.Context(), schemas.TopicScores.In(h.ledger.Name), schemas.TopicDeadLetters.In(h.ledger.Name)))
	require.NoError(h.T, h.Reset(t.Context(), h.client, h.store, nil, false))
	h.awaitExact(h.start())
}

func TestResetClearsStateThatOutlivedKafkaAndRefusesAnUnknownName(t *testing.T) {
	h := newHarness(t, 2)
	unknown := Deployment{Name: h.ledger.Name + "-typo"}
	if err := unknown.Reset(t.Context(), h.client, h.store, nil, true); err == nil || !strings.Contains(err.Error(), "check --name") {
		t.Fatalf("a reset of an unknown name gave %v", err)
	}
	if _, err := Find(t.Context(), h.client, unknown.Name); err == nil {
		t.Fatal("the refused reset created topics")
	}
	shard := h.store.Shard(schemas.TopicLabels, 0)
	_, err := shard.Claim(t.Context(), "owner")
	require.NoError(t, err)
	require.NoError(t, unknown.Reset(t.Context(), h.client, h.store, nil, false))
	if head, err := shard.Head(t.Context()); err != nil || head.Owner != "" {
		t.Errorf("the state is still there: %+v, %v", head, err)
	}
}

func TestDeadLettersKeepTheOriginalAndReplayOnce(t *testing.T) {
	h := newHarness(t, 2)
	huge := bytes.Repeat([]byte("x"), kafka.MaxRecordBytes+1)
	rejected := `{"task":"t","worker":"w","label":"bad"}`
	builder := kafka.Builder{Topic: h.input(), Partition: 1 - schemas.PartitionOf("t", 2), Compress: true}
	builder.Add(kafka.Record{Millis: 1_798_000_000_000, Key: []byte("k"), Value: []byte(rejected)})
	builder.Add(kafka.Record{Millis: 1_798_000_000_000, Value: huge})
	publisher, err := h.client.Publisher(t.Context(), "")
	require.NoError(h.T, err)
	require.NoError(h.T, publisher.Publish(t.Context(), builder.Take()))
	// A real broker dates the record itself.
	stored, err := h.client.Fetch(t.Context(), kafka.FetchRequest{Topic: h.input(), Partition: int32(builder.Partition), MaxBytes: 1})
	require.NoError(h.T, err)
	justBefore := time.UnixMilli(stored.Records[0].Millis).Add(-time.Microsecond).UTC()
	h.deadLetters = 2
	r := h.start()
	h.awaitExact(r)

	letters, err := h.RecentDeadLetters(t.Context(), h.client, 10)
	require.NoError(h.T, err)
	for _, letter := range letters {
		forwarded := letter.Key == "k" && letter.Value == rejected && letter.Reason == "bad is not a class" && letter.Offset == 0
		oversized := letter.Truncated && strings.Contains(letter.Reason, "the limit is") && letter.Offset == 1
		if len(letters) != 2 || letter.Topic != h.input() || letter.Partition != builder.Partition || forwarded == oversized {
			t.Fatalf("one of %d dead letters is %.200v", len(letters), letter)
		}
	}

	require.NoError(h.T, r.stop())
	for _, want := range []Replayed{{Sent: 1, Malformed: 1}, {}} {
		if got, err := h.ReplayDeadLetters(t.Context(), h.client); got != want || err != nil {
			t.Fatalf("replayed %+v with %v, want %+v", got, err, want)
		}
	}
	h.deadLetters++
	h.awaitExact(h.start())
	letters, err = h.RecentDeadLetters(t.Context(), h.client, 1)
	if err != nil || !strings.Contains(letters[0].Value, `"time":"`+justBefore.Format(time.RFC3339Nano)+`"`) {
		t.Errorf("the replayed event should carry its first timestamp: %v, %v", letters, err)
	}
}

func TestSenderKeepsAnErasureInItsPlace(t *testing.T) {
	h := newHarness(t, 4)
	var events []schemas.Label
	for i := range 40 {
		event := schemas.Label{Task: fmt.Sprint("t", i), Worker: "w", Class: "a", ID: fmt.Sprint(i)}
		if i%10 == 5 {
			event = schemas.Label{Kind: schemas.KindErase, Worker: "w", ID: fmt.Sprint(i)}
		}
		events = append(events, event)
	}
	require.NoError(h.T, NewSender[schemas.Label](h.client, h.input(), true).Send(t.Context(), events))
	stamps := map[string]schemas.Stamp{}
	require.NoError(h.T, ReadTopic(t.Context(), h.client, h.input(), nil, func(partition int32, records []kafka.Record) error {
		for i := range records {
			var event schemas.Label
			require.NoError(h.T, event.DecodeJSON(records[i].Value))
			if schemas.PartitionOf(event.Task, 4) != int(partition) {
				t.Errorf("task %q is in partition %d", event.Task, partition)
			}
			stamps[event.ID] = originalOf(partition, &records[i]).stamp
		}
		return nil
	}))
	for erase := 5; erase < len(events); erase += 10 {
		for i := range events {
			if erased := stamps[fmt.Sprint(erase)].Erases(stamps[fmt.Sprint(i)], false); erased != (i <= erase) || len(stamps) != len(events) {
				t.Fatalf("event %d of %d is on the wrong side of event %d", i, len(stamps), erase)
			}
		}
	}
}

func FuzzForward(f *testing.F) {
	f.Add((&original{stamp: schemas.Stamp{Micros: -1, Order: 9}, key: []byte("k"), value: []byte("v")}).appendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		originals, err := appendForwarded(nil, data)
		if err != nil || len(originals) == 0 {
			return
		}
		again, err := appendForwarded(nil, originals[0].appendTo(nil))
		if err != nil || again[0].stamp != originals[0].stamp || !bytes.Equal(again[0].value, originals[0].value) {
			t.Fatalf("%v became %v, %v", originals[0], again, err)
		}
	})
}

func TestTheErasuresTopicMayHoldStraysButMayNotBeReplaced(t *testing.T) {
	h := newHarness(t, 1)
	name := erasuresTopic.In(h.ledger.Name)
	require.NoError(t, h.outside.ProduceSync(t.Context(), &kgo.Record{Topic: name, Key: []byte("k"), Value: []byte("stray")}).FirstErr())
	r := h.start()
	h.produce(50)
	h.awaitExact(r)
	require.NoError(t, r.stop())
	require.NoError(t, h.client.Delete(t.Context(), name))
	_, err := h.Prepare(t.Context(), h.client, nil)
	require.NoError(t, err)
	h.awaitRefusal(h.start(), name+" was deleted and created again")
}
