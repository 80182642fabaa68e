package kafka

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// failoverTime is how long to retry while some broker answers. It outlasts the election that
	// follows a broker's death, so that no caller sees one.
	failoverTime = 30 * time.Second
	// outageTime is how long to retry while none does.
	outageTime = 8 * time.Second
	// troubleAfter is how long a request may fail or hang before the log says so.
	troubleAfter = 3 * time.Second
)

// call repeats a request until read accepts its reply. The request must be safe to repeat.
func call[R kmsg.Response](ctx context.Context, c *Client, what string, to route, request kmsg.Request, read func(R) error) error {
	return c.retry(ctx, what, func() error { return ask(ctx, c, to, request, read) })
}

// retry repeats an attempt through cut connections and elections. One that fails with
// ErrUnavailable has given up already. A doubtful refusal gets a whole failoverTime of its own.
func (c *Client) retry(ctx context.Context, what string, attempt func() error) error {
	began := time.Now()
	var doubtedSince time.Time
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := attempt()
		if err == nil {
			return nil
		}
		deadline := began.Add(failoverTime)
		switch {
		case errors.Is(err, ErrUnavailable):
			return err
		case doubtful(err):
			doubtedSince = cmp.Or(doubtedSince, time.Now())
			if time.Since(doubtedSince) > failoverTime {
				return failed(what, lasting{err})
			}
			err = passing{err}
			deadline = time.Now().Add(failoverTime)
		case errors.Is(err, errNoBroker):
			deadline = began.Add(outageTime)
		}
		if !mayPass(err) || time.Now().After(deadline) || !Sleep(ctx, pause) {
			return failed(what, err)
		}
		if pause > 100*time.Millisecond && time.Since(began) > troubleAfter {
			c.warn("a Kafka request keeps failing, and will be tried again", "request", what, "error", err)
		}
	}
}

// warn logs each message once in a while, since one broker's failure is every shard's.
func (c *Client) warn(message string, args ...any) {
	const interval = 5 * time.Second
	now := time.Now()
	last, found := c.warned.LoadOrStore(message, now)
	if !found || now.Sub(last.(time.Time)) >= interval && c.warned.CompareAndSwap(message, last, now) {
		c.logger.Load().Warn(message, args...)
	}
}

// Sleep waits, and reports false if the context ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return ctx.Err() == nil
	}
}
