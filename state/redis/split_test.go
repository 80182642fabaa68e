package redis

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

// A grower adds entries to one table of a shard whose hashes are small.
type grower struct {
	*storetest.Owner
	shard *shard
	table string
	want  map[string]string
}

func newGrower(t *testing.T, pipeline schemas.Topic, table string) *grower {
	store := newShard(t, Config{URL: anyServer(t)}).Store
	store.hashBytes = smallHash
	s := store.Shard(pipeline, 0).(*shard)
	return &grower{Owner: storetest.Claim(t, s), shard: s, table: table, want: map[string]string{}}
}

func (g *grower) add(count, size int) {
	var commit state.Commit
	for range count {
		entry := schemas.Entry{Table: g.table, Key: strconv.Itoa(len(g.want)), Value: make([]byte, size)}
		g.want[entry.Key] = string(entry.Value)
		commit.Entries = append(commit.Entries, entry)
	}
	g.Must(commit)
}

func (g *grower) layout() layout {
	stored, err := parseLayouts(g.shard.client().HGetAll(g.T.Context(), g.shard.key(layoutsName)).Val())
	require.NoError(g.T, err)
	return stored.of(g.table)
}

func (g *grower) growUntil(want routing) {
	for g.layout().routing != want {
		require.Less(g.T, len(g.want), 10_000, "the layout is still %v", g.layout())
		g.add(10, 20)
	}
}

// names returns those of the shard's keys.
func (g *grower) names() (names []string) {
	for _, key := range g.shard.client().Keys(g.T.Context(), "*").Val() {
		names = append(names, strings.TrimPrefix(key, g.shard.key("")))
	}
	return names
}

func TestNoHashGrowsFarPastTheLimit(t *testing.T) {
	for _, size := range []int{20, 400} {
		g := newGrower(t, schemas.TopicLabels, "own")
		most := smallHash / (size + entryOverhead)
		for len(g.want) < 40*most {
			g.add(most/4, size)
		}
		for _, name := range g.layout().hashes(g.table) {
			require.Less(t, g.shard.client().HLen(t.Context(), g.shard.key(name)).Val(), int64(2*most), name)
		}
		require.Equal(t, 256, g.layout().parts)
		g.ExpectTable(g.table, g.want)
	}
}

func TestOneLargeEntryDoesNotSplitATable(t *testing.T) {
	g := newGrower(t, schemas.TopicLabels, "own")
	g.add(1, 2*smallHash)
	g.add(50, 20)
	require.Equal(t, routing{parts: 1}, g.layout().routing)
}

func TestDocumentedTablesStayWhole(t *testing.T) {
	for _, table := range []string{"users", "videos"} {
		g := newGrower(t, schemas.TopicSessions, table)
		g.add(1000, 92)
		g.add(1000, 92)
		require.EqualValues(t, 2000, g.shard.client().HLen(t.Context(), "{"+g.shard.name+":sessions:0}:t:"+table).Val())
	}
}

func TestAHugeHashIsSplitFinelyAtOnce(t *testing.T) {
	g := newGrower(t, schemas.TopicLabels, "own")
	g.add(2000, 20)
	require.Equal(t, routing{parts: 256, old: 1}, g.layout().routing)
	g.ExpectTable(g.table, g.want)
}

func TestASplitOutlivesAMeaninglessCursor(t *testing.T) {
	g := newGrower(t, schemas.TopicLabels, "own")
	g.add(200, 100)
	l := g.layout()
	l.cursor = 1<<30 - 1
	require.NoError(t, g.shard.client().HSet(t.Context(), g.shard.key(layoutsName), g.table, l.String()).Err())
	g.growUntil(routing{parts: l.parts})
	require.NotContains(t, g.names(), "t:own")
	g.ExpectTable(g.table, g.want)
}

// stages are the routings that a growing table goes through.
var stages = []routing{{parts: 1}, {parts: 16, old: 1}, {parts: 16}, {parts: 256, old: 16}}

func TestAReaderOnAnotherInstanceCatchesUp(t *testing.T) {
	g := newGrower(t, schemas.TopicLabels, "own")
	other := storetest.Owner{Shard: g.shard.Shard(schemas.TopicLabels, 0), T: t}
	for _, stage := range stages {
		g.growUntil(stage)
		values, err := other.Get(g.table, []string{strconv.Itoa(len(g.want) - 1)})
		require.NoError(t, err)
		require.Len(t, values[0], len(g.want[strconv.Itoa(len(g.want)-1)]))
		other.ExpectTable(g.table, g.want)
	}
	g.Must(state.Commit{Dropped: []string{g.table}, Entries: storetest.Write("new").Entries})
	other.ExpectTable(g.table, map[string]string{"key": "new"})
}

func TestAnEmptiedTableLeavesNoTrace(t *testing.T) {
	for _, stage := range stages {
		for _, drop := range []bool{false, true} {
			g := newGrower(t, schemas.TopicLabels, "secret")
			g.add(1, 20)
			g.growUntil(stage)
			commit := state.Commit{Dropped: []string{g.table}}
			if !drop {
				commit.Dropped = nil
				for key := range g.want {
					commit.Entries = append(commit.Entries, schemas.Entry{Table: g.table, Key: key})
				}
			}
			g.Must(commit)
			require.ElementsMatch(t, []string{headName, begunName}, g.names())
			require.ElementsMatch(t, []string{"format", "owner", "number", "revision", "checkpoint", "sequence"},
				g.shard.client().HKeys(t.Context(), g.shard.key(headName)).Val())
		}
	}
}

func TestDamageToASplitTableIsNoticed(t *testing.T) {
	for _, deleted := range []string{layoutsName, "t:own", hashName("own", 16, partOf("0", 16))} {
		for _, commitFirst := range []bool{false, true} {
			g := newGrower(t, schemas.TopicLabels, "own")
			g.growUntil(routing{parts: 16, old: 1})
			first := []schemas.Entry{{Table: g.table, Key: "0", Value: []byte("again")}}
			if deleted != "t:own" {
				g.Must(state.Commit{Entries: first})
			}
			require.EqualValues(t, 1, g.shard.client().Del(t.Context(), g.shard.key(deleted)).Val())
			if commitFirst {
				expectPermanent(t, g.Try(state.Commit{Entries: first}), "damaged")
			}
			_, err := g.Get(g.table, []string{"0"})
			expectPermanent(t, err, "damaged")
			expectDamaged(t, g.shard)
		}
	}
}

func FuzzCursorsAndLayouts(f *testing.F) {
	for _, seed := range []string{"", "7", "16-3-99", "16-16-0", "0-0-0", "16--1-0", "16 1 0 5 200", "0 0 0 0 0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if place, err := parseCursor(text); err == nil {
			again, err := parseCursor(place.String())
			require.NoError(t, err)
			require.Equal(t, place, again)
			require.Less(t, uint(place.part), uint(place.parts))
		}
		if stored, err := parseLayouts(map[string]string{"table": text}); err == nil {
			l := stored.of("table")
			require.Less(t, partOf(text, l.first()), l.parts)
			require.Positive(t, l.entrySize)
		}
	})
}
