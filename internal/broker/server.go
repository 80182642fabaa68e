package broker

import (
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// server is one run of kfake, and the listener through which only this process reaches it.
type server struct {
	cluster *kfake.Cluster
	address net.Addr
	pipes   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// topicOf returns nil if there is no such topic. Newer requests give only its id.
func (s *server) topicOf(topic *kmsg.ProduceRequestTopic) *kfake.TopicInfo {
	if topic.Topic == "" {
		return s.cluster.TopicIDInfo(topic.TopicID)
	}
	return s.cluster.TopicInfo(topic.Topic)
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
