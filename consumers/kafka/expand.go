package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// windowBytes is about the most that one fetch decompresses.
const windowBytes = 4 << 20

var errLarge = errors.New("the batch expands past the window")

// window decompresses the batches of one fetch until they fill it.
type window struct{ left int }

var blockDecompressor = kgo.DefaultDecompressor()

func (w *window) Decompress(data []byte, codec kgo.CompressionCodecType) (expanded []byte, err error) {
	switch codec {
	case kgo.CodecNone:
		return data, nil
	case kgo.CodecSnappy: // it expands 22 times at most
		expanded, err = blockDecompressor.Decompress(data, codec)
	default:
		expanded, err = expandUpTo(data, codec, w.left+1)
	}
	if w.left -= len(expanded); w.left < 0 {
		return nil, errLarge
	}
	return expanded, err
}

// expansions are room for a stream whose size is not known until it ends.
var expansions = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func expandUpTo(data []byte, codec kgo.CompressionCodecType, limit int) ([]byte, error) {
	stream, err := expand(data, codec)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	expanded := expansions.Get().(*bytes.Buffer)
	defer expansions.Put(expanded)
	expanded.Reset()
	_, err = expanded.ReadFrom(io.LimitReader(stream, int64(limit)))
	return bytes.Clone(expanded.Bytes()), err
}

func expand(data []byte, codec kgo.CompressionCodecType) (io.ReadCloser, error) {
	reader := compress.Compression(codec).Codec()
	if reader == nil {
		return nil, fmt.Errorf("a batch has the unknown compression codec %d", codec)
	}
	return reader.NewReader(bytes.NewReader(data)), nil
}

func codecOf(batch *kmsg.RecordBatch) kgo.CompressionCodecType {
	return kgo.CompressionCodecType(batch.Attributes & recordbatch.CodecMask)
}
