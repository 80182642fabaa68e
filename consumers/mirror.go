package consumers

import (
	"context"
	"errors"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

func (s *shard) mirror(ctx context.Context) error {
	const shortestPause = 20 * time.Millisecond
	for {
		if err := s.follow(ctx); err != nil {
			return err
		}
		if !kafka.Sleep(ctx, max(s.config.CommitInterval, shortestPause)) {
			return nil
		}
	}
}

// follow brings the processor's copy of the shard's shared entries up to date.
func (s *shard) follow(ctx context.Context) error {
	var head state.Head
	var entries []schemas.Entry
	var err error
	if s.mirrored == nil {
		head, err = s.state.Head(ctx) // Follow would make the owner keep a feed, which may not be needed
	} else {
		head, entries, err = s.state.Follow(ctx, *s.mirrored)
	}
	if err != nil && !errors.Is(err, state.ErrGap) {
		return err
	}
	reload := err != nil || s.mirrored == nil
	if err = s.config.checkUsable(&head.Checkpoint); err != nil {
		s.unload()
		return err
	}
	s.mirrored, s.inMemory = nil, commitID{}
	if reload {
		s.archive.follow(head.Owner)
		err = s.pipeline.Mirror(s.number, s.archive)
	} else if len(entries) > 0 {
		err = s.pipeline.Merge(s.number, entries)
	}
	if err != nil {
		return err
	}
	s.mirrored = &head
	s.loaded.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress = head.Checkpoint; !s.assigned {
		s.trouble = nil
	}
	return nil
}

// unload is for a shard that is no longer what the processor holds, nor fit for it to read.
func (s *shard) unload() {
	s.loaded.Store(false)
	s.mirrored, s.inMemory = nil, commitID{}
}
