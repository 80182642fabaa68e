// Package backend turns flags into connections: Kafka and Redis, or local mode's broker and file.
package backend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/broker"
	"github.com/crowdstream/crowdstream/internal/disk"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/local"
	"github.com/crowdstream/crowdstream/state/redis"
)

// Backend is a deployment's log and state.
type Backend struct {
	Name     string
	Compress bool
	Kafka    *kafka.Client
	Brokers  []string
	Store    state.Store
	// TopicSettings are for the topics that crowdstream creates.
	TopicSettings map[string]string

	embedded *broker.Broker
	// stopScrubbing returns once the store is no longer being rewritten.
	stopScrubbing func()
}

// Connect reaches the brokers or, with none given, the local mode that is already running.
func (f *KafkaFlags) Connect(ctx context.Context) (*kafka.Client, error) {
	if len(f.Brokers) > 0 {
		return f.connect(ctx, f.Brokers)
	}
	client, err := f.connect(ctx, []string{f.KafkaListen})
	if err != nil {
		return nil, fmt.Errorf("%w: start crowdstream serve, or give --brokers", err)
	}
	return client, nil
}

func (f *KafkaFlags) connect(ctx context.Context, brokers []string) (*kafka.Client, error) {
	config, err := f.config(brokers)
	if err != nil {
		return nil, err
	}
	return kafka.Connect(ctx, config)
}

// Local reports whether the flags ask for local mode.
func (f *Flags) Local() bool { return len(f.Brokers) == 0 && f.Redis == "" }

func (f *Flags) statePath() string { return filepath.Join(f.DataDir, "state.db") }

// RequireState fails for a local folder that has never been served, so that a command that only
// reads or clears state does not create one.
func (f *Flags) RequireState() error {
	if _, err := os.Stat(f.statePath()); f.Local() && err != nil {
		return fmt.Errorf("there is no local state in %s: give --data-dir, or --brokers and --redis", f.DataDir)
	}
	return nil
}

// OpenStore opens Redis or, without it, local mode's file.
func (f *Flags) OpenStore(ctx context.Context) (state.Store, error) {
	if err := f.checkName(); err != nil {
		return nil, err
	}
	if f.Redis != "" {
		config, err := f.redisConfig()
		if err != nil {
			return nil, err
		}
		return redis.Open(ctx, config, f.Name)
	}
	if !f.Local() {
		return nil, errors.New("--brokers needs --redis; leave out both for local mode")
	}
	if err := disk.MakeFolder(f.DataDir); err != nil {
		return nil, err
	}
	return local.Open(f.statePath(), f.Name)
}

// Open connects to Kafka and Redis, or starts local mode.
func (f *Flags) Open(ctx context.Context) (*Backend, error) { return f.open(ctx, true) }

func (f *Flags) open(ctx context.Context, clean bool) (*Backend, error) {
	if f.Retention != 0 && f.Retention < time.Second {
		return nil, errors.New("--retention must be at least 1s, or 0 to keep everything")
	}
	if f.Redis != "" && len(f.Brokers) == 0 {
		return nil, errors.New("--redis needs --brokers; leave out both for local mode")
	}
	store, err := f.OpenStore(ctx)
	if err != nil {
		return nil, err
	}
	b := &Backend{Name: f.Name, Compress: f.Compress(), Store: store, Brokers: f.Brokers, TopicSettings: f.TopicSettings()}
	if file, isLocal := store.(*local.Store); isLocal {
		var cleaning broker.Cleaning
		if clean {
			cleaning = b.expire(retention{f.Retention, file})
		}
		if b.embedded, err = broker.Start(filepath.Join(f.DataDir, "kafka"), f.KafkaListen, cleaning); err != nil {
			return nil, errors.Join(err, b.Close())
		}
		b.Brokers = []string{b.embedded.Address()}
	}
	if b.Kafka, err = f.connect(ctx, b.Brokers); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// expire starts scrubbing the store, and returns how to clean the log.
func (b *Backend) expire(r retention) broker.Cleaning {
	r.scrub()
	ctx, stop := context.WithCancel(context.Background())
	var scrubbing sync.WaitGroup
	scrubbing.Go(func() { r.scrubRegularly(ctx) })
	b.stopScrubbing = func() {
		stop()
		scrubbing.Wait()
	}
	return broker.Cleaning{Every: r.interval(), Rules: r.rules}
}

// OpenPrivately is Open for a short command. Local mode's broker takes any free port, and
// nothing expires, so that a reset still finds the input that is there.
func (f *Flags) OpenPrivately(ctx context.Context) (*Backend, error) {
	private := *f
	private.KafkaListen = "127.0.0.1:0"
	return private.open(ctx, false)
}

// OpenExisting is OpenPrivately for a command that must not create a local folder.
func (f *Flags) OpenExisting(ctx context.Context) (*Backend, error) {
	if err := f.RequireState(); err != nil {
		return nil, err
	}
	return f.OpenPrivately(ctx)
}

// TopicSettings returns the settings of the topics that crowdstream creates.
func (f *KafkaFlags) TopicSettings() map[string]string {
	if len(f.Brokers) == 0 {
		return broker.TopicSettings
	}
	return nil
}

// Close drops the connections and stops local mode.
func (b *Backend) Close() error {
	if b.Kafka != nil {
		b.Kafka.Close()
	}
	if b.embedded != nil {
		b.embedded.Close()
	}
	if b.stopScrubbing != nil {
		b.stopScrubbing()
	}
	return b.Store.Close()
}
