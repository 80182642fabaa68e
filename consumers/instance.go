package consumers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Config is an instance's settings.
type Config struct {
	// Deployment must have been prepared.
	Deployment
	// CommitInterval is the longest that a fetched event waits for its minibatch to fill,
	// unless a backlog is filling it.
	CommitInterval time.Duration
	// SessionTimeout is how long a silent instance keeps its shards.
	SessionTimeout time.Duration
	// Compress selects Snappy for outputs.
	Compress bool
	// AcceptLoss goes on past lost input or state, with a warning, in place of refusing.
	AcceptLoss bool
	Logger     *slog.Logger
	// Committed is told how long each minibatch took to decode, step and store.
	Committed func(pipeline schemas.Topic, took time.Duration)

	erasures *erasureLog
	// resharding is set for the owners that a reshard itself starts.
	resharding bool
}

// Instance owns the shards that the consumer group gives it, and mirrors the others.
type Instance struct {
	config Config
	client *kafka.Client
	group  *kafka.Group
	shards []*shard
	// joined is closed by the first assignment.
	joined chan struct{}
}

// NewInstance returns an instance that has not started.
func NewInstance(config Config, client *kafka.Client, store state.Store, pipelines ...Pipeline) *Instance {
	if config.Committed == nil {
		config.Committed = func(schemas.Topic, time.Duration) {}
	}
	var topics []string
	for _, input := range inputTopics {
		topics = append(topics, forwardsOf(input).In(config.Name), input.In(config.Name))
	}
	config.erasures = &erasureLog{}
	instance := &Instance{config: config, client: client, joined: make(chan struct{}), group: client.Group(kafka.GroupConfig{
		ID: config.Name, Topics: topics, SessionTimeout: config.SessionTimeout,
	})}
	for _, pipeline := range pipelines {
		instance.shards = append(instance.shards, newShards(&instance.config, pipeline, client, store)...)
	}
	return instance
}

// Run processes events until ctx ends, then publishes what is committed and leaves the group.
// It waits out failures that can pass, and returns any other.
func (in *Instance) Run(ctx context.Context) error {
	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return in.group.Run(membership, in.assign) })
	group.Go(func() error {
		defer leave()
		return in.runShards(ctx)
	})
	return group.Wait()
}

func (in *Instance) runShards(ctx context.Context) error {
	// No shard may step before the processors hold every other shard's part. One of an earlier
	// format is loaded later, once its owner has migrated it.
	var loading errgroup.Group
	for _, s := range in.shards {
		loading.Go(func() error {
			if err := s.follow(ctx); !errors.Is(err, errMigrating) {
				return err
			}
			return nil
		})
	}
	if err := loading.Wait(); err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case <-in.joined:
	case <-ctx.Done():
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range in.shards {
		group.Go(func() error { return s.run(ctx, in.group.Holds) })
	}
	shown := map[*shard]uint64{}
	for kafka.Sleep(ctx, checkInterval) {
		in.showOffsets(shown)
	}
	defer in.showOffsets(shown)
	return group.Wait()
}

func (in *Instance) assign(numbers []int) {
	in.config.Logger.Info("the consumer group assigned shards", "shards", numbers)
	for _, s := range in.shards {
		s.assign(slices.Contains(numbers, s.number))
	}
	if !in.hasJoined() {
		close(in.joined)
	}
}

func (in *Instance) hasJoined() bool {
	select {
	case <-in.joined:
		return true
	default:
		return false
	}
}

// Ready returns nil once the instance is in the group and has every shard restored or mirrored.
func (in *Instance) Ready() error {
	if !in.hasJoined() {
		return errNotHeld
	}
	for _, s := range in.shards {
		if view := s.view(); view.trouble != nil {
			return fmt.Errorf("%s shard %d: %w", s.pipeline.input, s.number, view.trouble)
		}
	}
	return nil
}

// showOffsets commits the published offsets of owned shards that have moved since shown.
func (in *Instance) showOffsets(shown map[*shard]uint64) {
	offsets := kafka.Offsets{}
	for _, s := range in.shards {
		view := s.view()
		if !view.assigned || view.progress.Number == shown[s] {
			continue
		}
		shown[s] = view.progress.Number
		for _, position := range view.progress.Positions {
			topic := position.Topic.In(in.config.Name)
			if offsets[topic] == nil {
				offsets[topic] = map[int]int64{}
			}
			offsets[topic][int(position.Partition)] = position.Next
		}
	}
	if err := in.group.CommitOffsets(offsets); err != nil {
		clear(shown)
	}
}
