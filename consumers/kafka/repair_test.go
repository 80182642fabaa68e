package kafka

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// skipper stands in for a coordinator that has skipped a transaction's end markers. To kfake the
// transaction is still open, so the id's next one decides it, as in Kafka.
type skipper struct {
	broker
	id, own, shared string

	mu sync.Mutex
	// hanging is the producer whose transaction hangs, until something ends it.
	hanging *producer
	state   string
	epoch   int16
	// untilCut counts down the requests that change something. The one that reaches zero is refused.
	untilCut int
}

func newSkipper(t *testing.T) *skipper {
	cluster := fakeCluster(t, kfake.NumBrokers(1))
	s := &skipper{broker: connect(t, Config{Brokers: cluster.ListenAddrs()})}
	s.fake = cluster
	s.LogTo(slog.New(slog.DiscardHandler))
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		s.mu.Lock()
		defer s.mu.Unlock()
		key := kmsg.Key(request.Key())
		if slices.Contains([]kmsg.Key{kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.EndTxn}, key) {
			if s.untilCut--; s.untilCut == 0 {
				cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.ClusterAuthorizationFailed})
				return nil, nil, false
			}
		}
		reply := s.answer(request)
		return reply, nil, reply != nil
	})
	return s
}

// hang leaves a transaction open in two topics, with the coordinator in the given state.
func (s *skipper) hang(state string) {
	s.id, s.own, s.shared = unique(), s.topic(1, nil), s.topic(1, nil)
	old := s.publisher(s.id)
	require.NoError(s.t, old.Publish(s.t.Context(), batchOf(s.shared, 0, "earlier")))
	s.leaveOpen(old, slices.Concat(batchOf(s.own, 0, "marker"), batchOf(s.shared, 0, "a", "b"), batchOf(s.shared, 0, "c")))
	require.NoError(s.t, s.publisher(unique()).Publish(s.t.Context(), batchOf(s.shared, 0, "another's")))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hanging = old
	s.state, s.epoch = state, old.epoch
}

// answer returns nil to leave the request to kfake.
func (s *skipper) answer(request kmsg.Request) kmsg.Response {
	if s.hanging == nil {
		return nil
	}
	switch request := request.(type) {
	case *kmsg.DescribeTransactionsRequest:
		return &kmsg.DescribeTransactionsResponse{TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{
			{TransactionalID: s.id, State: s.state, ProducerID: s.hanging.id, ProducerEpoch: s.epoch},
		}}
	case *kmsg.InitProducerIDRequest:
		if request.TransactionalID == nil {
			return nil
		}
		if s.state != "Ongoing" {
			s.state, s.epoch = "Empty", s.epoch+1
			return &kmsg.InitProducerIDResponse{Version: request.Version, ProducerID: s.hanging.id, ProducerEpoch: s.epoch}
		}
		s.hanging = nil
	case *kmsg.AddPartitionsToTxnRequest:
		s.state = "Ongoing"
		request.ProducerEpoch = s.hanging.epoch
	case *kmsg.EndTxnRequest:
		request.ProducerEpoch = s.hanging.epoch
		s.hanging = nil
	}
	return nil
}

// takeOver starts a producer and cuts it short at a request. It reports whether it got that far.
func (s *skipper) takeOver(cutAt int) (cut bool) {
	s.mu.Lock()
	s.untilCut = cutAt
	s.mu.Unlock()
	_, err := s.Publisher(s.t.Context(), s.id, Partition{s.own, 0}, Partition{s.shared, 4})
	require.NoError(s.t, except(err, kerr.ClusterAuthorizationFailed))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untilCut = 0
	return err != nil
}

func (s *skipper) committed(topic string) (values []string) {
	s.visit(topic, 0, 1<<20, func(records []Record) {
		for _, record := range records {
			if string(record.Key) != RepairKey {
				values = append(values, string(record.Value))
			}
		}
	})
	return values
}

func TestARepairThatIsCutAnywhereIsFinishedByTheNext(t *testing.T) {
	for state, want := range map[string][2][]string{
		"CompleteCommit": {{"marker"}, {"earlier", "a", "b", "c"}},
		"CompleteAbort":  {nil, {"earlier"}},
	} {
		t.Run(state, func(t *testing.T) {
			s := newSkipper(t)
			for first, firstCut := 1, true; firstCut; first++ {
				for second, secondCut := 1, true; secondCut; second++ {
					s.hang(state)
					firstCut = s.takeOver(first)
					secondCut = s.takeOver(second)
					s.takeOver(0)
					s.takeOver(0)
					where := fmt.Sprintf("cut at request %d, then at %d", first, second)
					shared := s.committed(s.shared)
					require.Equal(t, want[0], s.committed(s.own), where)
					require.Len(t, shared, len(want[1])+1, where)
					require.Equal(t, want[1], slices.DeleteFunc(shared, func(value string) bool { return value == "another's" }), where)
				}
			}
		})
	}
}

func TestAHangingCommitIsCommittedWhereItIs(t *testing.T) {
	s := newSkipper(t)
	s.hang("CompleteCommit")
	s.takeOver(0)
	s.expect(s.shared, 0, "earlier", "a", "b", "c", "another's")
}

func TestAHangingTransactionOfUnknownOutcomeIsRefused(t *testing.T) {
	s := newSkipper(t)
	s.hang("Empty")
	_, err := s.Publisher(t.Context(), s.id, Partition{s.shared, 0})
	require.ErrorContains(t, err, "hangs in "+s.shared+" partition 0")
	require.NotErrorIs(t, err, ErrUnavailable)
}

// In these tests another transactional id's producer stands in for one that the id had before.

func TestAnEarlierProducersHangingTransactionIsRefused(t *testing.T) {
	b := fakeBroker(t)
	for _, hangsInOwn := range []bool{true, false} {
		own, shared, earlier := b.topic(1, nil), b.topic(1, nil), b.publisher(unique())
		hangsIn := own
		if !hangsInOwn {
			hangsIn = shared
			require.NoError(t, earlier.Publish(t.Context(), batchOf(own, 0, "marker")))
		}
		b.leaveOpen(earlier, batchOf(hangsIn, 0, "a"))
		_, err := b.Publisher(t.Context(), unique(), Partition{own, 0}, Partition{shared, 0})
		require.ErrorContains(t, err, fmt.Sprintf("(producer %d) hangs in %s partition 0", earlier.id, hangsIn))
		require.NotErrorIs(t, err, ErrUnavailable)
	}
}

func TestACommitThatHangsAsEpochsRunOutIsPublishedAgainOnceAborted(t *testing.T) {
	b := fakeBroker(t)
	id, own, shared, earlier := unique(), b.topic(1, nil), b.topic(1, nil), b.publisher(unique())
	b.leaveOpen(earlier, batchOf(shared, 0, "a"))
	started := false
	b.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		switch request := request.(type) {
		case *kmsg.InitProducerIDRequest:
			started = started || request.TransactionalID != nil
		case *kmsg.DescribeTransactionsRequest:
			return &kmsg.DescribeTransactionsResponse{TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{
				{TransactionalID: id, State: "CompleteCommit", ProducerID: earlier.id, ProducerEpoch: earlier.epoch},
			}}, nil, !started
		}
		return nil, nil, false
	})
	takeOver := func() error {
		_, err := b.Publisher(t.Context(), id, Partition{own, 0}, Partition{shared, 0})
		return err
	}
	require.ErrorContains(t, takeOver(), "will publish its records again")
	require.ErrorContains(t, takeOver(), "will publish its records again", "only the notes name the producer now")
	b.publisher(*earlier.transactionalID)
	require.NoError(t, takeOver())
	b.expect(shared, 0, "a")
}
