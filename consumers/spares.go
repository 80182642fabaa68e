package consumers

import (
	"slices"
	"sync"
	"time"
)

// spares keeps the memory of finished minibatches for the next ones, whichever shard's they are.
// So it grows with the number of shards that commit at one time, and not with all of them.
type spares struct {
	newEvents func() events

	mu sync.Mutex
	// idle ends with the one that was used last.
	idle []spare
}

type spare struct {
	*minibatch
	since time.Time
}

func (s *spares) take() *minibatch {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return newMinibatch(s.newEvents())
	}
	batch := s.idle[last].minibatch
	s.idle = slices.Delete(s.idle, last, last+1)
	return batch
}

func (s *spares) giveBack(batch *minibatch) {
	batch.reset()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, spare{batch, time.Now()})
}

func (s *spares) dropUnused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = slices.DeleteFunc(s.idle, func(unused spare) bool { return time.Since(unused.since) >= checkInterval })
}
