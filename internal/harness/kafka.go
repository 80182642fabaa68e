package harness

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// NewProducer returns an idempotent client. With a key, its partitioner is Java's murmur2;
// without, it fills one partition after another.
func NewProducer(brokers string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, Seeds(brokers), kgo.ProducerLinger(2*time.Millisecond),
		kgo.MaxBufferedRecords(200_000), kgo.ProducerBatchCompression(kgo.Lz4Compression()))...)
}

// Seeds takes addresses as --brokers does.
func Seeds(brokers string) kgo.Opt { return kgo.SeedBrokers(strings.Split(brokers, ",")...) }

// Produce publishes n records and waits until Kafka has them all.
func Produce(ctx context.Context, client *kgo.Client, n int, record func(i int) *kgo.Record) error {
	var failure atomic.Pointer[error]
	done := func(_ *kgo.Record, err error) {
		if err != nil {
			failed := err
			failure.Store(&failed)
		}
	}
	for i := 0; i < n && failure.Load() == nil; i++ {
		client.Produce(ctx, record(i), done)
	}
	if err := client.Flush(ctx); err != nil || failure.Load() == nil {
		return err
	}
	return *failure.Load()
}

// Consume reads a topic's committed records, each with the time it was fetched, until visit
// reports that it has seen enough.
func Consume(ctx context.Context, brokers, topic string, visit func(*kgo.Record, time.Time) (bool, error), options ...kgo.Opt) error {
	consumer, err := kgo.NewClient(append(options, Seeds(brokers), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading %s: %w", topic, err)
		}
		at := time.Now()
		for record := range fetches.RecordsAll() {
			if enough, err := visit(record, at); enough || err != nil {
				return err
			}
		}
	}
}

// ReadAll visits every committed record that a topic holds now. It waits for open transactions.
func ReadAll(ctx context.Context, brokers, topic string, visit func(*kgo.Record) error) error {
	unread, err := lastOffsets(ctx, brokers, topic)
	if err != nil || len(unread) == 0 {
		return err
	}
	return Consume(ctx, brokers, topic, func(record *kgo.Record, _ time.Time) (bool, error) {
		last, reading := unread[record.Partition]
		if record.Offset >= last {
			delete(unread, record.Partition)
		}
		if !reading || record.Attrs.IsControl() {
			return len(unread) == 0, nil
		}
		return len(unread) == 0, visit(record)
	}, kgo.KeepControlRecords()) // a partition's last offset is usually a transaction's end
}

// lastOffsets leaves out empty partitions.
func lastOffsets(ctx context.Context, brokers, topic string) (map[int32]int64, error) {
	admin, err := kadm.NewOptClient(Seeds(brokers))
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	ends, err := admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	last := map[int32]int64{}
	for partition, end := range ends[topic] {
		if end.Offset > 0 {
			last[partition] = end.Offset - 1
		}
	}
	return last, ends.Error()
}
