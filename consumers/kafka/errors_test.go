package kafka

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestErrorsPassOrStopAsTheProtocolSays(t *testing.T) {
	const retried, startAgain, permanent = "retried", "start again", "permanent"
	b := fakeBroker(t)
	for _, c := range []struct {
		request kmsg.Key
		refusal *kerr.Error
		want    string
	}{
		{kmsg.Metadata, kerr.LeaderNotAvailable, retried},
		{kmsg.FindCoordinator, kerr.CoordinatorNotAvailable, retried},
		{kmsg.InitProducerID, kerr.CoordinatorLoadInProgress, retried},
		{kmsg.AddPartitionsToTxn, kerr.ConcurrentTransactions, retried},
		{kmsg.Produce, kerr.UnknownTopicOrPartition, retried},
		{kmsg.Produce, kerr.NotEnoughReplicas, retried},
		{kmsg.EndTxn, kerr.NotCoordinator, retried},
		{kmsg.Fetch, kerr.KafkaStorageError, retried},
		{kmsg.Metadata, kerr.UnknownServerError, retried},
		{kmsg.Produce, kerr.UnknownServerError, retried},
		{kmsg.Fetch, kerr.UnknownServerError, retried},
		{kmsg.EndTxn, kerr.UnknownServerError, startAgain},
		{kmsg.AddPartitionsToTxn, kerr.ProducerFenced, startAgain},
		{kmsg.AddPartitionsToTxn, kerr.InvalidProducerIDMapping, startAgain},
		{kmsg.Produce, kerr.OutOfOrderSequenceNumber, startAgain},
		{kmsg.EndTxn, kerr.InvalidTxnState, startAgain},
		{kmsg.Fetch, kerr.OffsetOutOfRange, startAgain},
		{kmsg.Metadata, kerr.TopicAuthorizationFailed, permanent},
		{kmsg.FindCoordinator, kerr.TransactionalIDAuthorizationFailed, permanent},
		{kmsg.InitProducerID, kerr.InvalidTransactionTimeout, permanent},
		{kmsg.AddPartitionsToTxn, kerr.TopicAuthorizationFailed, permanent},
		{kmsg.Produce, kerr.InvalidRecord, permanent},
		{kmsg.Produce, kerr.UnsupportedForMessageFormat, permanent},
		{kmsg.Fetch, kerr.TopicAuthorizationFailed, permanent},
	} {
		topic := b.topic(1, nil)
		fault := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{c.request}, Err: c.refusal})
		p, err := b.Publisher(t.Context(), unique())
		if err == nil {
			err = p.Publish(t.Context(), batchOf(topic, 0, "a"))
		}
		if err == nil {
			_, err = b.Fetch(t.Context(), FetchRequest{Topic: topic, MaxBytes: 1})
		}
		got := retried
		if errors.Is(err, c.refusal) {
			got = map[bool]string{true: startAgain, false: permanent}[errors.Is(err, ErrUnavailable)]
		} else {
			require.NoError(t, err)
		}
		require.EqualValues(t, 1, fault.Hits())
		require.Equal(t, c.want, got, "%s from %s", c.refusal.Message, c.request.Name())
	}
}

func TestAForbiddenGroupStopsItsMember(t *testing.T) {
	b := fakeBroker(t)
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.GroupAuthorizationFailed})
	group := b.Group(GroupConfig{ID: unique(), Topics: []string{b.topic(1, nil)}, SessionTimeout: 10 * time.Second})
	err := group.Run(t.Context(), func([]int) { t.Fatal("it joined") })
	require.ErrorIs(t, err, kerr.GroupAuthorizationFailed)
}

func TestADoubtfulRefusalStopsOnlyIfItLasts(t *testing.T) {
	for _, refusal := range []error{kerr.SaslAuthenticationFailed, kerr.UnknownServerError} {
		synctest.Test(t, func(t *testing.T) {
			c := &Client{}
			c.LogTo(slog.New(slog.DiscardHandler))
			began := time.Now()
			require.NoError(t, c.retry(t.Context(), "after an election", func() error {
				switch elapsed := time.Since(began); {
				case elapsed < failoverTime-time.Second:
					return kerr.LeaderNotAvailable
				case elapsed < failoverTime+time.Second:
					return refusal
				}
				return nil
			}))

			rounds := 0
			err := c.retry(t.Context(), "outer", func() error {
				rounds++
				return c.retry(t.Context(), "inner", func() error { return refusal })
			})
			require.ErrorIs(t, err, refusal)
			require.NotErrorIs(t, err, ErrUnavailable)
			require.Equal(t, 1, rounds)
		})
	}
}
