package consumers

import (
	"fmt"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// cut is where the last reshard found the input. The state that it wrote is that of exactly the
// records before these positions.
type cut struct {
	// Version is the new shards' first minibatch number, above all of the old ones'.
	Version    uint64                        `json:"version"`
	ErasuresID string                        `json:"erasures_id"`
	Pipelines  map[schemas.Topic]pipelineCut `json:"pipelines"`
}

type pipelineCut struct {
	// Positions has each partition of the input.
	Positions   []state.Position `json:"positions"`
	Events      int64            `json:"events"`
	DeadLetters int64            `json:"dead_letters"`
	Stale       bool             `json:"stale,omitempty"`
}

// add takes in the drained shards of one pipeline.
func (c *cut) add(owners []*owner) {
	var sum pipelineCut
	for _, o := range owners {
		c.Version = max(c.Version, o.checkpoint.Number+1, o.published.Load()+1)
		c.ErasuresID = o.inherited.topicID
		sum.Events += o.checkpoint.Events
		sum.DeadLetters += o.checkpoint.DeadLetters
		sum.Stale = sum.Stale || o.checkpoint.Stale
		for _, position := range o.positions {
			if position.Topic == o.pipeline.input {
				sum.Positions = append(sum.Positions, position)
			}
		}
	}
	c.Pipelines[owners[0].pipeline.input] = sum
}

// checkpoint returns a new shard's first, or none beyond the new number. Shard 0 takes the counts
// so far, since nothing says whose they now are.
func (c *cut) checkpoint(d Deployment, input schemas.Topic, shard int) state.Checkpoint {
	if shard >= d.Shards {
		return state.Checkpoint{}
	}
	sum := c.Pipelines[input]
	first := state.Checkpoint{
		Format: state.Format, Number: c.Version, Published: c.Version, Resharded: c.Version, Writer: "reshard",
		Shards: d.Shards, Stale: sum.Stale, ErasuresID: c.ErasuresID,
	}
	if shard == 0 {
		first.Events, first.DeadLetters = sum.Events, sum.DeadLetters
	}
	for _, position := range sum.Positions {
		if d.reads(shard, position.Input) {
			first.Positions = append(first.Positions, position)
		}
	}
	return first
}

// Events from before the cut were forwarded under another number of shards, and those forwards are
// gone. So a shard that is rebuilt from nothing also reads the other shards' partitions up to the
// cut. A replay forwards nothing, which leaves it with just its own events.

// borrowInputs adds those partitions to the marker that a replay aims at, if it needs them.
func (o *owner) borrowInputs(marker *state.Checkpoint) error {
	stored := &o.checkpoint
	if stored.Number > 0 && stored.Resharded < marker.Resharded {
		return o.config.outdated("is from before the last reshard")
	}
	if marker.Resharded == 0 || stored.Number > 0 && !stored.Recovering {
		return nil
	}
	last := o.inherited.bequest.Cut
	if last == nil || last.Version != marker.Resharded {
		return fmt.Errorf("the stored state cannot be rebuilt, because %s no longer says "+
			"where the last reshard found the input: restore a backup, or run crowdstream reset", erasuresTopic.In(o.config.Name))
	}
	stored.Resharded = marker.Resharded
	*marker = marker.Clone()
	for _, position := range last.Pipelines[o.pipeline.input].Positions {
		// A replay that began from a backup has what came before the cut.
		needed := stored.Number == 0 || stored.Position(position.Input) != nil
		if !needed || position.Records == 0 || o.config.reads(o.number, position.Input) {
			continue
		}
		o.borrowed = append(o.borrowed, position.Input)
		if marker.Position(position.Input) == nil {
			marker.Positions = append(marker.Positions, position)
		}
	}
	return nil
}

// returnInputs ends a replay. What it counted under this number of shards was published under another.
func (o *owner) returnInputs(next *state.Checkpoint) {
	if next.Resharded != 0 {
		next.Positions = o.config.ownPositions(o.number, next.Positions)
		next.Counts = o.target.Counts
	}
}

// outdated is for a store that holds another state than the one that Kafka's topics belong to.
func (d Deployment) outdated(how string) error {
	return fmt.Errorf("the stored state %s, as if an old backup had been restored: "+
		"restore a later one, or delete the keys {%s:*}:* to rebuild the state from Kafka", how, d.Name)
}
