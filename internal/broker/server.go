package broker

import (
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// server is one run of kfake, and the listener through which only this process reaches it.
type server struct {
	cluster *kfake.Cluster
	address net.Addr
	pipes   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (s *server) dial() net.Conn {
	near, far := net.Pipe()
	s.pipes <- far
	return near
}

func (s *server) Accept() (net.Conn, error) {
	select {
	case pipe := <-s.pipes:
		return pipe, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *server) Addr() net.Addr { return s.address }

func (s *server) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}
