package consumers

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// archive is how a processor reads one shard, for that shard's steps, for the others' and for
// queries. Each read is fenced by a claim under which the shard was seen to be usable, so none
// meets a restored backup of an earlier format, or tables that are half rewritten.
//
// When the claim changes, reading goes on under the new one, so that the other shards need not
// stop. An owner must then not commit, which it learns from under.
type archive struct {
	deployment Deployment
	shard      state.Shard
	under      atomic.Pointer[claimed]
}

// claimed is a shard's tables under one claim.
type claimed struct {
	state.Tables
	token string
	// ours is set if this process made the claim.
	ours bool
}

// vouches reports whether a shard is usable for as long as the claim holds. A shard that nobody
// has claimed has no fence, and a failover can take a rewrite's claim back to before it finished.
func (c *claimed) vouches() bool { return c.token != "" && !strings.HasPrefix(c.token, rewritePrefix) }

func newArchive(d Deployment, shard state.Shard, owner string) *archive {
	a := &archive{deployment: d, shard: shard}
	a.follow(owner)
	return a
}

// follow reads under someone else's claim from now on.
func (a *archive) follow(owner string) { a.under.Store(a.claimedBy(owner)) }

func (a *archive) claimedBy(token string) *claimed {
	return &claimed{Tables: a.shard.Owned(token), token: token}
}

// own reads under this process's claim from now on, and reports whether the last was one too.
func (a *archive) own(token string) (now *claimed, unbroken bool) {
	now = a.claimedBy(token)
	now.ours = true
	return now, a.under.Swap(now).ours
}

func (a *archive) read(from func(state.Tables) error) error {
	const attempts = 3
	for range attempts {
		tables := a.under.Load()
		readErr := from(tables)
		if tables.vouches() && !errors.Is(readErr, state.ErrFenced) {
			return readErr
		}
		head, err := a.shard.Head(context.Background())
		if err != nil {
			return err
		}
		if err := a.deployment.checkUsable(&head.Checkpoint); err != nil {
			return err
		}
		if !tables.vouches() && head.Owner == tables.token {
			return readErr
		}
		a.under.CompareAndSwap(tables, a.claimedBy(head.Owner))
	}
	return state.ErrFenced
}

func (a *archive) Get(table string, keys []string) (values [][]byte, err error) {
	err = a.read(func(tables state.Tables) (err error) {
		values, err = tables.Get(table, keys)
		return err
	})
	return values, err
}

func (a *archive) GetAll(lookups []schemas.Lookup) error {
	return a.read(func(tables state.Tables) error { return tables.GetAll(lookups) })
}

func (a *archive) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	err = a.read(func(tables state.Tables) (err error) {
		page, next, err = tables.Scan(table, cursor, limit)
		return err
	})
	return page, next, err
}
