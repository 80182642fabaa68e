package consumers

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// State that is built again from the input would bring back erased people: until the replay
// reaches their erasure, or for good if that has expired first. So each erasure is also
// published to a topic that never expires, with a digest in place of the id. When an event of
// such a person comes by, the shard puts the erasure back in front of it.

// erasure is a record of the erasures topic.
type erasure struct {
	Pipeline schemas.Topic `json:"pipeline"`
	Digest   uint64        `json:"digest,string"`
	// The rest is the event's schemas.Timing.
	Micros  int64  `json:"micros"`
	Order   uint64 `json:"order,string"`
	Lead    int64  `json:"lead,omitempty"`
	HasTime bool   `json:"timed,omitempty"`
}

func erasureOf(pipeline schemas.Topic, who schemas.Person, when *schemas.Timing) erasure {
	return erasure{pipeline, who.Digest(), when.Stamp.Micros, when.Stamp.Order, when.Lead, when.HasTime}
}

func (e erasure) timing() schemas.Timing {
	return schemas.Timing{Stamp: schemas.Stamp{Micros: e.Micros, Order: e.Order}, Lead: e.Lead, HasTime: e.HasTime}
}

// record has the stamp in its key, so that compaction cannot let an older erasure displace a newer.
func (e erasure) record() kafka.Record {
	value, _ := json.Marshal(e) // numbers and text cannot fail
	return kafka.Record{Key: fmt.Appendf(nil, "%x/%d/%x", e.Digest, e.Micros, e.Order), Value: value}
}

// erasureLog is a process's copy of the erasures topic.
type erasureLog struct {
	// opening keeps takeovers from reading the same records at once.
	opening sync.Mutex
	next    int64

	mu        sync.RWMutex
	inherited inheritance
	erased    map[schemas.Topic]*erasedPeople
}

// erasedPeople are one pipeline's.
type erasedPeople struct {
	byDigest map[uint64][]schemas.Timing
	// latest is the last arrival of any. No later event needs looking up, and nearly all are later.
	latest int64
}

// catchUp reads what is new. It does not wait for open transactions: their erasures are too
// recent to have left the input.
func (l *erasureLog) catchUp(ctx context.Context, log Log, deployment string) error {
	name := erasuresTopic.In(deployment)
	topic, bounds, err := boundsOf(ctx, log, name)
	if err != nil {
		return err
	}
	if topic.ID != l.inheritance().topicID {
		l.mu.Lock()
		l.inherited, l.next = inheritance{topicID: topic.ID}, 0
		l.mu.Unlock()
	}
	bounds[0].First = max(bounds[0].First, l.next)
	return readRange(ctx, log, name, 0, bounds[0], func(records []kafka.Record) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, record := range records {
			l.add(record)
			l.next = record.Offset + 1
		}
		return nil
	})
}

// add passes over a record that crowdstream did not write, since nothing could ever remove it.
func (l *erasureLog) add(record kafka.Record) {
	var e erasure
	switch key := string(record.Key); {
	case key == bequestKey:
		l.inherited.bequest = bequest{}
		_ = json.Unmarshal(record.Value, &l.inherited.bequest)
	case strings.HasPrefix(key, baselinePrefix):
		first := &baseline{micros: record.Millis * 1000}
		if l.inherited.baseline == nil && json.Unmarshal(record.Value, first) == nil {
			l.inherited.baseline = first
		}
	case json.Unmarshal(record.Value, &e) == nil && slices.Contains(inputTopics, e.Pipeline):
		l.addErasure(e)
	}
}

func (l *erasureLog) addErasure(e erasure) {
	if l.erased == nil {
		l.erased = map[schemas.Topic]*erasedPeople{}
	}
	if l.erased[e.Pipeline] == nil {
		l.erased[e.Pipeline] = &erasedPeople{byDigest: map[uint64][]schemas.Timing{}}
	}
	people, when := l.erased[e.Pipeline], e.timing()
	if !slices.Contains(people.byDigest[e.Digest], when) {
		people.byDigest[e.Digest] = append(people.byDigest[e.Digest], when)
	}
	people.latest = max(people.latest, when.Arrival().Micros)
}

// never is before every stamp.
const never = math.MinInt64

// latest returns the time after which no event of the pipeline can have been erased.
func (l *erasureLog) latest(pipeline schemas.Topic) (micros int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if people := l.erased[pipeline]; people != nil {
		return people.latest
	}
	return never
}

// of returns when a person was erased.
func (l *erasureLog) of(pipeline schemas.Topic, who schemas.Person) []schemas.Timing {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if people := l.erased[pipeline]; people != nil {
		return people.byDigest[who.Digest()]
	}
	return nil
}

func (l *erasureLog) inheritance() inheritance {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.inherited
}

// findErased is for a rebuild that may pass over lost input. The stored state can then hold
// people whose erasure will never be read, and who have no other event to come.
func (o *owner) findErased() error {
	if o.target == nil || !o.config.AcceptLoss {
		return nil
	}
	return o.pipeline.People(o.number, func(who schemas.Person) {
		if len(o.config.erasures.of(o.pipeline.input, who)) > 0 {
			o.unerased = append(o.unerased, who)
		}
	})
}
