package broker

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

func TestRecordsTakeTheBrokersTime(t *testing.T) {
	b := open(t, t.TempDir())
	earliest := time.Now().UnixMilli()
	future := time.Now().AddDate(50, 0, 0)
	var want []string
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producer, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(codec), kgo.ManualFlushing())
		require.NoError(t, err)
		for _, times := range [][]time.Time{{future, future}, {time.Now(), future, time.Unix(1, 0)}} {
			for _, claimed := range times {
				want = append(want, strings.Repeat(fmt.Sprint(len(want)), 50_000))
				producer.Produce(t.Context(), &kgo.Record{Topic: "log", Timestamp: claimed, Value: []byte(want[len(want)-1])}, nil)
			}
			require.NoError(t, producer.Flush(t.Context()))
		}
		producer.Close()
	}
	latest := time.Now().UnixMilli()
	for _, b := range []running{b, open(t, b.crash())} {
		b.expect("log", 0, want...)
		reader, err := kgo.NewClient(kgo.SeedBrokers(b.Address()), kgo.ConsumeTopics("log"))
		require.NoError(t, err)
		var lines strings.Builder
		for read := 0; read < len(want); {
			fetches := reader.PollFetches(t.Context())
			require.NoError(t, fetches.Err())
			for record := range fetches.RecordsAll() {
				millis := record.Timestamp.UnixMilli()
				require.True(t, earliest <= millis && millis <= latest, "offset %d is dated %v", record.Offset, record.Timestamp)
				fmt.Fprintln(&lines, millis, string(record.Value))
				read++
			}
		}
		reader.Close()
		if _, err := exec.LookPath("kcat"); err == nil {
			output, err := exec.CommandContext(t.Context(), "kcat", "-b", b.Address(), "-C", "-t", "log", "-e", "-q", "-X", "check.crcs=true", "-f", "%T %s\n").Output()
			require.NoError(t, err)
			require.True(t, lines.String() == string(output), "kcat reads other records or times")
		}
	}
}

func TestOtherTopicsKeepTheProducersTime(t *testing.T) {
	b := open(t, t.TempDir())
	require.NoError(t, b.raw.ProduceSync(t.Context(), &kgo.Record{Topic: "queue", Timestamp: time.UnixMilli(7)}).FirstErr())
	var times []int64
	for partition := range int32(writers) {
		fetched, err := b.client.Fetch(t.Context(), kafka.FetchRequest{Topic: "queue", Partition: partition, MaxBytes: 1000})
		require.NoError(t, err)
		for _, record := range fetched.Records {
			times = append(times, record.Millis)
		}
	}
	require.Equal(t, []int64{7}, times)
}

// produce sends a batch to a topic's first partition as it is.
func (b running) produce(topic string, data []byte) error {
	reply, err := (&kmsg.ProduceRequest{Acks: -1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, TopicID: b.server.cluster.TopicInfo(topic).TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: data}},
	}}}).RequestWith(b.t.Context(), b.raw)
	require.NoError(b.t, err)
	return kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
}

func edited(t *testing.T, batches []kafka.Batch, edit func(*kmsg.RecordBatch)) []byte {
	var batch kmsg.RecordBatch
	require.NoError(t, batch.ReadFrom(batches[0].Data))
	batch.ProducerID = -1
	edit(&batch)
	return recordbatch.Encode(&batch)
}

func TestABatchThatClaimsAppendTimeIsStoredWhole(t *testing.T) {
	b := open(t, t.TempDir())
	require.NoError(t, b.produce("queue", edited(t, batchOf("queue", 0, "", "value"), func(batch *kmsg.RecordBatch) { batch.Attributes |= recordbatch.AppendTime })))
	open(t, b.crash()).expect("queue", 0, "value")
}

func TestACorruptBatchIsRefused(t *testing.T) {
	b := open(t, t.TempDir())
	batches := batchOf("log", 0, "", "value")
	flipped := edited(t, batches, func(*kmsg.RecordBatch) {})
	flipped[len(flipped)-2] ^= 1
	for name, data := range map[string][]byte{
		"a wrong CRC":      flipped,
		"a missing record": edited(t, batches, func(batch *kmsg.RecordBatch) { batch.NumRecords, batch.LastOffsetDelta = 2, 1 }),
		"a short record":   edited(t, batches, func(batch *kmsg.RecordBatch) { batch.Records = batch.Records[:5] }),
		"the wrong codec":  edited(t, batches, func(batch *kmsg.RecordBatch) { batch.Attributes = 1 }),
	} {
		require.ErrorIs(t, b.produce("log", data), kerr.CorruptMessage, name)
	}
	b.expect("log", 0)
}
