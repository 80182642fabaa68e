package kafka

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type answer struct {
	address string
	reply   kmsg.Response
	err     error
}

// sendToAny returns the first reply from any broker. It asks one more whenever one fails or is
// slow, so a silent broker costs a second, and only the first time.
func (c *Client) sendToAny(ctx context.Context, request kmsg.Request) (string, kmsg.Response, error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addresses := c.cluster.addresses()
	answers := make(chan answer, len(addresses))
	var failures []answer
	for asked := 0; len(failures) < len(addresses); {
		if asked < len(addresses) {
			address := addresses[asked]
			asked++
			asking.Go(func() {
				reply, err := c.pool.send(ctx, address, shallowCopy(request))
				answers <- answer{address, reply, err}
			})
		}
		select {
		case got := <-answers:
			if got.err != nil {
				failures = append(failures, got)
				continue
			}
			for _, address := range addresses[:asked] {
				if address != got.address {
					c.cluster.demote(address)
				}
			}
			return got.address, got.reply, nil
		case <-time.After(slowAfter):
		}
	}
	if ctx.Err() != nil {
		return "", nil, passing{ctx.Err()}
	}
	return "", nil, allFailed(failures)
}

// shallowCopy lets each broker's request have a version of its own.
func shallowCopy(request kmsg.Request) kmsg.Request {
	copied := reflect.New(reflect.TypeOf(request).Elem())
	copied.Elem().Set(reflect.ValueOf(request).Elem())
	return copied.Interface().(kmsg.Request)
}

// allFailed is permanent if any broker gave a permanent reason.
func allFailed(failures []answer) error {
	var causes []any
	for _, failure := range failures {
		cause := brokerError{failure.address, failure.err}
		if !mayPass(cause) {
			return cause
		}
		causes = append(causes, cause)
	}
	return fmt.Errorf("%w"+strings.Repeat("; %w", len(causes)), append([]any{errNoBroker}, causes...)...)
}
