package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// route says which broker a request is for, by its role.
type route struct {
	role      role
	name      string
	partition int32
}

type role int8

// A coordinator's role has the number that FindCoordinator gives it.
const (
	roleGroupCoordinator role = iota
	roleTransactionCoordinator
	roleLeader
	roleController
	roleAny
)

var (
	controller = route{role: roleController}
	// anyone is for requests that do no harm if several brokers get them.
	anyone = route{role: roleAny}
)

func leaderOf(topic string, partition int32) route { return route{roleLeader, topic, partition} }

func groupCoordinator(id string) route { return route{role: roleGroupCoordinator, name: id} }

func transactionCoordinator(id string) route {
	return route{role: roleTransactionCoordinator, name: id}
}

// slowAfter is how long a broker may keep a request before others are asked too.
const slowAfter = time.Second

// ask makes one attempt at a request. If that fails, or read does, the next attempt looks up
// the route again, and with another broker's help.
func ask[R kmsg.Response](ctx context.Context, c *Client, to route, request kmsg.Request, read func(R) error) error {
	address, reply, err := c.send(ctx, to, request)
	if err == nil {
		c.awaitThrottle(ctx, address, reply)
		err = read(reply.(R))
	}
	if err == nil || address == "" {
		return err
	}
	// This refusal is routine between two transactions, and comes from the right broker.
	if ctx.Err() == nil && !errors.Is(err, kerr.ConcurrentTransactions) {
		c.cluster.distrust(to, address)
	}
	return brokerError{address, err}
}

// awaitThrottle holds a caller to its quota, which it would evade on another connection. The wait
// is bounded, so that one throttle cannot outlast a transaction.
func (c *Client) awaitThrottle(ctx context.Context, address string, reply kmsg.Response) {
	throttle := throttleOf(reply)
	if throttle >= troubleAfter {
		c.warn("Kafka throttles requests, because they exceed a quota", "broker", address, "for", throttle)
	}
	if throttle > 0 {
		Sleep(ctx, min(throttle, requestTimeout))
	}
}

// send returns no address if it found no broker to send to.
func (c *Client) send(ctx context.Context, to route, request kmsg.Request) (address string, reply kmsg.Response, err error) {
	if to == anyone {
		return c.sendToAny(ctx, request)
	}
	if address = c.cluster.address(to); address == "" {
		if address, err = c.lookUp(ctx, to); err != nil {
			return "", nil, err
		}
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	due := heldFor(request)
	watchdog := time.AfterFunc(min(due, longestUnwatched)+slowAfter, func() {
		if c.awaitReplacement(ctx, to, address, time.Now().Add(max(due-longestUnwatched, 0))) {
			abandon(errReplaced)
		}
	})
	defer watchdog.Stop()
	reply, err = c.pool.send(ctx, address, request)
	return address, reply, err
}

// longestUnwatched lets an idle fetch cost no lookups, and still watches a long rebalance.
const longestUnwatched = 5 * time.Second

// awaitReplacement asks the cluster about a route whose broker keeps a request waiting. It
// reports true once that broker has lost the role, or false when the request ends.
func (c *Client) awaitReplacement(ctx context.Context, to route, address string, due time.Time) bool {
	for {
		c.cluster.demote(address)
		if time.Since(due)+slowAfter >= troubleAfter {
			c.warn("Kafka broker " + address + " keeps a request waiting")
		}
		current, err := c.lookUp(ctx, to)
		if err == nil && current != address || isAny(err, kerr.LeaderNotAvailable, kerr.CoordinatorNotAvailable) {
			return true
		}
		if !Sleep(ctx, slowAfter) {
			return false
		}
	}
}

// lookUp asks the cluster which broker has a role now.
func (c *Client) lookUp(ctx context.Context, to route) (address string, err error) {
	switch to.role {
	case roleLeader:
		_, err = c.describe(ctx, to.name)
	case roleController:
		err = c.metadata(ctx, nil, func(*kmsg.MetadataResponse) error { return nil })
	default:
		request := &kmsg.FindCoordinatorRequest{CoordinatorKey: to.name, CoordinatorType: int8(to.role)}
		err = ask(ctx, c, anyone, request, func(reply *kmsg.FindCoordinatorResponse) error {
			if address = addressOf(reply.Host, reply.Port); reply.ErrorCode == 0 {
				c.cluster.setAddress(to, address)
			}
			return explained(reply.ErrorCode, reply.ErrorMessage)
		})
		return address, err
	}
	if address = c.cluster.address(to); err != nil || address != "" {
		return address, err
	}
	if to == controller {
		return "", passing{errors.New("the cluster has no controller")}
	}
	return "", fmt.Errorf("%s partition %d: %w", to.name, to.partition, kerr.LeaderNotAvailable)
}
