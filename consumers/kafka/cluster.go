package kafka

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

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
	terms  map[route]term
}

// term is the latest leader epoch that metadata has given a partition.
type term struct {
	topicID [16]byte
	epoch   int32
	// disputed is since when metadata has given only earlier ones.
	disputed time.Time
}

func newCluster(seeds []string) *cluster {
	return &cluster{seeds: seeds, named: map[int32]string{}, order: slices.Clone(seeds), routes: map[route]string{}, terms: map[route]term{}}
}

func addressOf(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// learn takes in the brokers, the controller and the leaders that a reply names, unless it is out of date.
func (c *cluster) learn(metadata *kmsg.MetadataResponse) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.advanceTerms(metadata) {
		return errStale
	}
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
			c.routes[leaderOf(text(topic.Topic), partition.Partition)] = alive[partition.Leader]
		}
	}
	return nil
}

// advanceTerms reports false for a reply from before an election. A broker that wakes from a pause
// still takes itself for the leader, and would pass its old log off as the whole. Earlier epochs
// are believed if no broker contradicts them for long, since a cluster can be restored from a backup.
func (c *cluster) advanceTerms(metadata *kmsg.MetadataResponse) bool {
	current := true
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			key := leaderOf(text(topic.Topic), partition.Partition)
			known := c.terms[key]
			if known.topicID == topic.TopicID && partition.LeaderEpoch >= 0 && partition.LeaderEpoch < known.epoch {
				known.disputed = cmp.Or(known.disputed, time.Now())
				if time.Since(known.disputed) < outageTime {
					c.terms[key] = known
					current = false
					continue
				}
			}
			c.terms[key] = term{topicID: topic.TopicID, epoch: partition.LeaderEpoch}
		}
	}
	return current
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

// distrust has a route looked up again, with the help of another broker than the one that had it.
func (c *cluster) distrust(to route, address string) {
	c.setAddress(to, "")
	c.demote(address)
}
