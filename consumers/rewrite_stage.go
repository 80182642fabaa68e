package consumers

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// A page is staged once it has pageBytes, or less if the shards' pages would pass stagingBytes together.
var pageBytes, stagingBytes = 512 << 10, 64 << 20

// begin starts staging afresh. shards is the number that a reshard aims at, or zero in a migration.
func (r *rewrite) begin(ctx context.Context, shards int) error {
	r.progress = state.Rewriting{Begun: true, Number: r.original().Number, Shards: shards}
	return r.commit(ctx, state.Commit{Dropped: []string{stagedTable}})
}

// stage runs the job, and seals each shard. to has a place for each, which is nil if it must not be written.
func stage(ctx context.Context, rewriter processors.Rewriter, job processors.Rewrite, to []*rewrite) error {
	var writing sync.Mutex
	full := min(pageBytes, stagingBytes/job.Shards)
	job.Write = func(shard int, entries []schemas.Entry) error {
		if shard < 0 || shard >= job.Shards || to[shard] == nil {
			return fmt.Errorf("the processor wrote to shard %d, which is not being rewritten", shard)
		}
		writing.Lock()
		defer writing.Unlock()
		return to[shard].write(ctx, entries, full)
	}
	if err := rewriter.Rewrite(job); err != nil {
		return err
	}
	for _, r := range to {
		if r == nil {
			continue
		}
		r.progress.Sealed = true
		if err := r.stagePage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) write(ctx context.Context, entries []schemas.Entry, full int) error {
	for i := range entries {
		r.page = appendToPage(r.page, &entries[i])
		if len(r.page) < full {
			continue
		}
		if err := r.stagePage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) stagePage(ctx context.Context) error {
	var commit state.Commit
	if len(r.page) > 0 {
		commit.Entries = []schemas.Entry{pageEntry(strconv.Itoa(r.progress.Pages), r.page)}
		r.progress.Pages++
		r.page = r.page[:0]
	}
	return r.commit(ctx, commit)
}

func pageEntry(key string, page []byte) schemas.Entry {
	return schemas.Entry{Table: stagedTable, Key: key, Value: page}
}

// appendToPage writes the table, the key, and then 0 for a deletion, or 1 and the value.
func appendToPage(page []byte, entry *schemas.Entry) []byte {
	page = schemas.AppendFrame(schemas.AppendFrame(page, entry.Table), entry.Key)
	if entry.Value == nil {
		return binary.AppendUvarint(page, 0)
	}
	return schemas.AppendFrame(binary.AppendUvarint(page, 1), entry.Value)
}

// decodePage returns the last entry of each key, since a commit takes none twice.
func decodePage(page []byte) (entries []schemas.Entry, err error) {
	if len(page) == 0 {
		return nil, schemas.ErrTruncated
	}
	places := map[[2]string]int{}
	fields := schemas.FrameReader{Rest: page}
	for fields.More() {
		entry := schemas.Entry{Table: string(fields.Bytes()), Key: string(fields.Bytes())}
		if fields.Uint() != 0 {
			entry.Value = fields.Bytes()
		}
		name := [2]string{entry.Table, entry.Key}
		if place, seen := places[name]; seen {
			entries[place] = entry
			continue
		}
		places[name] = len(entries)
		entries = append(entries, entry)
	}
	return entries, fields.Err
}

// noRewriter stands in for a processor that is no Rewriter.
type noRewriter struct{}

func (noRewriter) Rewrite(processors.Rewrite) error {
	return errors.New("the processor cannot rewrite its state")
}
