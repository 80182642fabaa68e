package broker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

var errMalformed = errors.New("the batch's records do not match its header")

const timestampType, logAppendTime = "message.timestamp.type", "LogAppendTime"

// setAppendTime dates records by the broker's clock, whatever the producer's says, in the topics
// that are set to LogAppendTime.
//
// Kafka sets a flag that overrides the records' own times. Given that flag, kfake changes the
// header and leaves its CRC wrong, so the records themselves are changed here.
func (s *server) setAppendTime(request *kmsg.ProduceRequest) error {
	now := time.Now().UnixMilli()
	for _, topic := range request.Topics {
		wanted := false
		if info := s.topicOf(&topic); info != nil && info.Configs[timestampType] != nil {
			wanted = *info.Configs[timestampType] == logAppendTime
		}
		for i := range topic.Partitions {
			if data := topic.Partitions[i].Records; wanted || claimsAppendTime(data) {
				topic.Partitions[i].Records = dated(data, now)
			}
		}
	}
	return nil
}

func claimsAppendTime(data []byte) bool {
	var batch kmsg.RecordBatch
	return batch.ReadFrom(data) == nil && batch.Attributes&recordbatch.AppendTime != 0
}

// dated returns nil for a corrupt batch, which kfake then refuses as such.
func dated(data []byte, millis int64) []byte {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(data) != nil || len(data) != recordbatch.Size(&batch) || !recordbatch.Intact(&batch, data) {
		return nil
	}
	batch.Attributes &^= recordbatch.AppendTime
	batch.FirstTimestamp = millis
	batch.MaxTimestamp = millis
	// Most batches have one time throughout, and need not be compressed again.
	spread, err := dropTimeDeltas(&batch, nil)
	if err == nil && spread {
		batch.Records, err = withoutTimeDeltas(&batch)
	}
	if err != nil {
		return nil
	}
	return recordbatch.Encode(&batch)
}

func withoutTimeDeltas(batch *kmsg.RecordBatch) ([]byte, error) {
	var records bytes.Buffer
	codec := codecOf(batch)
	if codec == nil {
		_, err := dropTimeDeltas(batch, &records)
		return records.Bytes(), err
	}
	compressor := codec.NewWriter(&records)
	_, err := dropTimeDeltas(batch, compressor)
	err = errors.Join(err, compressor.Close())
	return records.Bytes(), err
}

// dropTimeDeltas reports whether any record's time differs from the batch's, and copies the
// records to out, if given, with no difference. It streams, since a batch can expand a long way.
func dropTimeDeltas(batch *kmsg.RecordBatch, out io.Writer) (spread bool, err error) {
	source := expand(batch)
	defer source.Close()
	records := bufio.NewReader(source)
	copied := bufio.NewWriter(out)
	for range batch.NumRecords {
		// A record begins with its length, a byte of attributes and its time delta.
		head, _ := records.Peek(2*binary.MaxVarintLen64 + 1)
		length, lengthBytes := kbin.Varint(head)
		if lengthBytes <= 0 || lengthBytes >= len(head) {
			return false, errMalformed
		}
		attributes := head[lengthBytes]
		delta, deltaBytes := kbin.Varlong(head[lengthBytes+1:])
		rest := int(length) - 1 - deltaBytes
		if deltaBytes <= 0 || rest < 0 {
			return false, errMalformed
		}
		spread = spread || delta != 0
		_, _ = records.Discard(lengthBytes + 1 + deltaBytes) // they were peeked
		if out == nil {
			_, err = records.Discard(rest)
		} else {
			_, _ = copied.Write(append(kbin.AppendVarint(copied.AvailableBuffer(), int32(rest+2)), attributes, 0)) // Flush reports it
			_, err = io.CopyN(copied, records, int64(rest))
		}
		if err != nil {
			return false, err
		}
	}
	if _, err := records.Peek(1); !errors.Is(err, io.EOF) {
		return false, errMalformed
	}
	return spread, copied.Flush()
}

func codecOf(batch *kmsg.RecordBatch) compress.Codec {
	return compress.Compression(batch.Attributes & recordbatch.CodecMask).Codec()
}

func expand(batch *kmsg.RecordBatch) io.ReadCloser {
	if codec := codecOf(batch); codec != nil {
		return codec.NewReader(bytes.NewReader(batch.Records))
	}
	return io.NopCloser(bytes.NewReader(batch.Records))
}
