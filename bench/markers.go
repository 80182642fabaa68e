package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// markers follows the record with which each shard ends a Kafka transaction. Asking /v1/status
// instead would cost requests for every shard, and so count against a deployment with many.
type markers struct {
	server *harness.Process

	mu      sync.Mutex
	shards  map[int32]int64 // the events of each
	events  int64
	commits int // that brought events, after each shard's first
	err     error
}

// followMarkers reads until ctx ends.
func (b *bench) followMarkers(ctx context.Context, s *server, pipeline schemas.Topic) *markers {
	m := &markers{server: s.Process, shards: map[int32]int64{}}
	go func() {
		err := harness.Consume(ctx, b.Brokers, (pipeline + "-markers").In(b.name), m.add)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.err = err
	}()
	return m
}

func (m *markers) add(record *kgo.Record, _ time.Time) (done bool, err error) {
	var marker state.Checkpoint
	if err := json.Unmarshal(record.Value, &marker); err != nil {
		return false, err
	}
	if marker.DeadLetters > 0 {
		return false, fmt.Errorf("shard %d has %d dead letters", record.Partition, marker.DeadLetters)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if before := m.shards[record.Partition]; marker.Events > before {
		m.shards[record.Partition] = marker.Events
		m.events += marker.Events - before
		if before > 0 {
			m.commits++
		}
	}
	return false, nil
}

func (m *markers) progress(context.Context) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int(m.events), cmp.Or(m.server.Alive(), m.err)
}

// interval is the mean time between a shard's commits, for a backlog that followed the primer.
func (m *markers) interval(took cost) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return took.elapsed * time.Duration(len(m.shards)) / time.Duration(max(m.commits, 1))
}
