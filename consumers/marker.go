package consumers

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// markerBatch encodes a marker, which says how far a partition's one writer has come.
func markerBatch(topic string, partition int, marker any) ([]kafka.Batch, error) {
	value, err := json.Marshal(marker)
	builder := kafka.Builder{Topic: topic, Partition: partition}
	builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte("published"), Value: value})
	return builder.Take(), err
}

// readMarker decodes a partition's last committed marker, if it has one. To learn where a
// writer stopped for good, fence it first.
func readMarker(ctx context.Context, log Log, topic string, partition int, marker any) error {
	tail, err := readTail(ctx, log, topic, int32(partition), 1, func(record kafka.Record) bool { return string(record.Key) == kafka.RepairKey })
	if err != nil || len(tail) == 0 {
		return err
	}
	if err := json.Unmarshal(tail[0].Value, marker); err != nil {
		return fmt.Errorf("%s partition %d ends in a record that crowdstream did not write: %w", topic, partition, err)
	}
	return nil
}
