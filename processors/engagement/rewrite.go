package engagement

import (
	"fmt"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement/repeats"
	"github.com/crowdstream/crowdstream/schemas"
)

var _ processors.Rewriter = (*Processor)(nil)

// Rewrite implements processors.Rewriter. It takes the model from the state, whatever the
// processor's own. Of all that it moves, it holds only the shared tables whole, as any instance does.
func (*Processor) Rewrite(job processors.Rewrite) error {
	old, err := mirrorAll(job.From)
	if old == nil {
		return err
	}
	w := &shardWriter{write: job.Write, waiting: make([][]schemas.Entry, job.Shards)}
	for number, archive := range job.From {
		if archive == nil {
			continue
		}
		if err := old.rewriteShard(number, archive, w); err != nil {
			return fmt.Errorf("shard %d: %w", number, err)
		}
	}
	if job.Shards != len(job.From) {
		if err := old.rewritePooled(w); err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	return repeats.Rewrite(job)
}

// mirrorAll returns a processor of the model that wrote the shards, or nil if they are empty.
func mirrorAll(archives []processors.Archive) (p *Processor, err error) {
	for number, archive := range archives {
		if archive == nil {
			continue
		}
		err := processors.ScanAll(archive, regressionTable, func(model string, _ []byte) (err error) {
			if p == nil {
				p, err = New(Config{Shards: len(archives), Model: Model(strings.Clone(model))})
			}
			return err
		})
		if err == nil && p != nil {
			err = p.Mirror(number, archive)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// rewriteShard sends users and erasures to their shards. If the shards stay, so do their parts.
func (p *Processor) rewriteShard(number int, archive processors.Archive, w *shardWriter) error {
	shards := len(w.waiting)
	err := processors.ScanAll(archive, usersTable, func(id string, value []byte) error {
		return w.add(schemas.PartitionOf(id, shards), schemas.Entry{Table: usersTable, Key: id, Value: value})
	})
	if err != nil {
		return err
	}
	err = processors.ScanAll(archive, erasuresTable, func(key string, value []byte) error {
		_, erasure, err := decodeErasure(key, value)
		if err != nil {
			return err
		}
		return w.add(erasure.User.Partition(shards), schemas.Entry{Table: erasuresTable, Key: key, Value: value})
	})
	if err != nil || shards != len(p.shards) {
		return err
	}
	entries, err := p.readShared(archive)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = w.add(number, entries[i])
	}
	return err
}

// rewritePooled makes each pooled value the only part of itself, so that no prediction changes.
func (p *Processor) rewritePooled(w *shardWriter) error {
	shards := len(w.waiting)
	for _, table := range p.tables() {
		for key, row := range table.All() {
			entry := schemas.Entry{Table: table.Name(), Key: key, Value: row.Append(nil)}
			if err := w.add(schemas.PartitionOf(entry.Key, shards), entry); err != nil {
				return err
			}
		}
	}
	// Every shard has a regression entry, which names its model.
	tally := p.regression.Load().total()
	for number := range shards {
		value, err := tally.appendTo(nil)
		if err == nil {
			err = w.add(number, p.regressionEntry(value))
		}
		if err != nil {
			return err
		}
		tally = newTally(p.formula)
	}
	return nil
}

// shardWriter gathers entries for each new shard, and writes them a few thousand at a time.
type shardWriter struct {
	write   func(shard int, entries []schemas.Entry) error
	waiting [][]schemas.Entry
	count   int
}

func (w *shardWriter) add(shard int, entry schemas.Entry) error {
	const mostWaiting = 16_384
	w.waiting[shard] = append(w.waiting[shard], entry)
	if w.count++; w.count < mostWaiting {
		return nil
	}
	return w.flush()
}

func (w *shardWriter) flush() error {
	for shard, entries := range w.waiting {
		if len(entries) == 0 {
			continue
		}
		if err := w.write(shard, entries); err != nil {
			return err
		}
		w.waiting[shard] = nil
	}
	w.count = 0
	return nil
}
