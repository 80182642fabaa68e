package storetest

import (
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

func (o *Owner) expectNames(want ...string) {
	o.T.Helper()
	names, err := o.TableNames(o.T.Context())
	require.NoError(o.T, err)
	require.Equal(o.T, want, names)
}

func dropsTables(o *Owner) {
	o.expectNames()
	o.Must(Write("first"))
	o.Must(state.Commit{Entries: numbered(3000, []byte("old"))})
	o.expectNames("own", "shared")

	o.Must(state.Commit{Dropped: []string{"absent", "own", "own"}, Entries: numbered(1, []byte("new"))})
	o.ExpectTable("own", map[string]string{"0": "new"})
	o.expectNames("own", "shared")

	o.Must(state.Commit{Dropped: []string{"shared"}})
	o.ExpectTable("shared", nil)
	o.expectNames("own")

	o.Must(state.Commit{Entries: numbered(1, nil)})
	Claim(o.T, o.Shard).expectNames()
}

func getsFromSeveralTables(o *Owner) {
	o.Must(Write("value"))
	value := []byte("value")
	lookups := []schemas.Lookup{
		{Table: "own", Keys: []string{"absent", "key", "key"}},
		{Table: "absent", Keys: []string{"key"}, Values: [][]byte{value, value}},
		{Table: "own"},
		{Table: "shared", Keys: []string{"key"}},
		{Table: "own", Keys: []string{"key"}},
	}
	require.NoError(o.T, o.Owned(o.Token).GetAll(lookups))
	for i, want := range [][][]byte{{nil, value, value}, {nil}, {}, {value}, {value}} {
		require.Equal(o.T, want, lookups[i].Values)
	}
	Claim(o.T, o.Shard)
	require.ErrorIs(o.T, o.Owned(o.Token).GetAll(lookups), state.ErrFenced)
}
