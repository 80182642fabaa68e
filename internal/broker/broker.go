// Package broker is the Kafka-protocol broker that local mode embeds: franz-go's kfake, with a
// data directory.
//
// kfake survives only a clean stop. So this package journals what kfake does in several steps,
// and before each start rewrites kfake's files into those of a clean stop. That ties it to the
// pinned version's file formats.
package broker

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicSettings bound the disk that each partition of a local topic takes. Segments are small
// because a start holds one of every partition in memory at once.
var TopicSettings = map[string]string{"retention.bytes": "1073741824", "segment.bytes": "4194304"}

var brokerSettings = map[string]string{
	"log.retention.bytes": TopicSettings["retention.bytes"],
	"log.segment.bytes":   TopicSettings["segment.bytes"],
	// kfake only reports this. setAppendTime does it.
	"log.message.timestamp.type": "LogAppendTime",
	// By age, kfake would empty compacted topics too, and drop all that precedes one old timestamp.
	"log.retention.ms": "-1",
	// Never, in effect: the cleaner decides when.
	"log.cleaner.backoff.ms": "1000000000000",
}

// Broker is a running broker.
type Broker struct {
	cluster *kfake.Cluster
	lock    *flock.Flock
	journal *journal
	cleaner *cleaner
}

// Start serves the log in dir, which it locks until Close or the end of the process.
func Start(dir, address string) (*Broker, error) { return start(dir, address, time.Minute, repair) }

func start(dir, address string, cleanEvery time.Duration, repair func(dir string) error) (*Broker, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	b := &Broker{lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := b.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("cannot open %s: another crowdstream process is using it", dir)
	}
	listener, err := listen(address)
	if err != nil {
		return nil, errors.Join(err, b.lock.Close())
	}
	if err = repair(dir); err == nil {
		err = b.serve(dir, listener, cleanEvery)
	}
	if err != nil {
		_ = listener.Close()
		return nil, errors.Join(fmt.Errorf("cannot start the embedded broker in %s: %w", dir, err), b.lock.Close())
	}
	return b, nil
}

func listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--kafka-listen: %w", err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("the embedded broker has no authentication, so it listens only on loopback, not on %s", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker (see --kafka-listen): %w", err)
	}
	return listener, nil
}

// gated keeps clients waiting until the hooks are in place.
type gated struct {
	net.Listener
	open chan struct{}
}

func (g gated) Accept() (net.Conn, error) {
	<-g.open
	return g.Listener.Accept()
}

func (b *Broker) serve(dir string, listener net.Listener, cleanEvery time.Duration) (err error) {
	gate := gated{listener, make(chan struct{})}
	defer close(gate.open)
	if b.journal, err = createJournal(dir); err != nil {
		return err
	}
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(dir), kfake.SyncWrites(), kfake.BrokerConfigs(brokerSettings), kfake.WithLogger(haltOnFailedWrite{}),
		kfake.GroupMinSessionTimeout(time.Second), kfake.ListenFn(func(string, string) (net.Listener, error) { return gate, nil }),
	)
	if err != nil {
		return errors.Join(err, b.journal.file.Close())
	}
	b.cleaner = &cleaner{cluster: b.cluster, dir: dir, interval: cleanEvery, due: time.Now().Add(cleanEvery)}
	before(b, setAppendTime)
	before(b, b.journal.beforeEnd)
	before(b, b.journal.beforeBegin)
	before(b, func(fetch *kmsg.FetchRequest) error {
		// kfake leaves the aborted transactions out of a reply that reaches this limit. Each
		// partition's own limit still holds.
		fetch.MaxBytes = math.MaxInt32
		b.cleaner.runIfDue()
		return nil
	})
	return nil
}

// before runs a hook ahead of each request of its type, while kfake handles no other. An error
// drops the request and its connection.
func before[R kmsg.Request](b *Broker, hook func(R) error) {
	var kind R
	b.cluster.ControlKey(kind.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.cluster.KeepControl()
		err := hook(request.(R))
		return nil, err, err != nil
	})
}

// Address returns the host and port that clients connect to.
func (b *Broker) Address() string { return b.cluster.ListenAddrs()[0] }

// Close saves the log and stops.
func (b *Broker) Close() {
	b.cleaner.stop()
	b.cluster.Close()
	_, _ = b.journal.file.Close(), b.lock.Close()
}
