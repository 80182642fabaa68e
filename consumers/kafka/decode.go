package kafka

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// windowBytes is about the most that one fetch decompresses.
const windowBytes = 4 << 20

var (
	errLarge     = errors.New("the batch expands past the window")
	errMalformed = errors.New("a batch holds fewer records than it says")
	decodePools  = []kgo.Pool{&recordPool{}}
)

// decodePartition decodes up to a window of whole batches. It stops before a batch that is
// corrupt or too large, and fails only if that batch is the first.
func decodePartition(partition *kmsg.FetchResponseTopicPartition, offset int64) (Fetched, error) {
	decoded := decodeBatches(partition, offset)
	if decoded.faulty >= 0 {
		// franz-go steps over some faults, so decode again without the faulty batch.
		before := *partition
		before.RecordBatches = before.RecordBatches[:decoded.faulty]
		fault := decoded.Err
		if decoded = decodeBatches(&before, offset); decoded.next == offset {
			return Fetched{}, fault
		}
	}
	if decoded.Err != nil && decoded.next == offset {
		return Fetched{}, decoded.Err
	}
	records := make([]Record, len(decoded.Records))
	for i, r := range decoded.Records {
		records[i] = Record{Offset: r.Offset, Millis: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		if len(r.Headers) > 0 {
			records[i].Headers = append([]Header(nil), r.Headers...)
		}
		r.Recycle()
	}
	return Fetched{Records: records, Next: decoded.next, Stable: partition.LastStableOffset, WireBytes: decoded.wireBytes}, nil
}

type decodedBatches struct {
	kgo.FetchPartition
	next      int64
	wireBytes int
	// faulty is where a corrupt batch begins, or -1.
	faulty int
}

func decodeBatches(partition *kmsg.FetchResponseTopicPartition, offset int64) decodedBatches {
	d, budget := decodedBatches{faulty: -1}, &window{left: windowBytes}
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Pools: decodePools}
	var header kmsg.RecordBatch
	d.FetchPartition, d.next = kgo.ProcessFetchPartition(options, partition, budget, func(batch kgo.FetchBatchMetrics) {
		rest := partition.RecordBatches[d.wireBytes:]
		wanted := header.ReadFrom(rest) == nil && header.Magic == 2 && header.FirstOffset+int64(header.LastOffsetDelta) >= offset
		if wanted && budget.left >= 0 && batch.NumRecords != int(header.NumRecords) && d.faulty < 0 {
			d.faulty = d.wireBytes
		}
		if budget.left >= 0 {
			d.wireBytes += lengthEnd + int(header.Length)
		}
	})
	if d.faulty >= 0 {
		d.Err = cmp.Or(d.Err, errMalformed)
	} else if d.Err != nil && budget.left >= 0 {
		d.faulty = d.wireBytes
	}
	return d
}

// batchAt returns the first whole batch that reaches the offset.
func batchAt(batches []byte, offset int64) (batch kmsg.RecordBatch, found bool) {
	for batch.ReadFrom(batches) == nil && batch.Magic == 2 {
		if batch.FirstOffset+int64(batch.LastOffsetDelta) >= offset {
			return batch, true
		}
		batches = batches[headerBytes+len(batch.Records):]
	}
	return batch, false
}

// window decompresses the batches of one fetch until they fill it.
type window struct{ left int }

var blockDecompressor = kgo.DefaultDecompressor()

func (w *window) Decompress(data []byte, codec kgo.CompressionCodecType) (expanded []byte, err error) {
	if codec == kgo.CodecSnappy { // one block, which expands 22 times at most
		expanded, err = blockDecompressor.Decompress(data, codec)
	} else {
		expanded, err = expandUpTo(data, codec, w.left+1)
	}
	if w.left -= len(expanded); w.left < 0 {
		return nil, errLarge
	}
	return expanded, err
}

func expandUpTo(data []byte, codec kgo.CompressionCodecType, limit int) ([]byte, error) {
	stream, err := expand(data, codec)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	const usualRatio = 4
	expanded := bytes.NewBuffer(make([]byte, 0, min(usualRatio*len(data), limit)+bytes.MinRead))
	_, err = expanded.ReadFrom(io.LimitReader(stream, int64(limit)))
	return expanded.Bytes(), err
}

func expand(data []byte, codec kgo.CompressionCodecType) (io.ReadCloser, error) {
	reader := compress.Compression(codec).Codec()
	if reader == nil {
		return nil, fmt.Errorf("a batch has the unknown compression codec %d", codec)
	}
	return reader.NewReader(bytes.NewReader(data)), nil
}

// recordPool reuses franz-go's records, which are twice the size of ours.
type recordPool struct{ pool sync.Pool }

func (p *recordPool) GetRecords(n int) []kgo.Record {
	if records, found := p.pool.Get().(*[]kgo.Record); found && cap(*records) >= n && cap(*records) <= 4*n {
		return *records
	}
	return make([]kgo.Record, n)
}

func (p *recordPool) PutRecords(records []kgo.Record) { p.pool.Put(&records) }
