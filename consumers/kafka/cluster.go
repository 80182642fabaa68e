package kafka

import (
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// cluster is what the client knows of the brokers. Nothing in it expires: a route is looked up
// again when it fails or falls silent.
type cluster struct {
	seeds []string

	mu sync.Mutex
	// named maps the id of every broker that metadata has named to its address. One that is
	// down stays, since it may be the first to come back.
	named map[int32]string
	// order has the named brokers and the seeds, those most likely to answer first.
	order  []string
	routes map[route]string
}

func newCluster(seeds []string) *cluster {
	return &cluster{seeds: seeds, named: map[int32]string{}, order: slices.Clone(seeds), routes: map[route]string{}}
}

func addressOf(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// learn takes in the brokers, the controller and the leaders that a reply names.
func (c *cluster) learn(metadata *kmsg.MetadataResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	alive := map[int32]string{}
	controllerAlive := false
	for _, broker := range metadata.Brokers {
		address := addressOf(broker.Host, broker.Port)
		alive[broker.NodeID] = address
		controllerAlive = controllerAlive || address == c.routes[controller]
		c.name(broker.NodeID, address)
	}
	// Under KRaft every broker passes requests on to the controller, and metadata names one at random.
	if !controllerAlive {
		c.routes[controller] = alive[metadata.ControllerID]
	}
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			c.routes[leaderOf(*topic.Topic, partition.Partition)] = alive[partition.Leader]
		}
	}
}

func (c *cluster) name(id int32, address string) {
	if old := c.named[id]; old != address && !slices.Contains(c.seeds, old) {
		c.remove(old)
	}
	c.named[id] = address
	if !slices.Contains(c.order, address) {
		c.order = append(c.order, address)
	}
}

func (c *cluster) remove(address string) (found bool) {
	at := slices.Index(c.order, address)
	if at >= 0 {
		c.order = slices.Delete(c.order, at, at+1)
	}
	return at >= 0
}

func (c *cluster) addresses() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.order)
}

// demote makes a broker the last to be asked.
func (c *cluster) demote(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remove(address) {
		c.order = append(c.order, address)
	}
}

// promote makes a broker the first to be asked.
func (c *cluster) promote(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remove(address) {
		c.order = slices.Insert(c.order, 0, address)
	}
}

// address returns "" for a route that must be looked up.
func (c *cluster) address(to route) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.routes[to]
}

func (c *cluster) setAddress(to route, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.routes[to] = address
}
