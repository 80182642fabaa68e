package engagement

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/schemas"
)

// smallRepeats spills after a few views, and outgrows its filters.
func smallRepeats(t require.TestingT, archive processors.Archive) *repeats {
	r := newRepeats(archive, 1)
	r.window, r.filtered = 2*laneCount, 1
	require.NoError(t, r.load())
	return r
}

func commit(t require.TestingT, r *repeats, archive *processortest.Archive, views []schemas.Session) []novelty {
	novelties, err := r.admit(nil, views)
	require.NoError(t, err)
	var effects processors.Effects
	require.NoError(t, r.flush(&effects))
	keys := map[[2]string]bool{}
	for _, entry := range effects.Entries {
		keys[[2]string{entry.Table, entry.Key}] = true
	}
	require.Len(t, effects.Entries, len(keys), "a key comes twice")
	archive.Apply(effects.Entries)
	return novelties
}

func numbered(first, count int, played float64) (views []schemas.Session) {
	for id := first; id < first+count; id++ {
		views = append(views, schemas.Session{ID: strconv.Itoa(id / 2), Video: strconv.Itoa(id % 2), Played: schemas.Known(played)})
	}
	return views
}

func TestRepeatsMatchANaiveTwinThroughSpillsAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		archive := &processortest.Archive{}
		fast, twin := smallRepeats(t, archive), map[[2]string]float64{}
		for range rapid.IntRange(1, 12).Draw(t, "minibatches") {
			size := rapid.SampledFrom([]int{1, 50, pageViews, 2 * laneCount, 900, 6000}).Draw(t, "size")
			views := numbered(rapid.IntRange(0, 20_000).Draw(t, "first"), size, float64(rapid.IntRange(0, 1).Draw(t, "played")))
			for i, got := range commit(t, fast, archive, views) {
				name, want := [2]string{views[i].ID, views[i].Video}, contradicted
				if played, seen := twin[name]; !seen {
					twin[name], want = views[i].Played.Value, firstSeen
				} else if played == views[i].Played.Value {
					want = repeated
				}
				if got != want {
					t.Fatalf("view %v has novelty %d, want %d", name, got, want)
				}
			}
			if rapid.Bool().Draw(t, "restart") {
				fast = smallRepeats(t, archive)
			}
		}
	})
}

func TestRepeatsKeepLittleInMemoryAndEachViewOnceInTheArchive(t *testing.T) {
	const views, minibatch = 60_000, 500
	archive := &processortest.Archive{}
	r := smallRepeats(t, archive)
	for first := 0; first < views; first += minibatch {
		commit(t, r, archive, numbered(first, minibatch, 1))
		if first%7000 == 0 {
			r = smallRepeats(t, archive)
		}
	}
	resident, spilled := 0, 0
	for _, lane := range r.lanes {
		resident += lane.recent.size + len(lane.filter)
	}
	for _, entry := range archive.Entries() {
		if entry.Table == bucketsTable {
			spilled += len(entry.Value) / seenViewBytes
			require.Less(t, len(entry.Value), 3*bucketViews*seenViewBytes)
		}
	}
	require.LessOrEqual(t, resident, int(r.window))
	require.Equal(t, views, spilled+resident)
	require.NotContains(t, commit(t, r, archive, numbered(0, views, 1)), firstSeen)
}
