package consumers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/state"
)

// shard is one shard of one pipeline, as this instance sees it. One goroutine either owns or
// mirrors it, so the processor's calls for it never overlap.
type shard struct {
	config   *Config
	pipeline Pipeline
	number   int
	log      Log
	state    state.Shard
	logger   *slog.Logger
	// peers are all of the pipeline's shards.
	peers []*shard

	// inMemory is the commit that the processor holds exactly, if any.
	inMemory commitID
	archive  *archive
	// loaded is set while the processor owns or mirrors the shard in the present format.
	loaded atomic.Bool
	// mirrored is the head that the processor mirrors, or nil.
	mirrored *state.Head

	// busy is set while an owner has idle work or unpublished outboxes.
	busy atomic.Bool

	mu       sync.Mutex
	assigned bool
	// interrupt ends the present role, after the assignment has changed.
	interrupt context.CancelFunc
	progress  state.Checkpoint
	// trouble is why the shard is not ready, or nil.
	trouble error
}

var (
	errStarting   = errors.New("starting")
	errRebuilding = errors.New("rebuilding its state from Kafka")
	errNotHeld    = errors.New("waiting for the consumer group")
)

func newShards(config *Config, pipeline Pipeline, log Log, store state.Store) []*shard {
	shards := make([]*shard, config.Shards)
	for number := range shards {
		shards[number] = newShard(config, pipeline, number, log, store)
		shards[number].peers = shards
	}
	return shards
}

func newShard(config *Config, pipeline Pipeline, number int, log Log, store state.Store) *shard {
	stored := store.Shard(pipeline.input, number)
	return &shard{
		config: config, pipeline: pipeline, number: number, log: log,
		state: stored, archive: newArchive(config.Deployment, stored, ""),
		logger: config.Logger.With("pipeline", pipeline.input, "shard", number), trouble: errStarting, interrupt: func() {},
	}
}

type shardView struct {
	assigned bool
	progress state.Checkpoint
	trouble  error
}

func (s *shard) view() shardView {
	s.mu.Lock()
	defer s.mu.Unlock()
	return shardView{assigned: s.assigned, progress: s.progress, trouble: s.trouble}
}

func (s *shard) assign(assigned bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.assigned != assigned {
		s.assigned, s.trouble = assigned, errStarting
		s.interrupt()
	}
}

func (s *shard) report(progress state.Checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = progress
}

func (s *shard) setTrouble(trouble error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = trouble
}

// run keeps the shard in its role until ctx ends, or until a fault that waiting cannot mend.
func (s *shard) run(ctx context.Context, holds func(context.Context, int) bool) error {
	const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ctx.Err() == nil; {
		role, end := context.WithCancel(ctx)
		s.mu.Lock()
		assigned := s.assigned
		s.interrupt = end
		s.mu.Unlock()

		began := time.Now()
		var err error
		if assigned {
			err = s.own(role, holds)
		} else {
			err = s.mirror(role)
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		if role.Err() == nil && err != nil {
			if err := s.tolerate(err); err != nil {
				end()
				return err
			}
			kafka.Sleep(role, pause)
			pause = min(2*pause, longestPause)
		}
		end()
	}
	return nil
}

func mayPass(err error) bool {
	return errors.Is(err, state.ErrFenced) || errors.Is(err, state.ErrUnavailable) || errors.Is(err, kafka.ErrUnavailable)
}

// tolerate returns nil if trying again can help.
func (s *shard) tolerate(err error) error {
	s.setTrouble(err)
	switch {
	case errors.Is(err, errCaughtUp), errors.Is(err, errNotHeld), errors.Is(err, errMigrating):
	case errors.Is(err, errInputsChanged):
		s.logger.Info("an input topic has changed; reading its partitions afresh")
	case mayPass(err):
		s.logger.Warn("the shard has paused, and will resume from its last commit", "error", err)
	default:
		return fmt.Errorf("%s shard %d: %w", s.pipeline.input, s.number, err)
	}
	return nil
}

// own claims only while the group confirms the assignment. A stale owner that claims anyway
// does no harm: it fences the rightful one, who comes back here and claims again.
func (s *shard) own(ctx context.Context, holds func(context.Context, int) bool) error {
	if !holds(ctx, s.number) {
		return errNotHeld
	}
	o, err := s.takeOver(ctx)
	if err != nil {
		return err
	}
	if o.target != nil {
		s.setTrouble(errRebuilding)
	} else {
		s.setTrouble(nil)
	}
	return o.serve(ctx)
}
