package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// Batches are read here because franz-go's records cost more than all the rest of a fetch, and
// it steps over some faults. TestBatchesDecodeAsInFranzGo holds the two together.

var errMalformed = errors.New("a batch holds fewer records than it says")

// decodePartition decodes up to a window of whole batches. It stops before a batch that is
// corrupt or too large, and fails only if that batch is the first.
func decodePartition(partition *kmsg.FetchResponseTopicPartition, offset int64) (Fetched, error) {
	if old := leadingMessages(partition.RecordBatches); len(old) > 0 {
		return decodeMessages(*partition, old, offset)
	}
	batches, fault := openBatches(partition, offset)
	count := 0
	for i := range batches {
		count += int(batches[i].NumRecords)
	}
	fetched := Fetched{Records: slices.Grow(*spareRecords.Get().(*[]Record), count), Next: offset, Stable: partition.LastStableOffset}
	for i := range batches {
		records, err := appendRecords(fetched.Records, &batches[i].RecordBatch, offset)
		if err != nil {
			fault = err
			break
		}
		fetched.Records = records
		fetched.Next = max(fetched.Next, recordbatch.End(&batches[i].RecordBatch))
		fetched.WireBytes += batches[i].wireBytes
	}
	if fault != nil && fetched.Next == offset {
		return Fetched{}, fault
	}
	return fetched, nil
}

// openBatch is a checked batch whose records are expanded, or left out if no reader may see them.
type openBatch struct {
	kmsg.RecordBatch
	wireBytes int
}

// openBatches returns the batches that reach the offset, up to the first fault.
func openBatches(partition *kmsg.FetchResponseTopicPartition, offset int64) (batches []openBatch, err error) {
	room, aborts := &window{left: windowBytes}, newAborts(partition)
	for rest := partition.RecordBatches; ; {
		data := firstEntry(rest)
		if data == nil || data[recordbatch.MagicAt] < recordbatch.Magic {
			return batches, nil
		}
		rest = rest[len(data):]
		batch := openBatch{wireBytes: len(data)}
		if err := readIntact(&batch.RecordBatch, data); err != nil {
			return batches, err
		}
		if hidden := aborts.hide(&batch.RecordBatch); recordbatch.End(&batch.RecordBatch) <= offset {
			continue
		} else if hidden {
			batch.Records, batch.NumRecords = nil, 0
		} else if batch.Records, err = room.Decompress(batch.Records, codecOf(&batch.RecordBatch)); err != nil {
			return batches, err
		}
		if batch.NumRecords < 0 || int(batch.NumRecords) > len(batch.Records)/leastRecordBytes {
			return batches, errMalformed
		}
		batches = append(batches, batch)
	}
}

// firstEntry returns the first batch or message, or nil if it is cut short, as a reply's last may be.
func firstEntry(data []byte) []byte {
	if len(data) <= recordbatch.MagicAt {
		return nil
	}
	size := recordbatch.LengthEnd + int64(binary.BigEndian.Uint32(data[recordbatch.LengthEnd-4:]))
	if size > int64(len(data)) {
		return nil
	}
	return data[:max(size, recordbatch.MagicAt+1)]
}

func readIntact(batch *kmsg.RecordBatch, data []byte) error {
	if magic := data[recordbatch.MagicAt]; magic != recordbatch.Magic {
		return fmt.Errorf("a batch has the unknown magic %d", magic)
	}
	if batch.ReadFrom(data) != nil || !recordbatch.Intact(batch, data) {
		return errors.New("a batch does not match its crc")
	}
	return nil
}

// aborts follows a reply's aborted transactions through its batches, as Java's consumer does.
type aborts struct {
	// ahead are those yet to begin, in order. Brokers need not sort them.
	ahead []abortedTransaction
	// open holds the producers that are in one.
	open map[int64]bool
}

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

func newAborts(partition *kmsg.FetchResponseTopicPartition) aborts {
	byOffset := func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }
	return aborts{slices.SortedFunc(slices.Values(partition.AbortedTransactions), byOffset), map[int64]bool{}}
}

// hide takes each batch in turn, and reports whether it is aborted or a transaction's end marker.
func (a *aborts) hide(batch *kmsg.RecordBatch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < recordbatch.End(batch) {
		a.open[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if batch.Attributes&recordbatch.Control == 0 {
		return batch.Attributes&recordbatch.Transactional != 0 && a.open[batch.ProducerID]
	}
	if !commits(batch) {
		delete(a.open, batch.ProducerID)
	}
	return true
}

// leadingMessages returns what comes first in the formats from before Kafka 0.11.
func leadingMessages(data []byte) []byte {
	for size := 0; ; {
		entry := firstEntry(data[size:])
		if entry == nil || entry[recordbatch.MagicAt] >= recordbatch.Magic {
			return data[:size]
		}
		size += len(entry)
	}
}

func decodeMessages(partition kmsg.FetchResponseTopicPartition, messages []byte, offset int64) (Fetched, error) {
	rest := partition.RecordBatches[len(messages):]
	partition.RecordBatches = messages
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: offset}, &partition, &window{left: windowBytes}, nil)
	if next == offset && decoded.Err != nil {
		return Fetched{}, decoded.Err
	}
	if next == offset {
		partition.RecordBatches = rest
		return decodePartition(&partition, offset)
	}
	fetched := Fetched{Next: next, Stable: partition.LastStableOffset, WireBytes: len(messages)}
	for _, r := range decoded.Records {
		fetched.Records = append(fetched.Records, Record{Offset: r.Offset, Millis: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value})
	}
	return fetched, nil
}
