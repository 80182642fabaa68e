package consumers

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// owner is one tenure of a shard, from its claim until the first error. It holds the commit
// protocol as plain calls, so that a simulation can order them and fail them at will.
// publish may run beside the other methods.
type owner struct {
	*shard
	token     string
	publisher kafka.Publisher
	// tables is what the archive reads for as long as it has met no other claim.
	tables *claimed
	// checkpoint is the last one committed.
	checkpoint state.Checkpoint
	// parent is the Writer of the commit that the next one follows in Kafka.
	parent string
	// positions are the checkpoint's, with any inputs found since.
	positions []state.Position
	// borrowed are other shards' inputs, which a replay reads up to the last reshard.
	borrowed []state.Input
	// target is the marker that a replay must reach, or nil.
	target     *state.Checkpoint
	published  atomic.Uint64
	inherited  inheritance
	stampLimit stampLimit
	// unerased are people whose erasures the next minibatch must put back.
	unerased []schemas.Person
	// publishedKeys are the results still to be checked for staleness, once they are known.
	publishedKeys atomic.Pointer[[]processors.ResultKey]
}

// commit applies fetched records, or idle work if there are none, and returns what to publish.
// It returns nil if nothing changed.
func (o *owner) commit(ctx context.Context, runs []run) (*outbox, error) {
	began := time.Now()
	next := o.nextCheckpoint(runs)
	caughtUp, err := o.caughtUp(&next)
	if err != nil {
		return nil, err
	}
	batch := o.pipeline.spares.take()
	defer o.pipeline.spares.giveBack(batch)
	batch.begin(o)
	batch.counts, batch.outputs.millis, batch.outputs.replaying = &next.Counts, began.UnixMilli(), next.Recovering
	batch.outputs.republishing = caughtUp
	// Before the step, whose results must come after these tombstones.
	stale, retired, err := o.takeStale()
	if err != nil {
		return nil, err
	}
	for _, key := range stale {
		batch.outputs.retire(key)
	}
	next.Stale = next.Stale && !retired
	o.inMemory = commitID{}
	if err := batch.apply(runs, o.unerased, next.Number, caughtUp); err != nil {
		return nil, err
	}
	o.unerased = nil
	if len(runs)+len(stale) == 0 && !caughtUp && !retired && batch.effects.Empty() {
		o.inMemory = idOf(&o.checkpoint)
		return nil, nil
	}
	if caughtUp {
		next.Recovering = false
		o.returnInputs(&next)
	}
	out := &outbox{marker: o.markerFor(&next), batches: batch.outputs.take()}
	if batch.stored, err = out.appendTo(batch.stored[:0]); err != nil {
		return nil, err
	}
	if err := o.store(ctx, &state.Commit{Checkpoint: next, Entries: batch.effects.Entries, Shared: batch.effects.Shared, Outbox: batch.stored}); err != nil {
		return nil, err
	}
	o.positions, o.parent = next.Clone().Positions, o.token
	if caughtUp {
		o.target = nil
		o.logger.Info("rebuilt the state from Kafka; publishing every result again", slog.Uint64("minibatch", next.Number))
	}
	o.config.Committed(o.pipeline.input, time.Since(began))
	return out, nil
}

func (o *owner) nextCheckpoint(runs []run) state.Checkpoint {
	next := o.checkpoint
	next.Positions = o.positions
	next = next.Clone()
	next.Published = o.published.Load()
	next.Number = max(next.Number, next.Published) + 1
	next.Writer, next.Parent, next.Shards, next.Recovering = o.token, o.parent, o.config.Shards, o.target != nil
	next.Format, next.ErasuresID = state.Format, o.inherited.topicID
	for _, r := range runs {
		position := next.Position(r.Input)
		position.Next = r.next
		position.Records += int64(len(r.records))
	}
	return next
}

func (o *owner) store(ctx context.Context, commit *state.Commit) error {
	// A failover can undo a later claim, and what was read under that must not be built on.
	if o.archive.under.Load() != o.tables {
		return state.ErrFenced
	}
	commit.Owner, commit.Previous = o.token, o.checkpoint.Number
	if err := o.state.Commit(ctx, commit); err != nil {
		return err
	}
	o.checkpoint, o.inMemory = commit.Checkpoint, idOf(&commit.Checkpoint)
	return nil
}

// publish sends consecutive outboxes in one transaction.
func (o *owner) publish(ctx context.Context, outboxes []*outbox) error {
	marker := &outboxes[len(outboxes)-1].marker
	batches, err := markerBatch(markersOf(o.pipeline.input).In(o.config.Name), o.number, marker)
	if err != nil {
		return err
	}
	for _, out := range outboxes {
		batches = append(batches, out.batches...)
	}
	o.allowShrinking(batches)
	if err := o.publisher.Publish(ctx, batches); err != nil {
		return err
	}
	o.published.Store(marker.Number)
	o.report(*marker)
	return nil
}

// tidy is for an idle owner. It drops published outboxes, which may name someone since erased,
// and notices a lost claim or lost state that no commit would.
func (o *owner) tidy(ctx context.Context) error {
	if published := o.published.Load(); published > o.checkpoint.Published && published <= o.checkpoint.Number {
		trimmed := o.checkpoint
		trimmed.Published = published
		return o.store(ctx, &state.Commit{Checkpoint: trimmed})
	}
	return o.checkClaim(ctx)
}

func (o *owner) checkClaim(ctx context.Context) error {
	head, err := o.state.Head(ctx)
	if err == nil && (head.Owner != o.token || head.Checkpoint.Number != o.checkpoint.Number) {
		return state.ErrFenced
	}
	return err
}

// commitID tells commits apart, even two of one number on either side of a failover.
type commitID struct {
	known  bool
	number uint64
	writer string
}

func idOf(checkpoint *state.Checkpoint) commitID {
	return commitID{known: true, number: checkpoint.Number, writer: checkpoint.Writer}
}

// resultShards is the number of shards by which results' keys are placed.
func (o *owner) resultShards() int { return cmp.Or(o.inherited.bequest.ResultShards, o.config.Shards) }
