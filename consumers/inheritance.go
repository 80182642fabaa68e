package consumers

import (
	"context"
	"encoding/json"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// resetKey is that of a bequest.
const resetKey = "reset"

// bequest is what a reset hands on to the next state.
type bequest struct {
	// Version is the highest that any result has had.
	Version uint64 `json:"version"`
	// ResultShards is the number of shards that placed the results' keys, which must not move.
	ResultShards int `json:"result_shards"`
}

// inheritance is what the erasures topic holds besides erasures, because that too must outlast the state.
type inheritance struct {
	topicID  string
	bequest  bequest
	baseline *baseline
}

// writeLasting adds a bequest or a baseline to the topic.
func writeLasting(ctx context.Context, log Log, deployment, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	publisher, err := log.Publisher(ctx, "")
	if err != nil {
		return err
	}
	builder := kafka.Builder{Topic: erasuresTopic.In(deployment)}
	builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(key), Value: encoded})
	return publisher.Publish(ctx, builder.Take())
}

// inherit takes from the topic what a tenure needs.
func (o *owner) inherit(ctx context.Context) (err error) {
	if o.inherited, err = o.config.erasures.open(ctx, o.log, o.config.Name); err != nil {
		return err
	}
	if known := o.checkpoint.ErasuresID; known != "" && known != o.inherited.topicID {
		if err := o.lost("%s was deleted and created again, so a rebuild could undo earlier erasures", erasuresTopic.In(o.config.Name)); err != nil {
			return err
		}
	}
	input, err := o.log.Describe(ctx, o.pipeline.input.In(o.config.Name))
	o.stampLimit = o.inherited.baseline.limitFor(o.pipeline.input, input.ID)
	return err
}
