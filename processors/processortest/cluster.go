package processortest

import (
	"slices"
	"testing"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// Cluster spreads shards over instances of a processor, and exchanges their shared entries
// after every step. Instance i owns the shards s with s mod len(Instances) = i.
type Cluster[E any, P schemas.Event[E], M processors.Processor[E]] struct {
	Instances []M
	Archives  []*Archive
	// Observe, if set, sees each step's effects before they are reset.
	Observe func(*processors.Effects)

	t       testing.TB
	create  func() M
	numbers []uint64
	effects processors.Effects
}

// NewCluster starts instances made by create, which must configure them for that many shards.
func NewCluster[E any, P schemas.Event[E], M processors.Processor[E]](t testing.TB, shards, instances int, create func() M) *Cluster[E, P, M] {
	t.Helper()
	c := &Cluster[E, P, M]{t: t, create: create, Instances: make([]M, instances), numbers: make([]uint64, shards)}
	for range shards {
		c.Archives = append(c.Archives, &Archive{})
	}
	c.Restart()
	return c
}

// Restart replaces every instance with a new one, restored from the archives.
func (c *Cluster[E, P, M]) Restart() {
	c.t.Helper()
	for i := range c.Instances {
		c.Instances[i] = c.create()
		for shard, archive := range c.Archives {
			if shard%len(c.Instances) == i {
				c.check(c.Instances[i].Open(shard, archive))
			} else {
				c.check(c.Instances[i].Mirror(shard, archive))
			}
		}
	}
}

// Replace restarts on other archives, one for each shard, for which create must now configure its
// instances. Every shard's minibatches get numbers above that one, and above all so far.
func (c *Cluster[E, P, M]) Replace(archives []*Archive, above uint64) {
	c.t.Helper()
	c.Archives = archives
	c.numbers = slices.Repeat([]uint64{max(slices.Max(c.numbers), above)}, len(archives))
	c.Restart()
}

// Send routes stamped events to their shards, and steps each shard that got any.
func (c *Cluster[E, P, M]) Send(events ...E) {
	c.t.Helper()
	routed := make([][]E, len(c.Archives))
	for i := range events {
		key, everyShard := P(&events[i]).Route()
		home := schemas.PartitionOf(key, len(routed))
		for shard := range routed {
			if everyShard || shard == home {
				routed[shard] = append(routed[shard], events[i])
			}
		}
	}
	for shard, events := range routed {
		if len(events) > 0 {
			c.Step(processors.Minibatch[E]{Shard: shard, Events: events})
		}
	}
}

// Settle does idle work until no shard has any.
func (c *Cluster[E, P, M]) Settle() {
	c.t.Helper()
	const maxRounds = 100_000
	for range maxRounds {
		settled := true
		for shard := range c.Archives {
			if c.Instances[shard%len(c.Instances)].Pending(shard) {
				settled = false
				c.Step(processors.Minibatch[E]{Shard: shard})
			}
		}
		if settled {
			return
		}
	}
	c.t.Fatalf("idle work is still pending after %d rounds", maxRounds)
}

// Step numbers, applies and commits one minibatch.
func (c *Cluster[E, P, M]) Step(batch processors.Minibatch[E]) {
	c.t.Helper()
	owner := batch.Shard % len(c.Instances)
	c.numbers[batch.Shard]++
	batch.Number = c.numbers[batch.Shard]
	c.effects.Reset()
	c.check(c.Instances[owner].Step(batch, &c.effects))
	c.Archives[batch.Shard].Apply(c.effects.Entries)
	c.Archives[batch.Shard].Apply(c.effects.Shared)
	for i, instance := range c.Instances {
		if i != owner && len(c.effects.Shared) > 0 {
			c.check(instance.Merge(batch.Shard, c.effects.Shared))
		}
	}
	if c.Observe != nil {
		c.Observe(&c.effects)
	}
}

func (c *Cluster[E, P, M]) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
