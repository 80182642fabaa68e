package consumers

import (
	"errors"
	"fmt"
	"math"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/state"
)

// When the store is behind Kafka, after a failover, a restored backup or the loss of all its
// keys, the owner replays input up to the marker's offsets with outputs suppressed. It then
// publishes every result again, with versions above the marker's, and retires those it lacks.

func (o *owner) planReplay(marker state.Checkpoint) error {
	stored := &o.checkpoint
	o.parent = marker.Writer
	if err := o.borrowInputs(&marker); err != nil {
		return err
	}
	switch {
	case marker.Number < stored.Number: // Kafka lost its markers, and the operator accepted that
		return nil
	case idOf(&marker) == idOf(stored) && !stored.Recovering:
		return nil
	case len(marker.Positions) == 0 && stored.Number == 0: // a reset left only the number that versions must pass
		stored.Stale = o.pipeline.keeper != nil
		return nil
	}
	for _, position := range stored.Positions {
		if goal := marker.Position(position.Input); position.Records > 0 && (goal == nil || goal.TopicID == position.TopicID && goal.Records < position.Records) {
			return o.forked()
		}
	}
	target := marker.Clone()
	o.target, stored.Stale = &target, o.pipeline.keeper != nil
	o.logger.Warn("the stored state is behind what was published; rebuilding it from Kafka",
		"stored_minibatch", o.checkpoint.Number, "published_minibatch", marker.Number)
	return nil
}

// errForked needs two faults at once: a failover that loses a claim, and the owner before it
// waking up to commit. Those commits were never published, and cannot be undone.
var errForked = errors.New("the stored state holds commits that a lost claim let a former owner make")

func (o *owner) forked() error {
	return fmt.Errorf("%w: delete the keys %s to rebuild the shard from Kafka",
		errForked, o.config.keysOf(o.pipeline.input, o.number))
}

// goal returns the position that a replay must reach in an input. An input that the marker
// does not know has nothing to replay.
func (o *owner) goal(position *state.Position) state.Position {
	if goal := o.target.Position(position.Input); goal != nil && goal.TopicID == position.TopicID {
		return *goal
	}
	return *position
}

// limit returns the offset at which reading must stop.
func (o *owner) limit(position *state.Position) int64 {
	if o.target == nil {
		return math.MaxInt64
	}
	return o.goal(position).Next
}

// checkReplayable refuses at once if the log is too short to hold what the replay needs.
func (o *owner) checkReplayable(position *state.Position, bounds kafka.Bounds) error {
	if o.target == nil {
		return nil
	}
	goal := o.goal(position)
	if published := o.target.Position(position.Input); published != nil && published.Records > 0 && published.TopicID != position.TopicID {
		return o.cannotRebuild(position, "was deleted and created again")
	}
	if max(goal.Next-position.Next, 0) < goal.Records-position.Records {
		return o.cannotRebuild(position, "no longer reaches back far enough")
	}
	if goal.Next > bounds.End {
		o.target.Position(position.Input).Next = bounds.End
		return o.cannotRebuild(position, "has lost its latest records")
	}
	return nil
}

// caughtUp reports whether a replay ends with the given checkpoint.
func (o *owner) caughtUp(next *state.Checkpoint) (bool, error) {
	if o.target == nil {
		return false, nil
	}
	for i := range next.Positions {
		if position := &next.Positions[i]; position.Next < o.goal(position).Next {
			return false, nil
		}
	}
	for i := range next.Positions {
		if position := &next.Positions[i]; position.Records != o.goal(position).Records {
			if err := o.cannotRebuild(position, "has lost records to compaction or retention"); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (o *owner) cannotRebuild(position *state.Position, why string) error {
	return o.lost("the stored state is missing or behind what was published, and cannot be rebuilt: %s partition %d %s",
		position.Topic.In(o.config.Name), position.Partition, why)
}

// markerFor keeps a replay's markers at its target, so that a later owner aims at it too.
func (o *owner) markerFor(next *state.Checkpoint) state.Checkpoint {
	if !next.Recovering {
		return *next
	}
	marker := *o.target
	marker.Number, marker.Writer, marker.Parent, marker.Recovering = next.Number, next.Writer, next.Parent, true
	return marker
}
