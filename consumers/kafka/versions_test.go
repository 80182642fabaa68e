package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestVersionsAreNegotiated(t *testing.T) {
	t.Parallel()
	oldest := kversion.Stable()
	for key, ours := range spoken {
		oldest.SetMaxKeyVersion(key.Int16(), ours.oldest)
	}
	for name, versions := range map[string]*kversion.Versions{
		"the oldest spoken": oldest, "3.0": kversion.V3_0_0(), "3.9": kversion.V3_9_0(), "the latest": kversion.Stable(),
	} {
		t.Run(name, func(t *testing.T) {
			cluster := fakeCluster(t, kfake.MaxVersions(versions))
			cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
				ours, listed := spoken[kmsg.Key(request.Key())]
				if theirs, _ := versions.LookupMaxKeyVersion(request.Key()); listed && request.GetVersion() != min(ours.newest, theirs) {
					t.Errorf("%s was sent in version %d", kmsg.NameForKey(request.Key()), request.GetVersion())
				}
				return nil, nil, false
			})
			b := connect(t, Config{Brokers: cluster.ListenAddrs()})
			group, topic := unique(), b.topic(1, nil)
			p, err := b.Publisher(t.Context(), unique(), Partition{topic, 0})
			require.NoError(t, err)
			require.NoError(t, p.Publish(t.Context(), batchOf(topic, 0, "a")))
			b.expect(topic, 0, "a")
			m := b.join(group, topic)
			m.await(t, 1)
			require.NoError(t, m.CommitOffsets(Offsets{topic: {0: 1}}))
			m.leave()
			require.NoError(t, b.DeleteGroup(t.Context(), group))
			require.NoError(t, b.Delete(t.Context(), topic))
		})
	}
}

func TestABrokerThatIsTooOldIsNamed(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"2.7": kversion.V2_7_0(), "2.8": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			cluster := fakeCluster(t, kfake.MaxVersions(versions), kfake.SeedTopics(1, "topic"))
			client, err := Connect(t.Context(), Config{Brokers: cluster.ListenAddrs()})
			if err == nil {
				defer client.Close()
				_, err = client.Publisher(t.Context(), unique(), Partition{"topic", 0})
			}
			require.ErrorContains(t, err, "needs Kafka 3.0 or later")
			require.NotErrorIs(t, err, ErrUnavailable)
		})
	}
}
