package consumers

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// checkedPublisher counts the publishes that only check the last transaction.
type checkedPublisher struct {
	checks int
	hangs  bool
}

func (p *checkedPublisher) Publish(_ context.Context, batches []kafka.Batch) error {
	if len(batches) > 0 {
		return nil
	}
	p.checks++
	if p.hangs {
		return kafka.ErrUnavailable
	}
	return nil
}

func TestAnIdleShardChecksItsLastTransactionOnce(t *testing.T) {
	for hangs, want := range map[bool]struct {
		checks int
		err    error
	}{false: {2, nil}, true: {1, kafka.ErrUnavailable}} {
		synctest.Test(t, func(t *testing.T) {
			publisher := &checkedPublisher{hangs: hangs}
			o := &owner{shard: &shard{config: &Config{}}, publisher: publisher}
			outboxes := make(chan *outbox, 1)
			time.AfterFunc(time.Hour, func() { outboxes <- &outbox{} })
			time.AfterFunc(2*time.Hour, func() { close(outboxes) })
			require.Equal(t, want.err, o.publishLoop(t.Context(), outboxes))
			require.Equal(t, want.checks, publisher.checks, "one check for the takeover, and one for the outbox")
		})
	}
}
