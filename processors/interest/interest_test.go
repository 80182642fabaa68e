package interest

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors"
)

func fetch(draft *Draft, key string) *Copy {
	row := draft.Want(key)
	draft.Fetch()
	return row
}

// The naive twin keeps every proposal.
func TestARowIsTheForgettingMeanOfItsProposalsOnAnyShards(t *testing.T) {
	const shards, prior, views = 3, 4, 20
	rapid.Check(t, func(t *rapid.T) {
		table, mirror := NewTable("t", shards, 1, NewMemory(prior, views)), NewTable("t", shards, 1, NewMemory(prior, views))
		proposals := rapid.SliceOfN(rapid.Float32Range(-1, 1), 1, 400).Draw(t, "proposals")
		sum, weight, merged := 0.0, prior*math.Exp(-float64(len(proposals))/views), 0
		// Drafts overlap, and their proposals count in the order of merging.
		var drafts [shards]*Draft
		var learned [shards][]float32
		merge := func(shard int) {
			drafts[shard].Merge(shard)
			drafts[shard].Reset()
			for _, proposal := range learned[shard] {
				merged++
				kept := math.Exp(-float64(len(proposals)-merged) / views)
				sum, weight = sum+kept*float64(proposal), weight+kept
			}
			learned[shard] = nil
		}
		for shard := range drafts {
			drafts[shard] = table.NewDraft()
		}
		for i, proposal := range proposals {
			shard := rapid.IntRange(0, shards-1).Draw(t, "shard")
			drafts[shard].Learn(fetch(drafts[shard], "key"), []float32{proposal})
			learned[shard] = append(learned[shard], proposal)
			// Drafts that start one row together would each bring its prior.
			if i == 0 || rapid.Bool().Draw(t, "merge") {
				merge(shard)
			}
		}
		for shard := range shards {
			merge(shard)
			var effects processors.Effects
			table.Flush(shard, &effects)
			require.NoError(t, mirror.Put(shard, effects.Shared, false))
		}
		for _, row := range []*Copy{fetch(table.NewDraft(), "key"), fetch(mirror.NewDraft(), "key")} {
			require.InDelta(t, sum/weight, row.Values[0], 1e-5)
			require.InEpsilon(t, weight, row.Weight, 1e-4)
			require.EqualValues(t, len(proposals), row.Clock)
		}
	})
}

func TestSteadyMemoryIsPlainGradientDescent(t *testing.T) {
	const views, regularisation, surprise = 50, 0.05, 2
	steady := NewMemory(views, views)
	model := New(Params{Rank: 5, Users: steady, Videos: steady, Spread: 0.3, Regularisation: regularisation, BiasRegularisation: regularisation}, 1)
	learner := model.NewLearner()
	view := View{UserID: "u", User: NewRow(model.Width()), Video: fetch(learner.Videos, "v"), Levels: learner.Levels(Setting{})}
	user, video := NewRow(model.Width()), NewRow(model.Width())
	for step := range 3 {
		user.Set(view.User)
		video.Set(view.Video.Row)
		var estimate Estimate
		learner.Estimate(&estimate, user, video, view.Levels)
		learner.Learn(&view, &estimate, Outcome{Rating: estimate.Rating() + surprise}, 1)
		if step == 0 {
			continue // The rows were blank.
		}
		require.InDelta(t, user.Values[Rating]+(surprise-regularisation*user.Values[Rating])/views, view.User.Values[Rating], 1e-4)
		for i := Targets; i < model.Width(); i++ {
			p, q := user.Values[i], video.Values[i]
			require.InDelta(t, p+(surprise*q-regularisation*p)/views, view.User.Values[i], 1e-4)
			require.InDelta(t, q+(surprise*p-regularisation*q)/views, view.Video.Values[i], 1e-4)
		}
	}
}

func TestLengthBands(t *testing.T) {
	for seconds, band := range map[float32]int{0: 0, 0.001: 1, 1: 1, 1.9: 4, 2: 5, 60: 24, 64: 25, 1e7: LengthBands - 1} {
		require.Equal(t, band, LengthBand(seconds), seconds)
	}
}

func TestSlotSetDrainsEachSlotOnceInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots := rapid.SliceOf(rapid.Int32Range(0, 300)).Draw(t, "slots")
		var set SlotSet
		for _, slot := range slots {
			set.Add(slot)
		}
		require.Equal(t, slices.Compact(slices.Sorted(slices.Values(slots))), slices.Collect(set.Drain()))
		require.Empty(t, slices.Collect(set.Drain()))
	})
}
