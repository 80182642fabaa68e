package repeats

import (
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
)

// Rewrite gives each new shard its users' views, as one run for each lane. It holds one lane at
// a time, which is a 256th of the views.
func Rewrite(job processors.Rewrite) error {
	var memories []*Memory
	for shard, archive := range job.From {
		if archive == nil {
			continue
		}
		m, err := Open(archive, len(job.From))
		if err == nil {
			err = rewriteFormat1(job, shard)
		}
		if err != nil {
			return fmt.Errorf("shard %d: %w", shard, err)
		}
		m.format1 = format1Sessions{}
		memories = append(memories, m)
	}
	for number := range laneCount {
		if err := rewriteLane(job, memories, number); err != nil {
			return err
		}
	}
	return nil
}

func rewriteLane(job processors.Rewrite, memories []*Memory, number int) error {
	routed := make([][]seenView, job.Shards)
	for _, m := range memories {
		lists, err := m.readBuckets(bucketKeys(m.lanes[number].runs))
		if err != nil {
			return err
		}
		for view := range m.lanes[number].viewsWith(lists) {
			shard := view.user.Partition(job.Shards)
			routed[shard] = append(routed[shard], view)
		}
	}
	for shard, views := range routed {
		if len(views) == 0 {
			continue
		}
		only := run{lane: number}
		if err := job.Write(shard, only.fill(nil, slices.Values(views), limitsOf(job.Shards), 0)); err != nil {
			return err
		}
	}
	return nil
}
