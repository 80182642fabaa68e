// Package kafka adapts kafka-go to what exactly-once processing needs.
//
// kafka-go's connections carry every request. Its Transport and ConsumerGroup wait on a silent
// broker, so requests are routed here. Its record decoders return aborted records and stall on
// compacted logs, so messages and batches are encoded and decoded by franz-go's codecs.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Config says how to reach Kafka.
type Config struct {
	// Brokers are where to start. The client goes on to use every broker that they name.
	Brokers []string
	// TLS is nil for plain text.
	TLS *tls.Config
	// Mechanism is empty, plain, scram-sha-256 or scram-sha-512.
	Mechanism, User, Password string
}

const clientID = "crowdstream"

// Client is safe for concurrent use.
type Client struct {
	pool    pool
	cluster *cluster
	logger  atomic.Pointer[slog.Logger]
	// warned maps a message to the time.Time when it was last logged.
	warned sync.Map
	// seen holds the names of the topics that have been described.
	seen sync.Map
	// halfRead maps a Partition to the *largeBatch that its last fetch stopped in.
	halfRead sync.Map
}

// Connect returns a client once a broker has answered.
func Connect(ctx context.Context, config Config) (*Client, error) {
	mechanism, err := config.mechanism()
	if err != nil {
		return nil, err
	}
	c := &Client{
		pool:    pool{tls: config.TLS, mechanism: mechanism, idle: map[string][]*conn{}},
		cluster: newCluster(config.seeds()),
	}
	c.LogTo(slog.Default())
	if err := c.metadata(ctx, nil, func(*kmsg.MetadataResponse) error { return nil }); err != nil {
		c.Close()
		if errors.Is(err, errHungUp) {
			err = fmt.Errorf("%w, as a broker does when the TLS or SASL settings are not those it wants", err)
		}
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(config.Brokers, ","), err)
	}
	return c, nil
}

// LogTo sets who hears what is wrong while a request is retried.
func (c *Client) LogTo(logger *slog.Logger) { c.logger.Store(logger) }

// Close drops the client's connections.
func (c *Client) Close() { c.pool.close() }

// seeds gives Kafka's usual port to the addresses that have none.
func (config Config) seeds() (seeds []string) {
	for _, address := range config.Brokers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "9092")
		}
		seeds = append(seeds, address)
	}
	return seeds
}

func (config Config) mechanism() (sasl.Mechanism, error) {
	algorithm := scram.SHA256
	switch config.Mechanism {
	case "":
		return nil, nil
	case "plain":
		return plain.Mechanism{Username: config.User, Password: config.Password}, nil
	case "scram-sha-512":
		algorithm = scram.SHA512
	case "scram-sha-256":
	default:
		return nil, fmt.Errorf("SASL mechanism %q is not plain, scram-sha-256 or scram-sha-512", config.Mechanism)
	}
	mechanism, err := scram.Mechanism(algorithm, config.User, config.Password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("the Kafka user or password holds a character that SCRAM forbids")
	}
	return mechanism, nil
}
