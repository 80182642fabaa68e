package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

func newShardIsEmpty(o *Owner) {
	stored, err := o.Outboxes(o.T.Context(), 0)
	if head := o.head(); err != nil || len(stored) != 0 || !reflect.DeepEqual(head, state.Head{Owner: o.Token}) {
		o.T.Fatalf("a new shard has %+v and the outboxes %v, %v", head, stored, err)
	}
	o.ExpectTable("own", nil)
}

func (o *Owner) expectFenced() {
	o.T.Helper()
	if err := o.Try(Write("fenced")); !errors.Is(err, state.ErrFenced) {
		o.T.Fatalf("want ErrFenced, got %v", err)
	}
}

func fencedByToken(old *Owner) {
	old.Must(Write("old"))
	successor := Claim(old.T, old.Shard)
	old.expectFenced()
	successor.Expect(1, "old")
	successor.Must(Write("new"))
	successor.Expect(2, "new")
}

func readsAreFenced(old *Owner) {
	old.Must(Write("old"))
	expect := func(reader *Owner, want error) {
		for _, table := range []string{"own", "absent"} {
			values, getErr := reader.Owned(reader.Token).Get(table, []string{"key"})
			page, _, scanErr := reader.Owned(reader.Token).Scan(table, "", 10)
			if !errors.Is(getErr, want) || !errors.Is(scanErr, want) || want == nil && table == "own" && (len(page) != 1 || string(values[0]) != "old") {
				old.T.Fatalf("read %q, %v and %v, %v; want the error %v", values, getErr, page, scanErr, want)
			}
		}
	}
	expect(old, nil)
	expect(Claim(old.T, old.Shard), nil)
	expect(old, state.ErrFenced)
}

// The numbers are too close for a float to tell apart.
func fencedByNumber(o *Owner) {
	const number = 1 << 60
	want := state.Checkpoint{
		Number: number, Writer: o.Token, Parent: "parent", Shards: 4, Published: 7, Recovering: true, Counts: state.Counts{Events: 1},
		Positions: []state.Position{{Input: state.Input{Topic: schemas.TopicLabels, Partition: 2}, TopicID: "id", Next: math.MaxInt64, Records: 3}},
	}
	o.Must(state.Commit{Checkpoint: want})
	for _, o.Number = range []uint64{0, number - 1, number + 1} {
		o.expectFenced()
	}
	if got := o.head().Checkpoint; !reflect.DeepEqual(got, want) {
		o.T.Fatalf("the checkpoint is %+v, want %+v", got, want)
	}
	o.ExpectTable("own", nil)
}

func oneOfRivalsCommits(o *Owner) {
	for round := range uint64(10) {
		winners := make(chan string, 4)
		var rivals sync.WaitGroup
		for i := range cap(winners) {
			rival := Owner{Shard: o.Shard, T: o.T, Token: o.Token, Number: round}
			rivals.Go(func() {
				if err := rival.Try(Write(strconv.Itoa(i))); err == nil {
					winners <- strconv.Itoa(i)
				} else if !errors.Is(err, state.ErrFenced) {
					o.T.Error(err)
				}
			})
		}
		rivals.Wait()
		if len(winners) != 1 {
			o.T.Fatalf("%d rivals committed", len(winners))
		}
		o.Expect(round+1, <-winners)
	}
}

func numbered(count int, value []byte) (entries []schemas.Entry) {
	for i := range count {
		entries = append(entries, schemas.Entry{Table: "own", Key: strconv.Itoa(i), Value: value})
	}
	return entries
}

func readersSeeWholeCommits(o *Owner) {
	const count, rounds = 5000, 5 // more than one command carries
	done := make(chan error, 1)
	go func() {
		var err error
		for round := range byte(rounds) {
			err = errors.Join(err, o.Try(state.Commit{Entries: numbered(count, []byte{round})}))
		}
		done <- err
	}()
	// Whichever end a commit starts from, a later read must not be older than an earlier one.
	var newest []byte
	for i := 0; len(done) == 0; i++ {
		values, err := o.Get("own", []string{strconv.Itoa(i % 2 * (count - 1))})
		if err != nil || bytes.Compare(values[0], newest) < 0 {
			o.T.Errorf("read %v after %v: %v", values, newest, err)
			break
		}
		newest = values[0]
	}
	require.NoError(o.T, <-done)
}

func outboxes(o *Owner) {
	expect := func(after uint64, want ...uint64) {
		o.T.Helper()
		stored, err := o.Outboxes(o.T.Context(), after)
		require.NoError(o.T, err)
		var got []uint64
		for _, outbox := range stored {
			if got = append(got, outbox.Number); string(outbox.Data) != fmt.Sprint(outbox.Number) {
				o.T.Fatalf("outbox %d holds %q", outbox.Number, outbox.Data)
			}
		}
		if !reflect.DeepEqual(got, want) {
			o.T.Fatalf("after %d are the outboxes %v, want %v", after, got, want)
		}
	}
	for _, number := range []uint64{2, 9, 10, 11, 300} {
		o.Must(state.Commit{Checkpoint: state.Checkpoint{Number: number}, Outbox: fmt.Append(nil, number)})
	}
	expect(0, 2, 9, 10, 11, 300)
	expect(10, 11, 300)
	o.Must(state.Commit{Checkpoint: state.Checkpoint{Published: 10}})
	expect(0, 11, 300)
	// An idle owner trims without taking a new number.
	o.Must(state.Commit{Checkpoint: state.Checkpoint{Number: o.Number, Published: o.Number}})
	expect(0)
	Claim(o.T, o.Shard)
}

func matchesAMap(o *Owner) {
	random := rand.New(rand.NewPCG(1, 2))
	tables, keys := []string{"a", "a:b", "{é}"}, []string{"k", "k\x00", "\xff", "*", "é \r\n", "0", "1", "2"}
	want := map[string]map[string]string{"a": {}, "a:b": {}, "{é}": {}}
	for range 40 {
		var commit state.Commit
		for _, pick := range random.Perm(len(tables) * len(keys))[:random.IntN(20)] {
			entry := schemas.Entry{Table: tables[pick%len(tables)], Key: keys[pick/len(tables)]}
			delete(want[entry.Table], entry.Key)
			if random.IntN(3) > 0 {
				entry.Value = []byte{0, byte(random.Uint32())}
				want[entry.Table][entry.Key] = string(entry.Value)
			}
			commit.Entries = append(commit.Entries, entry)
		}
		o.Must(commit)
		for _, table := range tables {
			o.ExpectTable(table, want[table])
		}
		o = Claim(o.T, o.Shard)
	}
}

func largeCommit(o *Owner) {
	const count = 30_000
	commit := state.Commit{Entries: numbered(count, []byte("value")), Outbox: make([]byte, 8<<20)}
	want := map[string]string{}
	for _, entry := range commit.Entries {
		want[entry.Key] = "value"
	}
	o.Must(commit)
	o.ExpectTable("own", want)
	if stored, err := o.Outboxes(o.T.Context(), 0); err != nil || len(stored) != 1 || !bytes.Equal(stored[0].Data, commit.Outbox) {
		o.T.Fatalf("the large outbox came back changed: %v", err)
	}
	o.Must(state.Commit{Entries: numbered(count, nil)})
	o.ExpectTable("own", nil)
}

func follow(o *Owner, keepsFeed bool) {
	since, entries, err := o.Follow(o.T.Context(), o.head())
	if err != nil || len(entries) != 0 {
		o.T.Fatalf("following no change: %v, %v", entries, err)
	}
	want := []schemas.Entry{Write("first").Shared[0], {Table: "shared", Key: "key"}}
	o.Must(Write("first"))
	o.Must(state.Commit{Entries: numbered(1, []byte("not shared"))})
	o.Must(state.Commit{Shared: want[1:]})
	head, entries, err := o.Follow(o.T.Context(), since)
	if head.Sequence != 2 || head.Checkpoint.Number != 3 {
		o.T.Fatalf("followed to %+v", head)
	}
	if allowedGap := !keepsFeed && errors.Is(err, state.ErrGap); !allowedGap && (err != nil || !reflect.DeepEqual(entries, want)) {
		o.T.Fatalf("followed %v, %v; want %v", entries, err, want)
	}
}

func gaps(o *Owner) {
	expectGap := func(why string, since state.Head) {
		if head, _, err := o.Follow(o.T.Context(), since); !errors.Is(err, state.ErrGap) || !reflect.DeepEqual(head, o.head()) {
			o.T.Errorf("%s: %+v, %v", why, head, err)
		}
	}
	before := o.head()
	o.Must(Write("a"))
	expectGap("a change made before anyone followed", before)
	expectGap("state that went back", state.Head{Owner: o.Token, Sequence: 2})
	before = o.head()
	Claim(o.T, o.Shard)
	expectGap("a new owner", before)
}

// clearLeavesOthersAlone also shows that shards are apart, and outlive their connection.
func (b Backend) clearLeavesOthersAlone(t *testing.T) {
	each := func(name string, visit func(store state.Store, shard state.Shard, value string)) {
		store := b.open(t, name)
		defer func() { require.NoError(t, store.Close()) }()
		for _, pipeline := range []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions} {
			for number := range 11 {
				visit(store, store.Shard(pipeline, number), fmt.Sprint(name, pipeline, number))
			}
		}
	}
	cleared := strconv.FormatUint(rand.Uint64(), 36)
	others := []string{cleared + "-2", "x" + cleared}
	for _, name := range append(others, cleared) {
		each(name, func(_ state.Store, shard state.Shard, value string) { Claim(t, shard).Must(Write(value)) })
	}
	store := b.open(t, cleared)
	require.NoError(t, errors.Join(store.CheckClear(t.Context()), store.Clear(t.Context()), store.Close()))
	each(cleared, func(_ state.Store, shard state.Shard, _ string) { newShardIsEmpty(Claim(t, shard)) })
	for _, name := range others {
		each(name, func(_ state.Store, shard state.Shard, value string) { Claim(t, shard).Expect(1, value) })
	}
}
