package repeats

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// smallRepeats spills after a few views, and outgrows its filters.
func smallRepeats(t require.TestingT, archive processors.Archive) *Memory {
	m, err := Open(archive, 1)
	require.NoError(t, err)
	m.limits = limits{window: 2 * laneCount, filtered: 40}
	return m
}

func commit(t require.TestingT, m *Memory, archive *processors.Memory, views []schemas.Session) []Novelty {
	var effects processors.Effects
	novelties, err := m.Admit(nil, views, &effects)
	require.NoError(t, err)
	keys := map[[2]string]bool{}
	for _, entry := range effects.Entries {
		keys[[2]string{entry.Table, entry.Key}] = true
	}
	require.Len(t, effects.Entries, len(keys), "a key comes twice")
	archive.Apply(effects.Entries)
	return novelties
}

func rewritten(t require.TestingT, from []*processors.Memory, shards int) (to []*processors.Memory) {
	job := processors.Rewrite{Shards: shards, Write: func(shard int, entries []schemas.Entry) error {
		to[shard].Apply(entries)
		return nil
	}}
	for _, archive := range from {
		job.From = append(job.From, archive)
	}
	for range shards {
		to = append(to, &processors.Memory{})
	}
	require.NoError(t, Rewrite(job))
	return to
}

func numbered(first, count int, played float64) (views []schemas.Session) {
	for id := first; id < first+count; id++ {
		views = append(views, schemas.Session{ID: strconv.Itoa(id / 2), User: strconv.Itoa(id / 2 % 97), Video: strconv.Itoa(id % 2), Played: schemas.Known(played)})
	}
	return views
}

func TestRepeatsMatchANaiveTwinThroughSpillsAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		archive := &processors.Memory{}
		fast, twin := smallRepeats(t, archive), map[[2]string]float64{}
		for range rapid.IntRange(1, 12).Draw(t, "minibatches") {
			size := rapid.SampledFrom([]int{1, 50, pageViews, 2 * laneCount, 900, 6000}).Draw(t, "size")
			views := numbered(rapid.IntRange(0, 20_000).Draw(t, "first"), size, float64(rapid.IntRange(0, 1).Draw(t, "played")))
			for i, got := range commit(t, fast, archive, views) {
				name, want := [2]string{views[i].ID, views[i].Video}, Contradicted
				if played, seen := twin[name]; !seen {
					twin[name], want = views[i].Played.Value, FirstSeen
				} else if played == views[i].Played.Value {
					want = Repeated
				}
				if got != want {
					t.Fatalf("view %v has novelty %d, want %d", name, got, want)
				}
			}
			switch rapid.SampledFrom([]string{"go on", "restart", "rewrite"}).Draw(t, "then") {
			case "rewrite":
				archive = rewritten(t, rewritten(t, []*processors.Memory{archive}, 3), 1)[0]
				fallthrough
			case "restart":
				fast = smallRepeats(t, archive)
			}
		}
	})
}

func TestRepeatsKeepLittleInMemoryAndEachViewOnceInTheArchive(t *testing.T) {
	const views, minibatch = 60_000, 500
	archive := &processors.Memory{}
	r := smallRepeats(t, archive)
	for first := 0; first < views; first += minibatch {
		commit(t, r, archive, numbered(first, minibatch, 1))
		if first%7000 == 0 {
			r = smallRepeats(t, archive)
		}
	}
	resident, spilled, journalled := 0, 0, 0
	for _, lane := range r.lanes {
		resident += lane.recent.size
		require.Less(t, len(lane.runs), 16)
	}
	require.NoError(t, processors.ScanAll(archive, bucketsTable, func(_ string, list []byte) error {
		spilled += len(list) / seenViewBytes
		require.Less(t, len(list), 2*bucketViews*seenViewBytes)
		return nil
	}))
	require.NoError(t, new(journal).load(archive, func(uint64, seenView) { journalled++ }))
	require.LessOrEqual(t, resident, int(r.window))
	require.Less(t, journalled, int(r.window)+pageViews)
	require.Equal(t, views, spilled+resident)
	require.NotContains(t, commit(t, r, archive, numbered(0, views, 1)), FirstSeen)
}

func TestNoMinibatchMergesFarMoreThanItsShare(t *testing.T) {
	const window, minibatch, views = 64 * laneCount, 8 * laneCount, 20 * 64 * laneCount
	archive := &processors.Memory{}
	m := smallRepeats(t, archive)
	m.limits = limits{window: window, filtered: views}
	for first := 0; first < views; first += minibatch {
		var effects processors.Effects
		_, err := m.Admit(nil, numbered(first, minibatch, 1), &effects)
		require.NoError(t, err)
		written := 0
		for _, entry := range effects.Entries {
			if entry.Table == bucketsTable {
				written += len(entry.Value) / seenViewBytes
			}
		}
		require.Less(t, written, 5*minibatch, "after %d views", first)
		archive.Apply(effects.Entries)
	}
}

func TestFiltersTakeTwoBytesAViewUntilTheirRunsAreLarge(t *testing.T) {
	const minibatch, filtered = 4 * laneCount, 64
	archive := &processors.Memory{}
	m := smallRepeats(t, archive)
	m.limits = limits{window: minibatch, filtered: filtered}
	for views := minibatch; views <= 12*filtered*laneCount; views += minibatch {
		commit(t, m, archive, numbered(views, minibatch, 1))
		bytes, runs := 0, 0
		for _, lane := range m.lanes {
			for _, r := range lane.runs {
				bytes += 8 * len(r.filter)
				runs++
			}
		}
		const rounding = 8
		require.LessOrEqual(t, bytes, 2*min(views, 2*filtered*laneCount)+rounding*runs, "after %d views", views)
	}
}

func FuzzStoredEntries(f *testing.F) {
	whole := &processors.Memory{}
	commit(f, smallRepeats(f, whole), whole, numbered(0, 700, 1))
	var entries []schemas.Entry
	for _, table := range []string{journalTable, runsTable, bucketsTable} {
		page, _, err := whole.Scan(table, "", 1000)
		require.NoError(f, err)
		entries = append(entries, page...)
		f.Add(table, page[0].Key, page[0].Value[1:])
		f.Add(table, page[0].Key, slices.Repeat([]byte{0xff}, len(page[0].Value)))
		f.Add(table, "9:9", page[0].Value)
	}
	f.Fuzz(func(t *testing.T, table, key string, value []byte) {
		archive := &processors.Memory{}
		archive.Apply(append(slices.Clip(entries), schemas.Entry{Table: table, Key: key, Value: value}))
		m, err := Open(archive, 1)
		if err == nil {
			m.window = 2 * laneCount
			_, err = m.Admit(nil, numbered(350, 1000, 1), &processors.Effects{})
		}
		if err != nil {
			require.ErrorContains(t, err, "damaged")
		}
	})
}
