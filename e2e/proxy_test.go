//go:build chaos

package e2e

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// proxy relays loopback connections to a server, and can cut them.
type proxy struct {
	address string

	mu     sync.Mutex
	server string
	// era ends with the next cut, and takes the connections made in it along.
	era context.Context
	end context.CancelFunc
}

func newProxy(t *testing.T, listen, server string) *proxy {
	listener, err := net.Listen("tcp", listen)
	must(t, err)
	p := &proxy{address: listener.Addr().String(), server: server}
	p.era, p.end = context.WithCancel(context.Background())
	t.Cleanup(func() {
		listener.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

func (p *proxy) relay(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	address := p.server
	ctx, hangUp := context.WithCancel(p.era)
	p.mu.Unlock()
	defer hangUp()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		hangUp()
	}
	go pipe(client, server)
	go pipe(server, client)
	<-ctx.Done()
}

// redirect sends new connections elsewhere and leaves the open ones, as a change in DNS does.
func (p *proxy) redirect(server string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = server
}

// cut closes every connection, whatever request or reply is on its way.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.era, p.end = context.WithCancel(context.Background())
}
