package storetest

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// shapes are those of a commit under a backlog: of one project, of many, and of very many.
var shapes = []struct{ tables, entries int }{{1, 12_000}, {3000, 4}, {30_000, 1}}

// Bench times commits of new entries, and reads of absent ones. It calls measure when each
// benchmark begins, and what that returns when it ends.
func Bench(b *testing.B, store state.Store, measure func(*testing.B) func()) {
	for _, shape := range shapes {
		name := strconv.Itoa(shape.tables) + "x" + strconv.Itoa(shape.entries)
		shard := store.Shard(schemas.TopicLabels, 0)
		_, err := shard.Claim(b.Context(), name)
		require.NoError(b, err)
		commit := state.Commit{Owner: name, Outbox: make([]byte, 1<<20)}
		var lookups []schemas.Lookup
		for i := range shape.tables {
			lookup := schemas.Lookup{Table: "tasks/project" + strconv.Itoa(i)}
			for j := range shape.entries {
				lookup.Keys = append(lookup.Keys, "absent"+strconv.Itoa(j))
				commit.Entries = append(commit.Entries, schemas.Entry{Table: lookup.Table, Value: make([]byte, 150)})
			}
			lookups = append(lookups, lookup)
		}
		b.Run("Commit/"+name, func(b *testing.B) {
			defer measure(b)()
			for b.Loop() {
				commit.Previous = commit.Checkpoint.Number
				commit.Checkpoint = state.Checkpoint{Number: commit.Previous + 1, Published: commit.Previous}
				for i := range commit.Entries {
					commit.Entries[i].Key = strconv.Itoa(int(commit.Previous)*len(commit.Entries) + i)
				}
				require.NoError(b, shard.Commit(b.Context(), &commit))
			}
		})
		b.Run("GetAll/"+name, func(b *testing.B) {
			defer measure(b)()
			for b.Loop() {
				require.NoError(b, shard.Owned(name).GetAll(lookups))
			}
		})
		require.NoError(b, store.Clear(b.Context()))
	}
}
