package batch

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti/internal/classes"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestOnlyWorkersWhoAreAlikeShareAVoter(t *testing.T) {
	kinds := func(*schemas.ProjectSettings) model.Kind { return classes.Kind{Tuning: classes.DefaultTuning} }
	snapshot, later := model.NewSnapshot(kinds, nil, nil, nil), model.NewSnapshot(kinds, nil, nil, nil)
	naming := func(class uint32) *sums.Worker {
		return &sums.Worker{Cells: sums.Cells{{Column: class, Row: class, Amount: sums.Unit}}}
	}
	shares := func(from *model.Snapshot, sum *sums.Worker, family uint64) bool {
		var recent recentVoters
		return recent.derive(snapshot, naming(1), 0) == recent.derive(from, sum, family)
	}
	require.True(t, shares(snapshot, naming(1), 0))
	require.False(t, shares(snapshot, naming(2), 0), "another class")
	require.False(t, shares(snapshot, naming(1), 5), "a copy")
	require.False(t, shares(later, naming(1), 0), "another snapshot")
	// There are so many that some must take the same place.
	for other := naming(1); other.Terms[0] < 8*int64(len(recentVoters{})); {
		other.Terms[0]++
		require.False(t, shares(snapshot, other, 0), "other terms")
	}
}
