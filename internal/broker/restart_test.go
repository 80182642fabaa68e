package broker

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// BenchmarkRestart starts on a log of 1 GB in 44 partitions, in batches of 16 kB.
func BenchmarkRestart(b *testing.B) {
	const partitions, batchBytes, rounds = 44, 16_000, 1420
	dir := b.TempDir()
	broker, err := Start(dir, "127.0.0.1:0", Cleaning{})
	require.NoError(b, err)
	client, err := kafka.Connect(b.Context(), kafka.Config{Brokers: []string{broker.Address()}})
	require.NoError(b, err)
	require.NoError(b, client.Ensure(b.Context(), kafka.TopicSpec{Name: "log", Partitions: partitions}))
	publisher, err := client.Publisher(b.Context(), "")
	require.NoError(b, err)
	value := make([]byte, batchBytes)
	_, _ = rand.Read(value)
	var batches []kafka.Batch
	for partition := range partitions {
		batches = append(batches, batchOf("log", partition, "", string(value))...)
	}
	for range rounds {
		require.NoError(b, publisher.Publish(b.Context(), batches))
	}
	client.Close()
	broker.Close()
	b.SetBytes(partitions * batchBytes * rounds)
	for b.Loop() {
		broker, err := Start(dir, "127.0.0.1:0", Cleaning{})
		require.NoError(b, err)
		broker.Close()
	}
}
