// Package storetest is the test suite that every state.Store must pass.
package storetest

import (
	"crypto/rand"
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Backend is a kind of store under test.
type Backend struct {
	// Open returns the named deployment's store, in a place that all calls share. The suite
	// closes each store before it opens the next.
	Open func(name string) (state.Store, error)
	// KeepsFeed is false if Follow may answer every change with ErrGap.
	KeepsFeed bool
}

// Run runs the suite.
func Run(t *testing.T, backend Backend) {
	for name, test := range map[string]func(*Owner){
		"NewShardIsEmpty": newShardIsEmpty, "FencedByToken": fencedByToken, "FencedByNumber": fencedByNumber,
		"OneOfRivalsCommits": oneOfRivalsCommits, "ReadersSeeWholeCommits": readersSeeWholeCommits, "Outboxes": outboxes,
		"MatchesAMap": matchesAMap, "LargeCommit": largeCommit, "Gaps": gaps, "ReadsAreFenced": readsAreFenced,
		"DropsTables": dropsTables, "GetsFromSeveralTables": getsFromSeveralTables,
		"GrowsAndShrinks": growsAndShrinks, "ReadersMissNothing": readersMissNothing, "ManyTables": manyTables,
		"Follow": func(o *Owner) { follow(o, backend.KeepsFeed) },
	} {
		t.Run(name, func(t *testing.T) {
			store := backend.open(t, rand.Text())
			defer func() { require.NoError(t, errors.Join(store.Clear(t.Context()), store.Close())) }()
			test(Claim(t, store.Shard(schemas.TopicLabels, 0)))
		})
	}
	t.Run("ClearLeavesOthersAlone", backend.clearLeavesOthersAlone)
}

func (b Backend) open(t *testing.T, name string) state.Store {
	t.Helper()
	store, err := b.Open(name)
	require.NoError(t, err)
	return store
}

// Owner drives a shard as its owner would.
type Owner struct {
	state.Shard
	T     *testing.T
	Token string
	// Number is that of the last commit that succeeded.
	Number uint64
}

// Claim takes a shard over.
func Claim(t *testing.T, shard state.Shard) *Owner {
	t.Helper()
	token := rand.Text()
	head, err := shard.Claim(t.Context(), token)
	require.NoError(t, err)
	return &Owner{Shard: shard, T: t, Token: token, Number: head.Checkpoint.Number}
}

// Try fills in the fence, and the next number if the commit has none, and commits.
func (o *Owner) Try(commit state.Commit) error {
	commit.Owner, commit.Previous = o.Token, o.Number
	if commit.Checkpoint.Number == 0 {
		commit.Checkpoint.Number = o.Number + 1
	}
	err := o.Commit(o.T.Context(), &commit)
	if err == nil {
		o.Number = commit.Checkpoint.Number
	}
	return err
}

// Must is Try for a commit that has to succeed.
func (o *Owner) Must(commit state.Commit) {
	o.T.Helper()
	require.NoError(o.T, o.Try(commit))
}

// Write returns a commit that puts the value under "key" in the tables "own" and "shared",
// and in its outbox.
func Write(value string) state.Commit {
	return state.Commit{
		Entries: []schemas.Entry{{Table: "own", Key: "key", Value: []byte(value)}},
		Shared:  []schemas.Entry{{Table: "shared", Key: "key", Value: []byte(value)}},
		Outbox:  []byte(value),
	}
}

// Expect checks that the shard holds exactly the given number of Writes, the last of this value.
func (o *Owner) Expect(writes uint64, value string) {
	o.T.Helper()
	head := o.head()
	stored, err := o.Outboxes(o.T.Context(), 0)
	require.NoError(o.T, err)
	if head.Checkpoint.Number != writes || head.Sequence != writes || uint64(len(stored)) != writes || string(stored[writes-1].Data) != value {
		o.T.Fatalf("want %d writes up to %q, got %+v and the outboxes %.40v", writes, value, head, stored)
	}
	o.ExpectTable("own", map[string]string{"key": value})
	o.ExpectTable("shared", map[string]string{"key": value})
}

func (o *Owner) head() state.Head {
	o.T.Helper()
	head, err := o.Head(o.T.Context())
	require.NoError(o.T, err)
	return head
}

// ExpectTable compares both Scan and Get with want.
func (o *Owner) ExpectTable(table string, want map[string]string) {
	o.T.Helper()
	scanned, keys := map[string]string{}, []string{"absent"}
	for cursor, first := "", true; first || cursor != ""; first = false {
		page, next, err := o.Scan(table, cursor, 3+len(want)/4)
		require.NoError(o.T, err)
		for _, entry := range page {
			scanned[entry.Key], keys = string(entry.Value), append(keys, entry.Key)
		}
		cursor = next
	}
	values, err := o.Get(table, keys)
	require.NoError(o.T, err)
	if !maps.Equal(scanned, want) || len(values) != len(keys) || values[0] != nil {
		o.T.Fatalf("table %s has %d entries that are not the %d wanted", table, len(scanned), len(want))
	}
	for i, key := range keys {
		if string(values[i]) != want[key] {
			o.T.Fatalf("%s %q is %q, want %q", table, key, values[i], want[key])
		}
	}
}
