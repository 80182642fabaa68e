package broker

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
	"github.com/crowdstream/crowdstream/internal/testkit"
)

const age = time.Hour

// ruled cleans only at the start and when a test says so.
func ruled(rules map[string]Rule) Cleaning {
	return Cleaning{Every: 100 * age, Rules: func([]string) (map[string]Rule, error) { return rules, nil }}
}

func (b running) cleanIn(wait time.Duration) { b.cleanIfDue(time.Now().Add(wait)) }

func (b running) publish(id string, batches ...[]kafka.Batch) {
	publisher, err := b.client.Publisher(b.t.Context(), id)
	require.NoError(b.t, err)
	for _, batch := range batches {
		require.NoError(b.t, publisher.Publish(b.t.Context(), batch))
	}
}

func (b running) bounds(topic string) kafka.Bounds {
	bounds, err := b.client.Bounds(b.t.Context(), topic, 0)
	require.NoError(b.t, err)
	return bounds
}

// holds reports whether any file has the text.
func (b running) holds(text string) bool { return len(testkit.FilesWith(b.t, b.dir, text)) > 0 }

func (b running) size(topic string) int64 {
	segments, err := listSegments(folderOf(b.dir, topic, 0))
	require.NoError(b.t, err)
	return (&log{snapshot: snapshot{Segments: segments}}).size()
}

func numbered(topic, key string, count int) (batches [][]kafka.Batch) {
	for i := range count {
		batches = append(batches, batchOf(topic, 0, key, fmt.Sprint(i)))
	}
	return batches
}

func TestOnlyWhatIsConsumedAndOldExpires(t *testing.T) {
	var consumed atomic.Int64
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"queue": {Age: age, Consumed: func([16]byte, int32) int64 { return consumed.Load() }}}))
	b.publish("", batchOf("queue", 0, "", "secret"), batchOf("queue", 0, "", "unread"), batchOf("log", 0, "", "a user's own"))
	consumed.Store(1)
	b.cleanIn(age / 2)
	b.expect("queue", 0, "secret", "unread")

	b.cleanIn(10_000 * age)
	require.False(t, b.holds("secret"))
	for _, b := range []running{b, open(t, b.crash())} {
		b.expect("queue", 0, "unread")
		b.expect("log", 0, "a user's own")
		require.Equal(t, kafka.Bounds{First: 1, End: 2}, b.bounds("queue"))
	}

	consumed.Store(2)
	b.cleanIn(2 * age)
	require.False(t, b.holds("unread"))
	b.publish("", batchOf("log", 0, "", "so that the emptied partition meets another cleaning"))
	b.cleanIn(2 * age)
	for _, b := range []running{open(t, b.crash()), b} {
		require.Equal(t, kafka.Bounds{First: 2, End: 2}, b.bounds("queue"))
		b.publish("", batchOf("queue", 0, "", "next"))
		b.expect("queue", 0, "next")
	}
}

func TestAWeightBoundsConsumedBatchesOnly(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"queue": {Weight: 3 * batchWeight, Consumed: func([16]byte, int32) int64 { return 17 }}}))
	b.publish("", numbered("queue", "", 20)...)
	b.publish("", numbered("trimmed", "", 40)...)
	b.cleanIn(0)
	b.expect("queue", 0, "15", "16", "17", "18", "19")
	require.InDelta(t, 1450, b.size("trimmed"), 50, "a topic with no rule follows its own settings")
}

func TestAnOldTimeDoesNotExpireTheRecordsBeforeIt(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(nil))
	settings := map[string]string{"retention.ms": fmt.Sprint(age.Milliseconds())}
	require.NoError(t, b.client.Ensure(t.Context(), kafka.TopicSpec{Name: "own", Partitions: 1, Configs: settings}))
	b.publish("", batchOf("own", 0, "", "new"))
	require.NoError(t, b.raw.ProduceSync(t.Context(), &kgo.Record{Topic: "own", Value: []byte("old"), Timestamp: time.UnixMilli(1)}).FirstErr())
	b.cleanIn(0)
	b.expect("own", 0, "new", "old")
	b.cleanIn(2 * age)
	b.expect("own", 0)
}

func TestProducersTimesNeitherHastenNorHoldBackARule(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"log": {Age: age}}))
	for value, at := range []time.Time{time.Now(), time.Now().AddDate(45, 0, 0), time.Now().AddDate(0, -1, 0)} {
		builder := kafka.Builder{Topic: "log"}
		builder.Add(kafka.Record{Millis: at.UnixMilli(), Value: fmt.Append(nil, value)})
		b.publish("", builder.Take())
	}
	b.cleanIn(age / 2)
	b.expect("log", 0, "0", "1", "2")
	b.cleanIn(2 * age)
	require.Equal(t, kafka.Bounds{First: 3, End: 3}, b.bounds("log"))
}

func TestAnIdleBrokerIsLeftAlone(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"queue": {Age: age}}))
	b.publish("", batchOf("queue", 0, "", "value"))
	b.cleanIn(0)
	for wait, restarts := range []bool{false, true, false} {
		before := b.server
		b.cleanIn(time.Duration(wait) * 2 * age)
		require.Equal(t, restarts, b.server != before, "after %d ages", 2*wait)
	}
}

func TestGrowthBringsACleaningForward(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"queue": {Weight: 1}}))
	b.writes.mutex.Lock()
	b.writes.weight = minGrowth
	b.writes.mutex.Unlock()
	b.publish("", batchOf("queue", 0, "", "value"))
	testkit.Until(t, time.Minute, "the record expired", func() bool { return b.bounds("queue").First == 1 })
}

func TestExpiredProducersAreForgotten(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"queue": {Age: age}}))
	for range 5 {
		b.publish("", batchOf("queue", 0, "", "value"))
	}
	b.publish("", batchOf("log", 0, "", "value"))
	b.cleanIn(2 * age)
	producers, err := readProducers(producersPath(b.dir))
	require.NoError(t, err)
	require.Len(t, producers, 1)
}

func tombstone(topic, key string) []kafka.Batch {
	builder := kafka.Builder{Topic: topic}
	builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(key)})
	return builder.Take()
}

func TestCompactionLeavesOnlyWhatIsLive(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"table": {Age: age, Weight: 1}}))
	b.publish("id", batchOf("table", 0, "old", "live"), batchOf("table", 0, "secret", "value"))
	b.publish("id", numbered("table", "key", 40)...)
	require.NoError(t, b.transact("table", "taken back").EndTransaction(t.Context(), kgo.TryAbort))
	b.publish("id", tombstone("table", "secret"))
	before := b.bounds("table")
	b.cleanIn(0)
	b.expect("table", 0, "live", "39", "")
	require.True(t, b.holds("secret"))

	b.cleanIn(2 * age)
	require.False(t, b.holds("secret") || b.holds("taken back"))
	require.Less(t, b.size("table"), int64(200), "the markers of transactions must go too")
	for _, b := range []running{open(t, b.crash()), b} {
		require.Equal(t, before, b.bounds("table"), "a slow reader's offset must stay in range")
		b.commit("table", "later")
		b.expect("table", 0, "live", "39", "later")
		if _, err := exec.LookPath("kcat"); err == nil {
			output, err := exec.CommandContext(t.Context(), "kcat", "-b", b.Address(), "-C", "-t", "table", "-p", "0", "-e", "-q", "-X", "check.crcs=true", "-f", "%o %s,").Output()
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf("0 live,82 39,%d later,", before.End), string(output))
		}
	}
}

func TestAMergeCutShortIsFinished(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(nil))
	b.publish("id", numbered("table", "key", 40)...)
	dir := b.crash()
	b.cleanIn(0)
	merged, err := os.ReadFile(segmentOf(b.dir, "table-0"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(segmentOf(dir, "table-0"), merged, 0o600))
	open(t, dir).expect("table", 0, "39")
}

func TestOpenTransactionsOutlastACleaning(t *testing.T) {
	for decision, want := range map[kgo.TransactionEndTry][]string{kgo.TryCommit: {"committed", "open"}, kgo.TryAbort: {"committed"}} {
		b := openCleaning(t, t.TempDir(), ruled(map[string]Rule{"table": {Age: age}}))
		b.commit("table", "committed")
		open := b.transact("table", "open")
		b.cleanIn(2 * age)
		b.expect("table", 0, "committed")
		require.NoError(t, open.EndTransaction(t.Context(), decision))
		b.expect("table", 0, want...)
		b.cleanIn(2 * age)
		b.expect("table", 0, want[len(want)-1])
	}
}

func TestAPartitionAddedBeforeACleaningCanBeWrittenAfterIt(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(nil))
	b.publish("", batchOf("log", 1, "", "something to clean"))
	old, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.MaxVersions(kversion.V3_0_0()))
	require.NoError(t, err)
	defer old.Close()
	b.raw = old
	id, err := (&kmsg.InitProducerIDRequest{TransactionalID: new("id"), TransactionTimeoutMillis: 600_000, ProducerID: -1, ProducerEpoch: -1}).RequestWith(t.Context(), old)
	require.NoError(t, err)
	_, err = (&kmsg.AddPartitionsToTxnRequest{
		TransactionalID: "id", ProducerID: id.ProducerID, ProducerEpoch: id.ProducerEpoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "log", Partitions: []int32{0}}},
	}).RequestWith(t.Context(), old)
	require.NoError(t, err)
	b.cleanIn(0)
	require.NoError(t, b.produce("log", edited(t, batchOf("log", 0, "", "value"), func(batch *kmsg.RecordBatch) {
		batch.ProducerID, batch.ProducerEpoch = id.ProducerID, id.ProducerEpoch
		batch.Attributes |= recordbatch.Transactional
	})))
}

type disconnects struct{ atomic.Int32 }

func (d *disconnects) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) { d.Add(1) }

func TestClientsDoNotNoticeACleaning(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(nil))
	var dropped disconnects
	var assignments atomic.Int32
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.WithHooks(&dropped), kgo.ConsumerGroup("group"), kgo.ConsumeTopics("log"),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assignments.Add(1) }),
		kgo.HeartbeatInterval(10*time.Millisecond), kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	require.NoError(t, err)
	defer client.Close()
	for i := range 5 {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "log", Value: fmt.Append(nil, i)}).FirstErr())
		fetches := client.PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		require.Len(t, fetches.Records(), 1)
		require.Equal(t, fmt.Sprint(i), string(fetches.Records()[0].Value))
		require.NoError(t, client.CommitUncommittedOffsets(t.Context()))
		b.cleanIn(0)
	}
	require.Zero(t, dropped.Load())
	require.EqualValues(t, 1, assignments.Load())
}

func TestAWaitingFetchDoesNotStartItsWaitAgain(t *testing.T) {
	b := openCleaning(t, t.TempDir(), ruled(nil))
	answered := make(chan error, 1)
	go func() {
		_, err := b.client.Fetch(t.Context(), kafka.FetchRequest{Topic: "queue", MaxBytes: 1, Wait: time.Hour})
		answered <- err
	}()
	testkit.Until(t, time.Minute, "a cleaning ended the wait", func() bool {
		b.publish("", batchOf("log", 0, "", "something to clean"))
		b.cleanIn(0)
		return len(answered) > 0
	})
	require.NoError(t, <-answered)
}

func TestTheFirstReleasesFolderIsCleanedAtTheStart(t *testing.T) {
	b := open(t, t.TempDir())
	settings := map[string]string{"retention.bytes": "1073741824", "segment.bytes": "4194304"}
	require.NoError(t, b.client.Ensure(t.Context(), kafka.TopicSpec{Name: "d.labels", Partitions: 1, Configs: settings}))
	b.publish("", batchOf("d.labels", 0, "", "replaced"))
	dir := b.crash()
	future := edited(t, batchOf("d.labels", 0, "", "value"), func(batch *kmsg.RecordBatch) {
		batch.FirstTimestamp = time.Now().AddDate(50, 0, 0).UnixMilli()
		batch.MaxTimestamp = batch.FirstTimestamp
	})
	require.NoError(t, os.WriteFile(segmentOf(dir, "d.labels-0"), future, 0o600))
	require.NoError(t, os.Chtimes(segmentOf(dir, "d.labels-0"), time.Time{}, time.Now().Add(-2*age)))

	b = openCleaning(t, dir, ruled(map[string]Rule{"d.labels": {Age: age}}))
	require.Equal(t, kafka.Bounds{First: 1, End: 1}, b.bounds("d.labels"), "a producer's clock must not keep a record")
	require.False(t, b.holds("1073741824"), "the limit that dropped unread input must go")
	require.Equal(t, logAppendTime, *b.server.cluster.TopicInfo("d.labels").Configs[timestampType])
}

func TestWhatIsNotKafkaIsHungUpOn(t *testing.T) {
	b := open(t, t.TempDir())
	for _, text := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x0a\x7f\x7f" + strings.Repeat("\x00", 8)} {
		conn, err := net.Dial("tcp", b.Address())
		require.NoError(t, err)
		_, err = conn.Write([]byte(text))
		require.NoError(t, err)
		_, err = conn.Read(make([]byte, 1))
		require.Error(t, err)
		require.NoError(t, conn.Close())
	}
	b.expect("log", 0)
}
