package kafka

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

func TestMissingAndRecreatedTopicsAreNoticed(t *testing.T) {
	b := anyBroker(t)
	spec := TopicSpec{Name: unique(), Partitions: 3}
	if _, err := b.Describe(t.Context(), spec.Name); !errors.Is(err, ErrNoTopic) {
		t.Fatalf("describing a missing topic: %v", err)
	}
	if err := b.publisher("").Publish(t.Context(), batchOf(spec.Name, 0, "a")); !errors.Is(err, ErrNoTopic) {
		t.Fatalf("writing to a missing topic: %v", err)
	}
	ids := map[string]bool{}
	for range 2 {
		require.NoError(t, b.Ensure(t.Context(), spec))
		require.NoError(t, b.Ensure(t.Context(), TopicSpec{Name: spec.Name, Partitions: 5}))
		topic, err := b.Describe(t.Context(), spec.Name)
		if err != nil || topic.Partitions != 3 || ids[topic.ID] {
			t.Fatalf("described %+v, %v after %v", topic, err, ids)
		}
		ids[topic.ID] = true
		require.NoError(t, b.Delete(t.Context(), spec.Name, unique()))
	}
}

// denyTopics makes metadata deny every topic some times, as a broker does that has just started.
func (b broker) denyTopics(times int) {
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Err: kerr.UnknownTopicOrPartition, Count: times})
}

func TestATopicThatARestartedBrokerDeniesIsNotMissing(t *testing.T) {
	b := fakeBroker(t)
	name := b.topic(3, nil)
	describes := func(client broker, denials int) {
		b.denyTopics(denials)
		topic, err := client.Describe(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, 3, topic.Partitions)
	}
	describes(b, 5)
	describes(connect(t, Config{Brokers: b.cluster.seeds}), 5)
	policy := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1})
	describes(b, 5)
	policy.Remove()
	// The controller tells nothing to a user who may not create the topic.
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	describes(b, 10)
	describes(connect(t, Config{Brokers: b.cluster.seeds}), 1)
	_, err := b.Describe(t.Context(), unique())
	require.ErrorIs(t, err, ErrNoTopic)
}

func TestOnlyOurOwnTopicsAreAskedAbout(t *testing.T) {
	cluster := fakeCluster(t, kfake.SeedTopics(1, "ours", "theirs"))
	nosy := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "theirs", Observe: true, Count: -1})
	b := connect(t, Config{Brokers: cluster.ListenAddrs()})
	require.NoError(t, b.publisher(unique()).Publish(t.Context(), batchOf("ours", 0, "a")))
	b.expect("ours", 0, "a")
	b.join(unique(), "ours").await(t, 1)
	require.Zero(t, nosy.Hits())
}

func TestAddedPartitionsAreUsable(t *testing.T) {
	b := anyBroker(t)
	topic, p := b.topic(1, nil), b.publisher(unique())
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "old")))
	_, err := kadm.NewClient(b.outsider(topic)).UpdatePartitions(t.Context(), 2, topic)
	require.NoError(t, err)
	testkit.Until(t, patience, "the partition is described", func() bool {
		described, err := b.Describe(t.Context(), topic)
		return err == nil && described.Partitions == 2
	})
	require.NoError(t, p.Publish(t.Context(), batchOf(topic, 1, "new")))
	b.expect(topic, 1, "new")
}

func TestARefusedTopicIsNamed(t *testing.T) {
	b := anyBroker(t)
	name := unique()
	if err := b.Ensure(t.Context(), TopicSpec{Name: name}); err == nil || !strings.Contains(err.Error(), name) {
		t.Fatalf("creating a topic of no partitions: %v", err)
	}
}
