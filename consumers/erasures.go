package consumers

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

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
	return kafka.Record{Key: []byte(strconv.FormatUint(e.Digest, 16) + "/" + strconv.FormatInt(e.Micros, 10)), Value: value}
}

// resetKey is that of the topic's one other record, a bequest.
const resetKey = "reset"

// bequest is what a reset hands on to the next state.
type bequest struct {
	// Version is the highest that any result has had.
	Version uint64 `json:"version"`
	// ResultShards is the number of shards that placed the results' keys, which must not move.
	ResultShards int `json:"result_shards"`
}

func (b bequest) record() kafka.Record {
	value, _ := json.Marshal(b) // numbers cannot fail
	return kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(resetKey), Value: value}
}

// erasureLog is a process's copy of the erasures topic.
type erasureLog struct {
	// reading keeps takeovers from reading the same records at once.
	reading sync.Mutex
	topicID string
	next    int64

	mu      sync.RWMutex
	bequest bequest
	erased  map[schemas.Topic]*erasedPeople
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
	l.reading.Lock()
	defer l.reading.Unlock()
	name := erasuresTopic.In(deployment)
	topic, err := log.Describe(ctx, name)
	if err != nil {
		return err
	}
	bounds, err := log.Bounds(ctx, name, 0)
	if err != nil {
		return err
	}
	if topic.ID == l.topicID {
		bounds.First = max(bounds.First, l.next)
	}
	return readRange(ctx, log, name, 0, bounds, func(records []kafka.Record) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, record := range records {
			if err := l.add(record); err != nil {
				return fmt.Errorf("%s has a record at offset %d that crowdstream did not write: %w", name, record.Offset, err)
			}
			l.topicID, l.next = topic.ID, record.Offset+1
		}
		return nil
	})
}

func (l *erasureLog) add(record kafka.Record) error {
	if string(record.Key) == resetKey {
		return json.Unmarshal(record.Value, &l.bequest)
	}
	var e erasure
	if err := json.Unmarshal(record.Value, &e); err != nil {
		return err
	}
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
	return nil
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

func (l *erasureLog) lastBequest() bequest {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.bequest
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
