package kafka

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	requestTimeout = 15 * time.Second
	// brokerMillis is how long a broker may wait for others. It then answers before we give up.
	brokerMillis = 10_000
	// idleTimeout is shorter than brokers and load balancers keep an idle connection.
	idleTimeout = 30 * time.Second
)

// pool gives each request a connection of its own, so that none queues behind a waiting fetch.
type pool struct {
	tls       *tls.Config
	mechanism sasl.Mechanism

	mu sync.Mutex
	// idle lists each address's connections, the least recently used first. It is nil once closed.
	idle map[string][]*conn
	// swept is when every address was last rid of its expired connections.
	swept time.Time
}

// send makes one attempt at a request, with the broker at an address.
func (p *pool) send(ctx context.Context, address string, request kmsg.Request) (reply kmsg.Response, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout+heldFor(request), errSilent)
	defer cancel()
	c := p.take(address)
	if c == nil {
		if c, err = dial(ctx, address, p.tls, p.mechanism); err != nil {
			return nil, err
		}
	}
	if reply, err = c.exchange(ctx, request); err != nil {
		c.close()
		if ctx.Err() == nil {
			p.drop(address) // after a broker's restart they are all dead
		}
		return nil, unanswered{err}
	}
	if throttle := throttleOf(reply); throttle > 0 {
		time.AfterFunc(throttle, func() { p.giveBack(address, c) })
	} else {
		p.giveBack(address, c)
	}
	return reply, nil
}

// throttleOf is how long after a reply the broker reads nothing from its connection.
func throttleOf(reply kmsg.Response) time.Duration {
	if throttled, can := reply.(kmsg.ThrottleResponse); can {
		if millis, afterReply := throttled.Throttle(); afterReply {
			return time.Duration(millis) * time.Millisecond
		}
	}
	return 0
}

// heldFor is how long a healthy broker may keep a request waiting.
func heldFor(request kmsg.Request) time.Duration {
	switch request := request.(type) {
	case *kmsg.FetchRequest:
		return time.Duration(request.MaxWaitMillis) * time.Millisecond
	case *kmsg.JoinGroupRequest:
		return time.Duration(request.RebalanceTimeoutMillis) * time.Millisecond
	}
	return 0
}

func (p *pool) take(address string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Sub(p.swept) > idleTimeout {
		p.sweep(now)
	}
	for idle := p.idle[address]; len(idle) > 0; {
		c := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		p.idle[address] = idle
		if !c.expired(now) {
			return c
		}
		c.close()
	}
	return nil
}

// sweep reaches the connections that no request would, such as those to a broker that has left.
func (p *pool) sweep(now time.Time) {
	p.swept = now
	for address, idle := range p.idle {
		for len(idle) > 0 && idle[0].expired(now) {
			idle[0].close()
			idle = idle[1:]
		}
		p.idle[address] = idle
		if len(idle) == 0 {
			delete(p.idle, address)
		}
	}
}

func (p *pool) giveBack(address string, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		c.close()
		return
	}
	c.lastUsed = time.Now()
	p.idle[address] = append(p.idle[address], c)
}

func (p *pool) drop(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle[address] {
		c.close()
	}
	delete(p.idle, address)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		for _, c := range idle {
			c.close()
		}
	}
	p.idle = nil
}
