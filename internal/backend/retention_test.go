package backend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

// fill gives the first partition of each topic two batches, and applies the first of the labels.
func fill(t *testing.T, flags Flags, topics []schemas.Topic) {
	b, err := flags.OpenPrivately(t.Context())
	require.NoError(t, err)
	_, err = consumers.Deployment{Name: b.Name, Shards: 1}.Prepare(t.Context(), b.Kafka, b.TopicSettings)
	require.NoError(t, err)
	require.NoError(t, b.Kafka.Ensure(t.Context(), kafka.TopicSpec{Name: b.Name + ".mine", Partitions: 1}))
	publisher, err := b.Kafka.Publisher(t.Context(), "")
	require.NoError(t, err)
	for _, topic := range topics {
		for _, key := range []string{"a", "b"} {
			builder := kafka.Builder{Topic: topic.In(b.Name)}
			builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(key), Value: []byte("value")})
			require.NoError(t, publisher.Publish(t.Context(), builder.Take()))
		}
	}
	labels, err := b.Kafka.Describe(t.Context(), schemas.TopicLabels.In(b.Name))
	require.NoError(t, err)
	storetest.Claim(t, b.Store.Shard(schemas.TopicLabels, 0)).Must(state.Commit{Checkpoint: state.Checkpoint{Positions: []state.Position{
		{Input: state.Input{Topic: schemas.TopicLabels}, TopicID: labels.ID, Next: 1},
		{Input: state.Input{Topic: "labels-forwards"}, TopicID: "one that was deleted", Next: 2},
	}}})
	require.NoError(t, b.Close())
}

func TestEveryDeploymentInAFolderLosesOnlyWhatItIsDoneWith(t *testing.T) {
	// The scores come last, so that once they have expired, all else is old enough to.
	topics := []schemas.Topic{"mine", "erasures", "labels-markers", "task-results", "labels-forwards", "sessions", "labels", "dead-letters", "engagement-scores"}
	want := []int{2, 2, 2, 2, 2, 2, 1, 0, 0}
	flags := localFlags(t)
	names := []string{"first", "second"}
	for _, flags.Name = range names {
		fill(t, flags, topics)
	}
	flags.Retention = time.Second
	b, err := flags.Open(t.Context())
	require.NoError(t, err)
	defer b.Close()
	testkit.Until(t, time.Minute, "the last scores expired", func() bool {
		bounds, err := b.Kafka.Bounds(t.Context(), schemas.TopicScores.In(b.Name), 0)
		return err == nil && bounds.First == 2
	})
	for _, name := range names {
		for i, topic := range topics {
			kept := 0
			require.NoError(t, consumers.ReadTopic(t.Context(), b.Kafka, topic.In(name), nil, func(_ int32, records []kafka.Record) error {
				kept += len(records)
				return nil
			}))
			require.Equal(t, want[i], kept, topic.In(name))
		}
	}
}
