package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// drawnLog is a partition in which three producers write plain batches and transactions.
type drawnLog struct {
	entries [][]byte
	// ends holds the offset after each entry.
	ends    []int64
	end     int64
	began   map[int64]int64
	aborted []drawnAbort
}

type drawnAbort struct {
	abortedTransaction
	marker int64
}

func (l *drawnLog) add(entry []byte, offsets int) {
	l.end += int64(offsets)
	l.entries, l.ends = append(l.entries, entry), append(l.ends, l.end)
}

func (l *drawnLog) addOldMessage(value []byte) {
	message := kmsg.MessageV1{Offset: l.end, Magic: 1, Timestamp: 7, Value: value}
	message.MessageSize = int32(len(message.AppendTo(nil)) - recordbatch.LengthEnd)
	entry := message.AppendTo(nil)
	binary.BigEndian.PutUint32(entry[recordbatch.LengthEnd:], crc32.ChecksumIEEE(entry[recordbatch.MagicAt:]))
	l.add(entry, 1)
}

func (l *drawnLog) addBatch(t *testing.T, draw *rapid.T) {
	producer, kind := rapid.Int64Range(1, 3).Draw(draw, "producer"), rapid.IntRange(0, 4).Draw(draw, "kind")
	first, open := l.began[producer]
	flags := rapid.SampledFrom([]int16{0, recordbatch.AppendTime}).Draw(draw, "flags")
	builder, compacted := Builder{}, 0
	if open && kind < 2 {
		flags |= recordbatch.Transactional | recordbatch.Control
		builder.Add(Record{Key: []byte{0, 0, 0, byte(kind)}})
		if kmsg.ControlRecordKeyType(kind) == kmsg.ControlRecordKeyTypeAbort {
			l.aborted = append(l.aborted, drawnAbort{abortedTransaction{ProducerID: producer, FirstOffset: first}, l.end})
		}
		delete(l.began, producer)
	} else {
		if kind < 4 {
			flags |= recordbatch.Transactional
		}
		if kind < 4 && !open {
			l.began[producer] = l.end
		}
		builder.Compress, compacted = rapid.Bool().Draw(draw, "compress"), rapid.IntRange(0, 2).Draw(draw, "compacted")
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 9, 300, blockBytes}), 1, 4).Draw(draw, "sizes") {
			builder.Add(Record{Millis: int64(size), Value: make([]byte, size), Headers: make([]Header, size%2)})
		}
	}
	offsets := int(builder.header.NumRecords) + compacted
	l.add(stored(t, builder.Take()[0], l.end, func(b *kmsg.RecordBatch) {
		b.Attributes, b.ProducerID, b.LastOffsetDelta = b.Attributes|flags, producer, int32(offsets-1)
	}), offsets)
}

// reply is what a broker sends from an offset on, with the start of a further batch.
func (l *drawnLog) reply(offset int64) *kmsg.FetchResponseTopicPartition {
	first, _ := slices.BinarySearch(l.ends, offset+1)
	reply := &kmsg.FetchResponseTopicPartition{RecordBatches: append(slices.Concat(l.entries[first:]...), l.entries[0][:20]...)}
	for _, abort := range slices.Backward(l.aborted) {
		if abort.marker >= offset {
			reply.AbortedTransactions = append(reply.AbortedTransactions, abort.abortedTransaction)
		}
	}
	return reply
}

func TestBatchesDecodeAsInFranzGo(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		log := &drawnLog{began: map[int64]int64{}}
		for range rapid.IntRange(0, 2).Draw(draw, "messages") {
			log.addOldMessage([]byte("old"))
		}
		for range rapid.IntRange(1, 25).Draw(draw, "batches") {
			log.addBatch(t, draw)
		}
		offset := rapid.Int64Range(0, log.end-1).Draw(draw, "offset")
		options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted()}
		theirs, end := kgo.ProcessFetchPartition(options, log.reply(offset), kgo.DefaultDecompressor(), nil)
		require.NoError(draw, theirs.Err)
		var got, want []Record
		for _, r := range theirs.Records {
			want = append(want, Record{Offset: r.Offset, Millis: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value, Headers: r.Headers})
		}
		for offset < log.end {
			fetched, err := decodePartition(log.reply(offset), offset)
			require.NoError(draw, err)
			require.Greater(draw, fetched.Next, offset)
			got, offset = append(got, fetched.Records...), fetched.Next
		}
		require.Equal(draw, end, offset)
		require.Equal(draw, want, got)
	})
}
