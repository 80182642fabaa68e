package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// A pagedScan takes one page between commits, and keeps the keys that it still owes.
type pagedScan struct {
	cursor string
	owed   map[string]string
}

func (s *pagedScan) step(o *Owner, want map[string]string, limit int) {
	if s.cursor == "" {
		s.owed = maps.Clone(want)
	}
	maps.DeleteFunc(s.owed, func(key, _ string) bool { return want[key] == "" })
	page, next, err := o.Scan("own", s.cursor, limit)
	require.NoError(o.T, err)
	for _, entry := range page {
		require.Equal(o.T, want[entry.Key], string(entry.Value))
		delete(s.owed, entry.Key)
	}
	if s.cursor = next; next == "" {
		require.Empty(o.T, s.owed, "the scan missed these")
	}
}

// growsAndShrinks takes a table through whatever forms the store has for it, with scans under way.
func growsAndShrinks(o *Owner) {
	const rounds, keys = 120, 4000
	random := rand.New(rand.NewPCG(3, 4))
	want := map[string]string{}
	scans := make([]pagedScan, 3)
	for round := range rounds {
		var commit state.Commit
		for _, key := range random.Perm(keys)[:random.IntN(4+round)] {
			entry := schemas.Entry{Table: "own", Key: strconv.Itoa(key)}
			delete(want, entry.Key)
			if random.IntN(5) > 0 {
				entry.Value = bytes.Repeat([]byte{byte(round)}, 1+random.IntN(100))
				want[entry.Key] = string(entry.Value)
			}
			commit.Entries = append(commit.Entries, entry)
		}
		o.Must(commit)
		for i := range scans {
			scans[i].step(o, want, 1+20*i*i)
		}
		if round%20 == 0 {
			o = Claim(o.T, o.Shard)
			o.ExpectTable("own", want)
		}
	}
	for i := range scans {
		for scans[i].cursor != "" {
			scans[i].step(o, want, keys)
		}
	}
	o.ExpectTable("own", want)
	for half := range slices.Chunk(numbered(keys, nil), keys/2) {
		o.expectNames("own")
		o.Must(state.Commit{Entries: half})
	}
	o.expectNames()
}

// readersMissNothing reads a table's first entries while it grows to many times their number.
func readersMissNothing(o *Owner) {
	const first = 40
	entries := numbered(3000, []byte("value"))
	var keys []string
	for _, entry := range entries[:first] {
		keys = append(keys, entry.Key)
	}
	get := func() error {
		values, err := o.Get("own", keys)
		if err == nil && slices.ContainsFunc(values, func(value []byte) bool { return value == nil }) {
			return fmt.Errorf("got %q", values)
		}
		return err
	}
	scan := func() error {
		missing := slices.Clone(keys)
		err := processors.ScanAll(o, "own", func(key string, _ []byte) error {
			missing = slices.DeleteFunc(missing, func(other string) bool { return other == key })
			return nil
		})
		if err == nil && len(missing) > 0 {
			return fmt.Errorf("a scan missed %q", missing)
		}
		return err
	}
	o.Must(state.Commit{Entries: entries[:first]})
	group, growing := errgroup.WithContext(o.T.Context())
	for _, read := range []func() error{get, scan} {
		group.Go(func() (err error) {
			for err == nil && growing.Err() == nil {
				err = read()
			}
			return err
		})
	}
	grown := errors.New("the table has grown")
	group.Go(func() error {
		for chunk := range slices.Chunk(entries[first:], 25) {
			if err := o.Try(state.Commit{Entries: chunk}); err != nil {
				return err
			}
		}
		return grown
	})
	require.ErrorIs(o.T, group.Wait(), grown)
}

func manyTables(o *Owner) {
	var commit state.Commit
	var lookups []schemas.Lookup
	var names []string
	for i := range 5000 {
		name := "tasks/" + strconv.Itoa(i)
		names = append(names, name)
		commit.Entries = append(commit.Entries, schemas.Entry{Table: name, Key: "key", Value: []byte(name)})
		lookups = append(lookups, schemas.Lookup{Table: name, Keys: []string{"key", "absent"}})
	}
	o.Must(commit)
	o = Claim(o.T, o.Shard)
	require.NoError(o.T, o.GetAll(lookups))
	for _, lookup := range lookups {
		require.Equal(o.T, [][]byte{[]byte(lookup.Table), nil}, lookup.Values)
	}
	slices.Sort(names)
	o.expectNames(names...)
	o.Must(state.Commit{Dropped: names[1:]})
	o.expectNames(names[0])
}
