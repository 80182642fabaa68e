package consumers

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/state"
)

// A migration and a reshard both replace all of a shard's tables, perhaps by others of the same
// names. They do so in bounded commits, and can be cut after any:
//
//  1. The new entries are staged, as numbered pages in one table. The old tables stay valid.
//  2. The last page seals the shard. From here on the work is finished, and not begun again.
//  3. The old tables are dropped.
//  4. Each page is moved into the tables that it names.
//  5. The new checkpoint makes the shard usable.

const stagedTable = "staged"

// rewritePrefix begins the token of a rewrite's claim.
const rewritePrefix = "rewrite-"

// rewrite is one claim on a shard whose tables are being replaced.
type rewrite struct {
	shard state.Shard
	token string
	// checkpoint is the last one committed, and progress what the next will say.
	checkpoint state.Checkpoint
	progress   state.Rewriting
	// page holds the entries that are not yet staged.
	page []byte
}

func claimRewrite(ctx context.Context, shard state.Shard) (*rewrite, error) {
	token := rewritePrefix + rand.Text()
	head, err := shard.Claim(ctx, token)
	return &rewrite{shard: shard, token: token, checkpoint: head.Checkpoint, progress: head.Checkpoint.Rewriting}, err
}

// commit counts in the checkpoint's number, so that the fence notices a commit that a failover lost.
func (r *rewrite) commit(ctx context.Context, commit state.Commit) error {
	commit.Checkpoint = r.checkpoint
	commit.Checkpoint.Number++
	commit.Checkpoint.Rewriting = r.progress
	return r.store(ctx, commit)
}

func (r *rewrite) store(ctx context.Context, commit state.Commit) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	commit.Owner, commit.Previous = r.token, r.checkpoint.Number
	if err := r.shard.Commit(ctx, &commit); err != nil {
		return err
	}
	r.checkpoint = commit.Checkpoint
	return nil
}

// original returns the checkpoint as it was before any rewriting.
func (r *rewrite) original() state.Checkpoint {
	original := r.checkpoint
	if original.Rewriting.Begun {
		original.Number = original.Rewriting.Number
	}
	original.Rewriting = state.Rewriting{}
	return original
}

// abandon drops what is staged, and ends the claim.
func (r *rewrite) abandon(ctx context.Context) error {
	return r.store(ctx, state.Commit{Checkpoint: r.original(), Dropped: []string{stagedTable}})
}

// install takes a sealed shard through the remaining steps, and ends the claim.
func (r *rewrite) install(ctx context.Context, final state.Checkpoint) error {
	if r.progress.Installed == 0 {
		if err := r.dropOldTables(ctx); err != nil {
			return err
		}
	}
	for r.progress.Installed < r.progress.Pages {
		if err := r.installPage(ctx); err != nil {
			return err
		}
	}
	return r.store(ctx, state.Commit{Checkpoint: final})
}

func (r *rewrite) dropOldTables(ctx context.Context) error {
	const tablesPerCommit = 64
	tables, err := r.shard.TableNames(ctx)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(table string) bool { return table == stagedTable })
	for some := range slices.Chunk(tables, tablesPerCommit) {
		if err := r.commit(ctx, state.Commit{Dropped: some}); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) installPage(ctx context.Context) error {
	key := strconv.Itoa(r.progress.Installed)
	pages, err := r.shard.Owned(r.token).Get(stagedTable, []string{key})
	if err != nil {
		return err
	}
	entries, err := decodePage(pages[0])
	if err != nil {
		// After a failover the page may not be there yet.
		if head, headErr := r.shard.Head(ctx); headErr != nil || head.Checkpoint.Number != r.checkpoint.Number {
			return state.ErrFenced
		}
		return fmt.Errorf("entry %s of table %q: %w", key, stagedTable, err)
	}
	r.progress.Installed++
	return r.commit(ctx, state.Commit{Entries: append(entries, pageEntry(key, nil))})
}
