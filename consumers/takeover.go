package consumers

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/crowdstream/crowdstream/state"
)

// takeOver fences every earlier owner, in the store and in Kafka, publishes what they left
// unpublished, and loads the shard.
func (s *shard) takeOver(ctx context.Context) (*owner, error) {
	if err := s.makeUsable(ctx); err != nil {
		return nil, err
	}
	// A step may read any shard of the pipeline.
	if slices.ContainsFunc(s.peers, func(peer *shard) bool { return !peer.loaded.Load() }) {
		return nil, errMigrating
	}
	o := &owner{shard: s, token: rand.Text()}
	head, err := s.state.Claim(ctx, o.token)
	if err != nil {
		return nil, err
	}
	o.checkpoint, o.positions = head.Checkpoint, head.Checkpoint.Clone().Positions
	if err := s.config.checkUsable(&o.checkpoint); err != nil {
		return nil, err
	}
	var unbroken bool
	if o.tables, unbroken = s.archive.own(o.token); !unbroken {
		s.inMemory = commitID{}
	}
	s.mirrored = nil
	if err := o.inherit(ctx); err != nil {
		return nil, err
	}
	id := s.config.transactionalID(s.pipeline.input, s.number)
	if o.publisher, err = s.log.Publisher(ctx, id, s.config.writes(s.pipeline.input, s.number, o.resultShards())...); err != nil {
		return nil, err
	}
	// If someone claimed in between, ours may be the newest producer, and must write nothing.
	if err := o.checkClaim(ctx); err != nil {
		return nil, err
	}
	marker, err := o.publishLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	// A later owner's marker would look like lost state.
	if err := o.checkClaim(ctx); err != nil {
		return nil, err
	}
	if err := o.planReplay(marker); err != nil {
		return nil, err
	}
	if err := o.checkInputs(ctx); err != nil {
		return nil, err
	}
	if err := o.load(); err != nil {
		return nil, err
	}
	return o, o.findErased()
}

// makeUsable migrates the shard if it has an earlier format, and sees that the processor can read it.
func (s *shard) makeUsable(ctx context.Context) error {
	if err := s.migrate(ctx); err != nil || s.loaded.Load() {
		return err
	}
	return s.follow(ctx)
}

// publishLeftovers returns the last marker in Kafka, once that covers every stored outbox.
func (o *owner) publishLeftovers(ctx context.Context) (marker state.Checkpoint, err error) {
	topic := markersOf(o.pipeline.input).In(o.config.Name)
	if err := readMarker(ctx, o.log, topic, o.number, &marker); err != nil {
		return marker, err
	}
	if marker.Number < o.checkpoint.Published {
		if err := o.lost("Kafka had the outputs of minibatch %d, but %s now ends at %d, as if the topic or the cluster had been replaced",
			o.checkpoint.Published, topic, marker.Number); err != nil {
			return marker, err
		}
	}
	if marker.Number == 0 && o.checkpoint.Number == 0 { // a reset may have been cut short before it left markers
		marker.Number = o.inherited.bequest.Version
	}
	o.published.Store(max(marker.Number, o.checkpoint.Published))
	o.report(marker)
	leftovers, err := o.state.Outboxes(ctx, marker.Number)
	if err != nil {
		return marker, err
	}
	for _, stored := range leftovers {
		out, err := decodeOutbox(stored)
		if err != nil {
			return marker, err
		}
		if out.marker.Parent != marker.Writer && marker.Number >= o.checkpoint.Published {
			return marker, cmp.Or(o.checkClaim(ctx), o.forked())
		}
		if err := o.publish(ctx, []*outbox{&out}); err != nil {
			return marker, err
		}
		marker = out.marker
	}
	return marker, nil
}

// load keeps the processor's state if it is exactly what the store holds, as after a broker's restart.
func (o *owner) load() error {
	if o.inMemory == idOf(&o.checkpoint) {
		return nil
	}
	began := time.Now()
	o.inMemory = commitID{}
	if o.checkpoint.Events > 0 {
		o.logger.Info("restoring the shard", "events", o.checkpoint.Events)
	}
	if err := o.pipeline.Open(o.number, o.archive); err != nil {
		return fmt.Errorf("restoring: %w", err)
	}
	if o.checkpoint.Events > 0 {
		o.logger.Info("restored the shard", "minibatch", o.checkpoint.Number, "took", time.Since(began).Round(time.Millisecond))
	}
	o.inMemory = idOf(&o.checkpoint)
	return nil
}

// lost refuses to go on without some data, unless the operator chose to.
func (o *owner) lost(format string, args ...any) error {
	cause := fmt.Sprintf(format, args...)
	if !o.config.AcceptLoss {
		return fmt.Errorf("%s. To go on without what is lost, start once with --accept-loss; to start afresh, run crowdstream reset", cause)
	}
	o.logger.Warn("going on without lost data", "cause", cause)
	return nil
}
