package consumers

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// baselinePrefix begins the key of a baseline in the erasures topic. The rest is random, so that
// compaction keeps the first if several instances write one.
const baselinePrefix = "baseline/"

// baseline is where the input stood when the deployment was first served with the broker's clock.
// Records before it may carry a producer's, so their stamps are limited to the baseline's own.
// It is in the log so that every rebuild, and every migration, comes to the same stamps.
type baseline struct {
	Inputs map[schemas.Topic]inputEnds `json:"inputs"`
	// micros is the record's timestamp.
	micros int64
}

type inputEnds struct {
	TopicID string  `json:"topic_id"`
	Ends    []int64 `json:"ends"`
}

// stampLimit is a baseline for one input.
type stampLimit struct {
	ends   []int64
	micros int64
}

func (b *baseline) limitFor(input schemas.Topic, topicID string) stampLimit {
	if b.Inputs[input].TopicID != topicID {
		return stampLimit{}
	}
	return stampLimit{ends: b.Inputs[input].Ends, micros: b.micros}
}

func (l stampLimit) apply(stamp *schemas.Stamp) {
	if partition, offset := stamp.Place(); int(partition) < len(l.ends) && offset < l.ends[partition] {
		stamp.Micros = min(stamp.Micros, l.micros)
	}
}

// Begin sets the deployment's baseline, unless it has one. Run does so too, but events that are
// sent after Begin are sure to outrank all that the topics held before.
func (in *Instance) Begin(ctx context.Context) error {
	_, err := in.config.inherit(ctx, in.client)
	return err
}

// open catches up, and writes a baseline if there is none.
func (l *erasureLog) open(ctx context.Context, log Log, deployment string) (inheritance, error) {
	l.opening.Lock()
	defer l.opening.Unlock()
	if err := l.catchUp(ctx, log, deployment); err != nil || l.inheritance().baseline != nil {
		return l.inheritance(), err
	}
	now := baseline{Inputs: map[schemas.Topic]inputEnds{}}
	for _, input := range inputTopics {
		topic, bounds, err := boundsOf(ctx, log, input.In(deployment))
		if err != nil {
			return inheritance{}, err
		}
		ends := inputEnds{TopicID: topic.ID}
		for _, partition := range bounds {
			ends.Ends = append(ends.Ends, partition.End)
		}
		now.Inputs[input] = ends
	}
	err := writeLasting(ctx, log, deployment, baselinePrefix+rand.Text(), now)
	if err == nil {
		err = l.catchUp(ctx, log, deployment)
	}
	if err == nil && l.inheritance().baseline == nil {
		err = fmt.Errorf("%w: an open transaction holds up %s", kafka.ErrUnavailable, erasuresTopic.In(deployment))
	}
	return l.inheritance(), err
}
