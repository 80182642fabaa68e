package kafka

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAllBoundsReachesEveryLeader(t *testing.T) {
	const partitions = 7
	b := fakeBroker(t)
	topic, p := b.topic(partitions, nil), b.publisher("")
	var want []Bounds
	for partition := range partitions {
		require.NoError(t, p.Publish(t.Context(), batchOf(topic, partition, slices.Repeat([]string{"a"}, partition)...)))
		// The client's idea of the leaders is now out of date.
		require.NoError(t, b.fake.MoveTopicPartition(topic, int32(partition), int32(partition%3)))
		want = append(want, Bounds{End: int64(partition)})
	}
	got, err := b.AllBounds(t.Context(), topic, partitions)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
