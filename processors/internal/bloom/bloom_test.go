package bloom_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/internal/bloom"
)

func TestFilterHoldsWhatWasAddedAndLittleElse(t *testing.T) {
	const words, strangers = 10_000, 200_000
	for perWord, oneIn := range map[int]float64{4: 200, 10: 17} {
		random, filter := rand.New(rand.NewPCG(1, 1)), make(bloom.Filter, words)
		added := make([]uint64, perWord*words)
		for i := range added {
			added[i] = random.Uint64()
			filter.Add(added[i])
		}
		require.False(t, slices.ContainsFunc(added, filter.Lacks))
		mistakes := 0.0
		for range strangers {
			if !filter.Lacks(random.Uint64()) {
				mistakes++
			}
		}
		require.InEpsilon(t, oneIn, strangers/mistakes, 0.15, "with %d hashes a word", perWord)
	}
}

func TestEmptyFilterIsSureOfNothing(t *testing.T) {
	for _, filter := range []bloom.Filter{nil, {}} {
		filter.Add(1)
		require.False(t, filter.Lacks(2))
	}
}

func TestStoredBitsStayWhereTheyAre(t *testing.T) {
	filter := make(bloom.Filter, 2)
	filter.Add(0xff<<56 | 4<<50 | 3<<44 | 2<<38 | 1<<32 | 1<<31)
	require.Equal(t, bloom.Filter{0, 0b11110}, filter)
}
