// Package broker is the Kafka-protocol broker that local mode embeds: franz-go's kfake, with a
// data directory.
//
// kfake survives only a clean stop. So this package journals what kfake does in several steps,
// and before each start rewrites kfake's files into those of a clean stop. That ties it to the
// pinned version's file formats.
//
// Nor can kfake free all that is dead while it runs. So the cleaner stops it, rewrites the files
// and starts it again, behind a relay that keeps the clients connected.
package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/internal/disk"
)

// TopicSettings say of a local topic that no unread record expires.
var TopicSettings = map[string]string{"retention.ms": "-1"}

// segmentBytes is small because a start holds one segment of every partition in memory at once.
const segmentBytes = 4 << 20

var brokerSettings = map[string]string{
	"log.segment.bytes": fmt.Sprint(segmentBytes),
	// kfake's own cleaner never runs.
	"log.cleaner.backoff.ms": "1000000000000",
	"log.retention.bytes":    "-1",
	"log.retention.ms":       "-1",
}

// Broker is a running broker.
type Broker struct {
	dir      string
	lock     *flock.Flock
	listener net.Listener
	journal  *journal
	writes   *writes
	cleaner  cleaner
	stop     context.CancelFunc
	running  sync.WaitGroup

	// mutex is held for reading by requests, and for writing while the server is replaced.
	mutex  sync.RWMutex
	server *server
}

// Start serves the log in dir, which it locks until Close or the end of the process. It first
// cleans what is overdue. With the zero Cleaning, it never cleans.
func Start(dir, address string, cleaning Cleaning) (*Broker, error) {
	return start(dir, address, cleaning, repair)
}

func start(dir, address string, cleaning Cleaning, repair func(dir string) error) (*Broker, error) {
	if err := disk.MakeFolder(dir); err != nil {
		return nil, err
	}
	b := &Broker{dir: dir, lock: flock.New(filepath.Join(dir, "lock")), writes: newWrites(dir), cleaner: cleaner{Cleaning: cleaning, dir: dir}}
	if locked, err := b.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("cannot open %s: another crowdstream process is using it", dir)
	}
	var err error
	if b.listener, err = listen(address); err != nil {
		return nil, errors.Join(err, b.lock.Close())
	}
	if err = repair(dir); err == nil {
		err = b.run()
	}
	if err != nil {
		_ = b.listener.Close()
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

func (b *Broker) run() (err error) {
	if b.journal, err = createJournal(b.dir); err != nil {
		return err
	}
	if err := b.cleanAndServe(time.Now()); err != nil {
		return errors.Join(err, b.journal.file.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.running.Go(func() { b.accept(ctx) })
	if b.cleaner.Every > 0 {
		b.running.Go(func() { b.cleanRegularly(ctx) })
	}
	return nil
}

// cleanAndServe needs the files as a clean stop or the repair leaves them.
func (b *Broker) cleanAndServe(now time.Time) error {
	if b.cleaner.Every > 0 {
		if err := b.cleaner.clean(now); err != nil {
			return err
		}
	}
	s := &server{pipes: make(chan net.Conn), closed: make(chan struct{}), address: b.listener.Addr()}
	var err error
	s.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(b.dir), kfake.SyncWrites(), kfake.BrokerConfigs(brokerSettings), kfake.WithLogger(haltOnFailedWrite{}),
		kfake.GroupMinSessionTimeout(time.Second), kfake.ListenFn(func(string, string) (net.Listener, error) { return s, nil }),
	)
	if err != nil {
		return err
	}
	before(s.cluster, s.setAppendTime)
	before(s.cluster, b.journal.beforeEnd)
	before(s.cluster, b.journal.beforeBegin)
	b.server = s
	return b.writes.resume(s, b.cleaner.kept)
}

// before runs a hook ahead of each request of its type, while kfake handles no other. An error
// drops the request and its connection.
func before[R kmsg.Request](cluster *kfake.Cluster, hook func(R) error) {
	var kind R
	cluster.ControlKey(kind.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		err := hook(request.(R))
		return nil, err, err != nil
	})
}

func (b *Broker) cleanRegularly(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.writes.doubled:
		case <-time.After(b.cleaner.Every): // from the end of the last, so that requests get their turn
		}
		b.cleanIfDue(time.Now())
	}
}

// cleanIfDue makes requests wait meanwhile. Groups and open transactions carry on afterwards.
func (b *Broker) cleanIfDue(now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.server == nil || !b.writes.any() && now.UnixMilli() < b.cleaner.due {
		return
	}
	b.server.cluster.Close()
	if err := b.cleanAndServe(now); err != nil {
		halt(err)
	}
}

// Address returns the host and port that clients connect to.
func (b *Broker) Address() string { return b.listener.Addr().String() }

// Close saves the log and stops.
func (b *Broker) Close() {
	b.stop()
	_ = b.listener.Close()
	b.mutex.Lock()
	if b.server != nil {
		b.server.cluster.Close()
		b.server = nil
	}
	b.mutex.Unlock()
	b.running.Wait()
	_, _ = b.journal.file.Close(), b.lock.Close()
}
