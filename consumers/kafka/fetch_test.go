package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
	"github.com/crowdstream/crowdstream/internal/testkit"
)

var codecs = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func TestEveryCodecIsRead(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, nil)
	var want []string
	for name, codec := range codecs {
		value := strings.Repeat(name, 500)
		require.NoError(t, b.outsider(topic, kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		want = append(want, value)
	}
	// kafka-go frames Snappy as Java does.
	transport := &kafkago.Transport{}
	defer transport.CloseIdleConnections()
	other := kafkago.Client{Addr: kafkago.TCP(b.cluster.seeds...), Transport: transport}
	for codec := compress.Gzip; codec <= compress.Zstd; codec++ {
		value := strings.Repeat(codec.String(), 20_000)
		reply, err := other.Produce(t.Context(), &kafkago.ProduceRequest{
			Topic: topic, RequiredAcks: kafkago.RequireAll, Compression: codec,
			Records: kafkago.NewRecordReader(kafkago.Record{Value: kafkago.NewBytes([]byte(value))}),
		})
		require.NoError(t, err)
		require.NoError(t, reply.Error)
		want = append(want, value)
	}
	b.expect(topic, 0, want...)
}

func TestAbortedRecordsAndMarkersAreLeftOut(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, nil)
	writers := []*kgo.Client{b.outsider(topic, kgo.TransactionalID(unique())), b.outsider(topic, kgo.TransactionalID(unique()))}
	var want []string
	for round := range 4 {
		for i, writer := range writers {
			value := fmt.Sprint(round, i)
			require.NoError(t, writer.BeginTransaction())
			require.NoError(t, writer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
			if round>>i&1 == 0 {
				want = append(want, value)
			}
		}
		for i, writer := range writers {
			require.NoError(t, writer.EndTransaction(t.Context(), round>>i&1 == 0))
		}
	}
	b.expect(topic, 0, want...)
}

func TestAnOpenTransactionHoldsReadersBack(t *testing.T) {
	b := anyBroker(t)
	topic, p := b.topic(1, nil), b.publisher(unique())
	b.leaveOpen(p, batchOf(topic, 0, "open"))
	require.NoError(t, b.publisher("").Publish(t.Context(), batchOf(topic, 0, "plain")))
	fetched, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, MaxBytes: 1 << 20})
	if err != nil || len(fetched.Records) != 0 || fetched.Next != 0 || fetched.Stable != 0 {
		t.Fatalf("fetched %+v, %v", fetched, err)
	}
	require.NoError(t, p.commit(t.Context()))
	b.expect(topic, 0, "open", "plain")
}

func TestCompactedInputIsReadToItsEnd(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"})
	// Apache Kafka keeps an idempotent producer's last batch even when it is emptied.
	require.NoError(t, b.publisher("").Publish(t.Context(), batchOf(topic, 0, "a", "b")))
	require.NoError(t, b.publisher("").Publish(t.Context(), batchOf(topic, 0, "kept", "a")))
	require.NoError(t, b.publisher(unique()).Publish(t.Context(), batchOf(topic, 0, "b")))
	p := b.publisher("")
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "a", "b")))
	// Kafka starts a segment by the records' timestamps.
	later := Builder{Topic: topic}
	later.Add(Record{Millis: time.Now().Add(time.Second).UnixMilli(), Key: []byte("last"), Value: []byte("last")})
	require.NoError(t, p.Publish(t.Context(), later.Take()))
	if b.fake != nil {
		b.fake.Compact()
	}
	testkit.Until(t, patience, "the topic is compacted", func() bool {
		count := 0
		b.visit(topic, 0, 1, func(records []Record) { count += len(records) })
		return count == 4
	})
	b.expect(topic, 0, "kept", "a", "b", "last")
}

func TestExpiredOffsetsAreNotSkipped(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, nil)
	require.NoError(t, b.publisher("").Publish(t.Context(), batchOf(topic, 0, "a", "b", "c")))
	_, err := kadm.NewClient(b.outsider(topic)).DeleteRecords(t.Context(), kadm.Offsets{topic: {0: {Topic: topic, At: 2}}})
	require.NoError(t, err)
	if _, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, Offset: 1, MaxBytes: 1}); !errors.Is(err, kerr.OffsetOutOfRange) {
		t.Fatalf("fetching an expired offset: %v", err)
	}
	b.expect(topic, 0, "c")
}

func TestACancelledFetchLeavesLaterOnesIntact(t *testing.T) {
	b := fakeBroker(t)
	topic, p := b.topic(1, nil), b.publisher("")
	ctx, cancel := context.WithCancel(t.Context())
	b.fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cancel()
		return nil, nil, false
	})
	if _, err := b.Fetch(ctx, FetchRequest{Topic: topic, MaxBytes: 1, Wait: 10 * time.Second}); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled fetch: %v", err)
	}
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "a")))
	b.expect(topic, 0, "a")
}

// stored returns a batch as a broker would send it.
func stored(t testing.TB, batch Batch, offset int64, edit func(*kmsg.RecordBatch)) []byte {
	var header kmsg.RecordBatch
	if err := header.ReadFrom(batch.Data); err != nil {
		t.Fatal(err)
	}
	header.FirstOffset = offset
	edit(&header)
	return recordbatch.Encode(&header)
}

func unedited(*kmsg.RecordBatch) {}

func TestACorruptBatchStopsReadingAtItsOffset(t *testing.T) {
	good, next := stored(t, batchOf("", 0, "a")[0], 0, unedited), batchOf("", 0, "b", "c")[0]
	after := stored(t, next, 3, unedited)
	flipped, foreign := stored(t, next, 1, unedited), stored(t, next, 1, unedited)
	flipped[len(flipped)-2] ^= 1
	foreign[16] = 9
	for want, bad := range map[string][]byte{
		"crc": flipped, "magic": foreign,
		"codec": stored(t, next, 1, func(b *kmsg.RecordBatch) { b.Attributes = 7 }),
		"gzip":  stored(t, next, 1, func(b *kmsg.RecordBatch) { b.Attributes = 1 }),
		"fewer": stored(t, next, 1, func(b *kmsg.RecordBatch) { b.Records = b.Records[:5] }),
	} {
		fetched, err := decodePartition(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(good, bad, after)}, 0)
		if err != nil || len(fetched.Records) != 1 || fetched.Next != 1 {
			t.Errorf("%s: before the batch: %+v, %v", want, fetched, err)
		}
		_, err = decodePartition(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(bad, after)}, 1)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: at the batch: %v", want, err)
		}
	}
}

func TestAnEmptyBatchIsPassed(t *testing.T) {
	empty := stored(t, batchOf("", 0, "a", "b")[0], 5, func(b *kmsg.RecordBatch) { b.Records, b.NumRecords = nil, 0 })
	fetched, err := decodePartition(&kmsg.FetchResponseTopicPartition{RecordBatches: empty}, 3)
	if err != nil || fetched.Next != 7 {
		t.Fatalf("fetched %+v, %v", fetched, err)
	}
}

func TestBuiltBatchesDecodeToTheirRecords(t *testing.T) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 1, 200))
	rapid.Check(t, func(t *rapid.T) {
		builder := Builder{Compress: rapid.Bool().Draw(t, "compress")}
		want := make([]Record, rapid.IntRange(1, 80).Draw(t, "records"))
		for i := range want {
			want[i] = Record{Offset: int64(i), Millis: rapid.Int64Range(0, 1<<42).Draw(t, "millis"), Key: field.Draw(t, "key"), Value: field.Draw(t, "value")}
			if i%3 == 0 {
				want[i].Headers = []Header{{Key: "name", Value: field.Draw(t, "header")}}
			}
			builder.Add(want[i])
		}
		if got, err := builder.Take()[0].Records(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("decoded %v, %v", got, err)
		}
	})
}

// bomb returns a batch of numbered values of one size, compressed as they are made.
func bomb(t *testing.T, topic string, codec compress.Compression, count, size int) []Batch {
	var compressed bytes.Buffer
	writer := codec.Codec().NewWriter(&compressed)
	var encoded []byte
	record := kmsg.Record{Key: []byte("key"), Value: make([]byte, size), Headers: []kmsg.Header{{Key: "name"}}}
	for i := range count {
		binary.BigEndian.PutUint32(record.Value, uint32(i))
		record.OffsetDelta, record.Length = int32(i), 0
		encoded = record.AppendTo(encoded[:0])
		record.Length = int32(len(encoded) - 1)
		_, err := writer.Write(record.AppendTo(encoded[:0]))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return []Batch{{Topic: topic, Data: stored(t, batchOf("", 0, "")[0], 0, func(b *kmsg.RecordBatch) {
		b.Attributes, b.NumRecords, b.LastOffsetDelta, b.Records = int16(codec), int32(count), int32(count-1), compressed.Bytes()
	})}}
}

func TestHugeBatchesAreReadAWindowAtATime(t *testing.T) {
	for _, c := range []struct {
		codec                compress.Compression
		batches, count, size int
	}{
		{compress.Zstd, 1, 30_000, 10_000}, {compress.Gzip, 1, 2000, 10_000}, {compress.Lz4, 1, 2000, 10_000}, {compress.Snappy, 1, 1200, 10_000},
		{compress.Zstd, 20, 100, 10_000}, {compress.Zstd, 1, 2, 30 << 20},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			b := anyBroker(t)
			topic, id := b.topic(1, nil), unique()
			batches := slices.Repeat(bomb(t, topic, c.codec, c.count, c.size), c.batches)
			b.leaveOpen(b.publisher(id), batches) // to be aborted
			require.NoError(t, b.publisher(id).Publish(t.Context(), batches))
			seen := 0
			b.visit(topic, 0, 1<<20, func(records []Record) {
				size := 0
				for _, record := range records {
					whole := len(record.Value) == c.size && len(record.Headers) == 1
					if string(record.Key) != "key" || int(binary.BigEndian.Uint32(record.Value)) != seen%c.count || whole != (c.size < windowBytes) {
						t.Fatalf("record %d is wrong", seen)
					}
					seen, size = seen+1, size+len(record.Value)
				}
				if size > 2*windowBytes {
					t.Fatalf("one fetch returned %d bytes", size)
				}
			})
			if seen != c.batches*c.count {
				t.Fatalf("read %d records", seen)
			}
		})
	}
}

func TestAHugeBatchIsEnteredAtAnyOffset(t *testing.T) {
	b := anyBroker(t)
	topic := b.topic(1, nil)
	require.NoError(t, b.publisher("").Publish(t.Context(), bomb(t, topic, compress.Zstd, 2000, 10_000)))
	for _, offset := range []int64{700, 3, 1500, 1999} {
		fetched, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, Offset: offset, MaxBytes: 1})
		require.NoError(t, err)
		if first := fetched.Records[0]; first.Offset != offset || int64(binary.BigEndian.Uint32(first.Value)) != offset {
			t.Fatalf("asked for offset %d and got %d", offset, first.Offset)
		}
	}
}

func FuzzDecode(f *testing.F) {
	var sample kmsg.RecordBatch
	batch := batchOf("", 0, "a", "b")[0]
	_ = sample.ReadFrom(batch.Data)
	f.Add(sample.Records, int32(2))
	f.Fuzz(func(t *testing.T, records []byte, count int32) {
		compressed, codec := xerial.Encode(nil, records), kgo.CodecSnappy
		partition := &kmsg.FetchResponseTopicPartition{RecordBatches: stored(t, batch, 0, func(b *kmsg.RecordBatch) {
			b.Records, b.Attributes, b.NumRecords = compressed, int16(codec), count
		})}
		if fetched, err := decodePartition(partition, 0); err == nil && fetched.Next == 0 {
			t.Fatal("decoding neither failed nor advanced")
		}
		if fetched, err := new(Client).decodeLarge(partition, FetchRequest{}); err == nil && len(fetched.Records) > max(int(count), 0) {
			t.Fatalf("decoded %d records of %d", len(fetched.Records), count)
		}
	})
}
