package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

func batchOf(topic string, partition int, key, value string) []kafka.Batch {
	builder := kafka.Builder{Topic: topic, Partition: partition}
	builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(key), Value: []byte(value)})
	return builder.Take()
}

// read starts again if the cleaner overtakes it.
func read(ctx context.Context, client *kafka.Client, topic string, partition int) (values []string, err error) {
	bounds, err := client.Bounds(ctx, topic, int32(partition))
	for next := bounds.First; err == nil && next < bounds.End; {
		fetched, err := client.Fetch(ctx, kafka.FetchRequest{Topic: topic, Partition: int32(partition), Offset: next, MaxBytes: 4000})
		if err != nil {
			if now, _ := client.Bounds(ctx, topic, int32(partition)); now.First > next {
				return read(ctx, client, topic, partition)
			}
			return nil, err
		}
		for _, record := range fetched.Records {
			values = append(values, string(record.Value))
		}
		next, bounds.End = fetched.Next, min(bounds.End, fetched.Stable)
	}
	return values, err
}

type running struct {
	*Broker
	t      *testing.T
	dir    string
	client *kafka.Client
	// raw sends requests as they are.
	raw *kgo.Client
}

func open(t *testing.T, dir string) running {
	t.Helper()
	return openCleaning(t, dir, Cleaning{})
}

func openCleaning(t *testing.T, dir string, cleaning Cleaning) running {
	t.Helper()
	b, err := Start(dir, "127.0.0.1:0", cleaning)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	client, err := kafka.Connect(t.Context(), kafka.Config{Brokers: []string{b.Address()}})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	require.NoError(t, client.Ensure(t.Context(), topics...))
	raw, err := kgo.NewClient(kgo.SeedBrokers(b.Address()))
	require.NoError(t, err)
	t.Cleanup(raw.Close)
	return running{b, t, dir, client, raw}
}

// crash returns a copy of the folder as a kill would leave it now.
func (b running) crash() string {
	dir := b.t.TempDir()
	require.NoError(b.t, os.CopyFS(dir, os.DirFS(b.dir)))
	return dir
}

func (b running) expect(topic string, partition int, want ...string) {
	b.t.Helper()
	if got, err := read(b.t.Context(), b.client, topic, partition); err != nil || !slices.Equal(got, want) {
		b.t.Fatalf("%s %d holds %q, %v; want %q", topic, partition, got, err, want)
	}
}

// transact writes a value to the first two partitions of a topic, and leaves the transaction open.
func (b running) transact(topic, value string) *kgo.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.TransactionalID("id"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	require.NoError(b.t, client.BeginTransaction())
	for partition := range int32(2) {
		require.NoError(b.t, client.ProduceSync(b.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Key: []byte("key"), Value: []byte(value)}).FirstErr())
	}
	return client
}

func (b running) commit(topic, value string) {
	require.NoError(b.t, b.transact(topic, value).EndTransaction(b.t.Context(), kgo.TryCommit))
}

func segmentOf(dir, partition string) string {
	return segment{}.in(filepath.Join(dir, partitionsDir, partition))
}

func shorten(t *testing.T, path string, by int) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-int64(by)))
}

func TestAnOpenTransactionIsAbortedAndItsProducerFenced(t *testing.T) {
	b := open(t, t.TempDir())
	b.commit("log", "before")
	id, epoch, err := b.transact("log", "open").ProducerID(t.Context())
	require.NoError(t, err)
	b = open(t, b.crash())
	reply, err := (&kmsg.EndTxnRequest{TransactionalID: "id", ProducerID: id, ProducerEpoch: epoch, Commit: true}).RequestWith(t.Context(), b.raw)
	if err != nil || reply.ErrorCode == 0 {
		t.Fatalf("committing after the crash: %+v, %v", reply, err)
	}
	b.commit("log", "after")
	b.expect("log", 0, "before", "after")
	open(t, b.crash()).expect("log", 1, "before", "after")
}

func TestAHalfWrittenCommitIsCompleted(t *testing.T) {
	b := open(t, t.TempDir())
	b.commit("log", "value")
	_, data := marker(nobody, true, 0)
	for _, missing := range []int{1, len(data) - 5, len(data)} {
		dir := b.crash()
		shorten(t, segmentOf(dir, "log-1"), missing)
		open(t, dir).expect("log", 1, "value")
	}
}

func TestAPlainProducersRetryIsRecognisedAfterACrash(t *testing.T) {
	b := open(t, t.TempDir())
	id, epoch, err := b.raw.ProducerID(t.Context())
	require.NoError(t, err)
	produce := func(sequence int32) {
		require.NoError(t, b.produce("log", edited(t, batchOf("log", 0, "", fmt.Sprint(sequence)), func(batch *kmsg.RecordBatch) {
			batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = id, epoch, sequence
		})))
	}
	produce(0)
	produce(1)
	b = open(t, b.crash())
	for sequence := range int32(3) {
		produce(sequence)
	}
	b.expect("log", 0, "0", "1", "2")
}

func TestTheFirstReleasesHalfDoneCompactionIsUndone(t *testing.T) {
	b := open(t, t.TempDir())
	b.commit("table", "value")
	dir := b.crash()
	require.NoError(t, linkSegments(filepath.Join(dir, partitionsDir, "table-0"), filepath.Join(dir, backupDir, "table-0")))
	require.NoError(t, os.Rename(segmentOf(dir, "table-0"), filepath.Join(dir, partitionsDir, "table-0", "1.dat")))
	open(t, dir).expect("table", 0, "value")
}

func TestAFetchCutShortStillListsAbortedTransactions(t *testing.T) {
	b := open(t, t.TempDir())
	require.NoError(t, b.transact("log", "aborted").EndTransaction(t.Context(), kgo.TryAbort))
	b.commit("log", "committed")
	reader, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.ConsumeTopics("log"), kgo.FetchMaxBytes(1), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(t, err)
	defer reader.Close()
	if records := reader.PollRecords(t.Context(), 1).Records(); string(records[0].Value) != "committed" {
		t.Fatalf("read %q", records[0].Value)
	}
}

func TestAnEmptiedPartitionKeepsItsOffsets(t *testing.T) {
	b := open(t, t.TempDir())
	b.commit("log", "value")
	require.NoError(t, b.server.cluster.DeleteRecords("log", 0, 2))
	b.Close()
	if bounds, err := open(t, b.dir).client.Bounds(t.Context(), "log", 0); err != nil || bounds != (kafka.Bounds{First: 2, End: 2}) {
		t.Fatalf("the bounds are %+v, %v", bounds, err)
	}
}

func TestStartRefusals(t *testing.T) {
	b := open(t, t.TempDir())
	b.commit("log", "value")
	damaged, newer := b.crash(), b.crash()
	data, err := os.ReadFile(segmentOf(damaged, "log-0"))
	require.NoError(t, err)
	data[recordbatch.HeaderBytes] ^= 1
	require.NoError(t, errors.Join(os.WriteFile(segmentOf(damaged, "log-0"), data, 0o600), os.WriteFile(filepath.Join(newer, "meta.json"), []byte(`{"version":2}`), 0o600)))
	for want, place := range map[string][2]string{
		"another crowdstream process": {b.dir, "127.0.0.1:0"}, "--kafka-listen": {t.TempDir(), b.Address()}, "only on loopback": {t.TempDir(), ":0"},
		"damaged at byte 0": {damaged, "127.0.0.1:0"}, "upgrade crowdstream": {newer, "127.0.0.1:0"},
	} {
		if _, err := Start(place[0], place[1], Cleaning{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
