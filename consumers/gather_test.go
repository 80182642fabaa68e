package consumers

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// These tests run on synctest's clock.

// flowingLog is a partition that has a backlog, and gains a record every millisecond.
type flowingLog struct {
	Log
	began   time.Time
	backlog int64
	// delay is the time that an answer takes to come back.
	delay   time.Duration
	hangs   atomic.Bool
	fetches atomic.Int64
}

func (l *flowingLog) Fetch(ctx context.Context, from kafka.FetchRequest) (kafka.Fetched, error) {
	const mostRecords = 7000
	l.fetches.Add(1)
	end := l.backlog + time.Since(l.began).Milliseconds()
	count := min(end-from.Offset, mostRecords)
	if l.hangs.Load() {
		<-ctx.Done()
	}
	kafka.Sleep(ctx, l.delay)
	return kafka.Fetched{Records: make([]kafka.Record, count), Next: from.Offset + count, Stable: end}, ctx.Err()
}

// gathering starts a reader for each log, and returns what gathers their next minibatch.
func gathering(t *testing.T, permits permits, logs ...*flowingLog) (*gatherer, func() int) {
	runs, pace := make(chan run), beat{time.Now(), 100 * time.Millisecond}
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for i, log := range logs {
		log.began = time.Now()
		input := state.Input{Topic: schemas.TopicLabels, Partition: int32(i)}
		r := &reader{log: log, Input: input, limit: math.MaxInt64, runBytes: runBytes}
		readers.Go(func() { _ = r.feed(t.Context(), pace, runs) })
	}
	g := &gatherer{from: runs, promised: map[state.Input]promise{}, permits: permits}
	return g, func() (events int) {
		for _, run := range g.gather(t.Context(), idleAfter, pace.after(time.Now())) {
			events += run.events()
		}
		return events
	}
}

func TestAMinibatchHasWhatEachInputHeldOnTheBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, slow := &flowingLog{delay: time.Millisecond}, &flowingLog{delay: 30 * time.Millisecond}
		_, next := gathering(t, nil, quick, slow)
		next()
		before := slow.fetches.Load()
		for range 10 {
			require.Equal(t, 200, next())
		}
		require.Equal(t, before+10, slow.fetches.Load())
	})
}

func TestAMinibatchThatIsLateHasAllThatCameMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, next := gathering(t, nil, &flowingLog{delay: time.Millisecond})
		next()
		next()
		due := time.Now().Add(99 * time.Millisecond)
		kafka.Sleep(t.Context(), 350*time.Millisecond)
		runs := g.gather(t.Context(), idleAfter, due)
		require.Equal(t, int64(551), runs[len(runs)-1].next)
	})
}

func TestAnInputThatHangsDelaysTheOthersOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sound, hanging := &flowingLog{delay: time.Millisecond}, &flowingLog{delay: time.Millisecond}
		_, next := gathering(t, nil, sound, hanging)
		next()
		hanging.hangs.Store(true)
		require.Equal(t, 300, next())
		require.Equal(t, 100, next())
	})
}

func TestABacklogFillsMinibatchesBesideAnInputThatHasNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, next := gathering(t, make(permits, 1), &flowingLog{backlog: 1e6, delay: 60 * time.Millisecond}, &flowingLog{delay: time.Millisecond})
		for range 3 {
			require.GreaterOrEqual(t, next(), minibatchEvents)
		}
	})
}

func TestOnlyBacklogsNeedPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		one := make(permits, 1)
		holder, first := gathering(t, one, &flowingLog{backlog: 1e6})
		_, second := gathering(t, one, &flowingLog{backlog: 1e6})
		_, flowing := gathering(t, one, &flowingLog{delay: time.Millisecond})
		first()
		waiting := make(chan int, 1)
		go func() { waiting <- second() }()
		require.Positive(t, flowing())
		require.Empty(t, waiting)
		holder.returnPermit()
		require.GreaterOrEqual(t, <-waiting, minibatchEvents)
	})
}

func TestAPermitIsNotHeldUntilTheMinibatchIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := gathering(t, make(permits, 1), &flowingLog{backlog: 10_000})
		runs := g.gather(t.Context(), idleAfter, time.Now().Add(time.Minute))
		require.Equal(t, int64(10_000), runs[len(runs)-1].next)
	})
}
