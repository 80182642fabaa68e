package kafka

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

var faults = map[string]func(*node){"killed": (*node).kill, "frozen": (*node).freeze}

// keyAt returns a group's or a transaction's id that the given broker coordinates.
func (n *nodes) keyAt(id int32) string {
	for {
		if key := unique(); n.CoordinatorFor(key) == id {
			return key
		}
	}
}

func TestTheOthersTakeOverFromTheOnlyBrokerGiven(t *testing.T) {
	t.Parallel()
	for name, fail := range faults {
		t.Run(name, func(t *testing.T) {
			cluster := newNodes(t)
			b := cluster.connect(0)
			topic, group, id, log := b.topic(1, nil), cluster.keyAt(0), cluster.keyAt(0), b.listen()
			require.NoError(t, cluster.MoveTopicPartition(topic, 0, 0))
			plain, first := b.publisher(""), b.join(group, topic)
			require.NoError(t, b.publisher(id).Publish(t.Context(), batchOf(topic, 0, "before")))
			first.await(t, 1)

			// That broker is the leader and both coordinators, and for a while the cluster still says so.
			fail(cluster.nodes[0])
			var meanwhile errgroup.Group
			meanwhile.Go(func() error { return plain.Publish(t.Context(), batchOf(topic, 0, "during")) })
			meanwhile.Go(func() error {
				_, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, MaxBytes: 1})
				return err
			})
			meanwhile.Go(func() error {
				_, err := b.Publisher(t.Context(), id)
				return err
			})
			log.await(t, cluster.address(0))
			cluster.fence(0)
			require.NoError(t, meanwhile.Wait())

			require.NoError(t, b.publisher(id).Publish(t.Context(), batchOf(topic, 0, "after")))
			b.expect(topic, 0, "before", "during", "after")
			first.await(t, 1)
			b.topic(1, nil)
		})
	}
}

func TestStartingPassesOverABrokerThatIsDown(t *testing.T) {
	t.Parallel()
	for name, fail := range faults {
		t.Run(name, func(t *testing.T) {
			cluster := newNodes(t)
			fail(cluster.nodes[0])
			cluster.fence(0)
			b := cluster.connect(0, 1)
			topic := b.topic(1, nil)
			require.NoError(t, b.publisher(unique()).Publish(t.Context(), batchOf(topic, 0, "a")))
			b.join(unique(), topic).await(t, 1)
		})
	}
}

func TestARequestToAReplacedLeaderIsAbandoned(t *testing.T) {
	cluster := newNodes(t)
	b := cluster.connect(0)
	topic := b.topic(1, nil)
	require.NoError(t, cluster.MoveTopicPartition(topic, 0, 0))
	b.expect(topic, 0)
	cluster.nodes[0].freeze()
	require.NoError(t, cluster.MoveTopicPartition(topic, 0, 1))
	_, _, err := b.send(t.Context(), leaderOf(topic, 0), &kmsg.DescribeProducersRequest{})
	require.ErrorIs(t, err, errReplaced)
}

func TestTheSeedsAreTriedWhenEveryNamedBrokerIsGone(t *testing.T) {
	cluster := newNodes(t)
	topic := cluster.connect(2).topic(1, nil)
	// As with a load balancer, metadata does not name the first seed.
	cluster.nodes[0].freeze()
	cluster.fence(0)
	b := cluster.connect(0, 1)
	cluster.nodes[1].kill()
	cluster.nodes[2].kill()
	cluster.nodes[0].frozen.Store(false)
	_, err := b.Describe(t.Context(), topic)
	require.NoError(t, err)
}

func TestALeaderFromBeforeAnElectionIsNotBelieved(t *testing.T) {
	b := fakeBroker(t)
	topic := b.topic(1, nil)
	var before *kmsg.MetadataResponse
	require.NoError(t, b.metadata(t.Context(), []string{topic}, func(reply *kmsg.MetadataResponse) error {
		before = reply
		return nil
	}))
	require.NoError(t, b.fake.MoveTopicPartition(topic, 0, (b.fake.LeaderFor(topic, 0)+1)%3))
	elected, err := b.lookUp(t.Context(), leaderOf(topic, 0))
	require.NoError(t, err)

	b.fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return before, nil, true })
	_, err = b.Describe(t.Context(), topic)
	require.NoError(t, err)
	require.Equal(t, elected, b.cluster.address(leaderOf(topic, 0)))
}

func TestAnUnansweredCommitIsNotRepeated(t *testing.T) {
	b := fakeBroker(t)
	topic := b.topic(1, nil)
	b.fake.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("cut"), true })
	require.ErrorIs(t, b.publisher(unique()).Publish(t.Context(), batchOf(topic, 0, "a")), ErrUnavailable)
}
