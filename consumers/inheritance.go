package consumers

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

const bequestKey = "reset"

// bequest is what a reset or a reshard hands on to the next state.
type bequest struct {
	// Version is the highest that any result has had.
	Version uint64 `json:"version"`
	// ResultShards is the number of shards that placed the results' keys, which must not move.
	ResultShards int         `json:"result_shards"`
	Resharding   *resharding `json:"resharding,omitempty"`
	Cut          *cut        `json:"cut,omitempty"`
}

// readBequest returns the latest, or the zero one if the topic is missing, as before an upgrade.
func (d Deployment) readBequest(ctx context.Context, log Log) (bequest, error) {
	var erasures erasureLog
	if err := erasures.catchUp(ctx, log, d.Name); err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return bequest{}, err
	}
	return erasures.inheritance().bequest, nil
}

// inheritance is what the erasures topic holds besides erasures, because that too must outlast the state.
type inheritance struct {
	topicID  string
	bequest  bequest
	baseline *baseline
}

// lastingBatch encodes a bequest or a baseline for the topic.
func lastingBatch(deployment, key string, value any) ([]kafka.Batch, error) {
	encoded, err := json.Marshal(value)
	builder := kafka.Builder{Topic: erasuresTopic.In(deployment)}
	builder.Add(kafka.Record{Millis: time.Now().UnixMilli(), Key: []byte(key), Value: encoded})
	return builder.Take(), err
}

func writeLasting(ctx context.Context, log Log, deployment, key string, value any) error {
	batches, err := lastingBatch(deployment, key, value)
	if err != nil {
		return err
	}
	publisher, err := log.Publisher(ctx, "")
	if err != nil {
		return err
	}
	return publisher.Publish(ctx, batches)
}

// inherit reads the topic, and refuses to go on in the middle of a reshard.
func (c *Config) inherit(ctx context.Context, log Log) (inheritance, error) {
	inherited, err := c.erasures.open(ctx, log, c.Name)
	if begun := inherited.bequest.Resharding; err == nil && begun != nil && !c.resharding {
		err = c.unfinishedReshard(begun.To)
	}
	return inherited, err
}

// inherit takes from the topic what a tenure needs.
func (o *owner) inherit(ctx context.Context) (err error) {
	if o.inherited, err = o.config.inherit(ctx, o.log); err != nil {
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
