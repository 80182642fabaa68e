package batch

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// recentVoters lets workers with equal sums share their parameters. Those who answer only once,
// as in a survey, have few different sums among them.
type recentVoters [1024]struct {
	snapshot *model.Snapshot
	sum      *sums.Worker
	voter    *model.Voter
}

// derive is snapshot.Voter, for sums that hold still while that snapshot's voters are derived.
func (r *recentVoters) derive(snapshot *model.Snapshot, sum *sums.Worker, family uint64) *model.Voter {
	var hash uint64
	for _, term := range sum.Terms {
		hash = answers.Mix(hash, uint64(term))
	}
	last := &r[hash%uint64(len(r))]
	if last.snapshot != snapshot || last.voter.Family != family || last.sum.Terms != sum.Terms || !slices.Equal(last.sum.Cells, sum.Cells) {
		last.snapshot, last.sum, last.voter = snapshot, sum, snapshot.Voter(sum, family)
	}
	return last.voter
}
