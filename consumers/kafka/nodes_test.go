package kafka

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
)

// node is the network of one kfake broker, which can fail as a process does.
type node struct {
	net.Listener
	frozen atomic.Bool
	// thawed is closed when the test ends.
	thawed <-chan struct{}
	conns  sync.Map
}

// nodes is a cluster of three brokers, in the order of their ids.
type nodes struct {
	*kfake.Cluster
	t     *testing.T
	nodes []*node
}

func newNodes(t *testing.T) *nodes {
	n := &nodes{t: t}
	n.Cluster = fakeCluster(t, kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, err
		}
		added := &node{Listener: listener, thawed: t.Context().Done()}
		t.Cleanup(added.kill)
		n.nodes = append(n.nodes, added)
		return added, nil
	}))
	return n
}

func (n *nodes) address(id int32) string { return n.nodes[id].Addr().String() }

// connect returns a client that is told of the given brokers only.
func (n *nodes) connect(ids ...int32) broker {
	var config Config
	for _, id := range ids {
		config.Brokers = append(config.Brokers, n.address(id))
	}
	return connect(n.t, config)
}

// fence gives a broker's roles to the others, as the controller does once it has missed its heartbeats.
func (n *nodes) fence(id int32) { require.NoError(n.t, n.RemoveNode(id)) }

// freeze is SIGSTOP: the kernel still accepts connections and bytes, and nothing comes back.
func (n *node) freeze() { n.frozen.Store(true) }

func (n *node) kill() {
	_ = n.Listener.Close()
	for conn := range n.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (n *node) Close() error {
	if !n.frozen.Load() {
		n.kill()
	}
	return nil
}

func (n *node) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n.conns.Store(conn, true)
	return &nodeConn{conn, n}, nil
}

type nodeConn struct {
	net.Conn
	node *node
}

func (c *nodeConn) Read(data []byte) (int, error) {
	read, err := c.Conn.Read(data)
	if c.node.frozen.Load() {
		<-c.node.thawed
		return 0, io.EOF
	}
	return read, err
}

func (c *nodeConn) Write(data []byte) (int, error) {
	if c.node.frozen.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
