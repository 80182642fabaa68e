package broker

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// compaction is a partition's compaction.json, which says what the last one left.
type compaction struct {
	// End is the offset that it reached.
	End   int64 `json:"end"`
	Bytes int64 `json:"bytes"`
	// Tombstone is the time of the oldest, in Unix milliseconds.
	Tombstone int64 `json:"tombstone"`
}

// compact keeps each key's last committed record, unless that is a tombstone of the given age.
// To keep its cost in proportion, it waits until the partition has doubled, or a tombstone or a
// new record has that age. It returns when that will next be.
func (l *log) compact(age, now int64) (due int64, err error) {
	path := filepath.Join(l.dir, "compaction.json")
	last := compaction{Tombstone: never}
	if err := readJSON(path, &last); err != nil {
		return never, err
	}
	oldest, err := l.oldestFrom(last.End)
	if due = after(min(oldest, last.Tombstone), age); err != nil || due > now && l.size() <= 2*last.Bytes {
		return due, err
	}
	c := compactor{log: l, age: age, now: now, latest: map[string]int64{}, tombstone: never}
	if err := c.run(); err != nil {
		return never, err
	}
	if l.Segments, err = listSegments(l.dir); err != nil {
		return never, err
	}
	if oldest, err = l.oldestFrom(l.Stable); err != nil {
		return never, err
	}
	return after(min(oldest, c.tombstone), age), writeJSON(path, compaction{l.Stable, l.size(), c.tombstone})
}

// oldestFrom returns the earliest time of the batches from an offset on.
func (l *log) oldestFrom(offset int64) (oldest int64, err error) {
	first := 0
	for first < len(l.Segments) && l.endOf(first) <= offset {
		first++
	}
	oldest = never
	err = l.each(l.Segments[first:], func(batch *storedBatch) error {
		if batch.FirstOffset >= offset {
			oldest = min(oldest, batch.millis)
		}
		return nil
	})
	return oldest, err
}

// compactor packs what stays into large plain batches, with the same offsets and times, so that
// no marker of a transaction is needed. What follows an open transaction's start stays as it is.
type compactor struct {
	*log
	age, now  int64
	latest    map[string]int64
	tombstone int64
	out       packer
}

func (c *compactor) run() error {
	err := c.each(c.Segments, func(batch *storedBatch) error {
		return c.eachCommitted(batch, func(record *kmsg.Record, offset int64) { c.latest[string(record.Key)] = offset })
	})
	if err != nil {
		return err
	}
	// The oldest go first, so that a crash never leaves a value without the tombstone that ended it.
	first := 0
	for i := range c.Segments {
		if err := c.each(c.Segments[i:i+1], c.filter); err != nil {
			return err
		}
		if len(c.out.data) < segmentBytes && i < len(c.Segments)-1 {
			continue
		}
		if err := c.merge(c.Segments[first:i+1], min(c.endOf(i), c.Stable)); err != nil {
			return err
		}
		first = i + 1
	}
	return nil
}

func (c *compactor) eachCommitted(batch *storedBatch, visit func(record *kmsg.Record, offset int64)) error {
	aborted := slices.ContainsFunc(c.Aborted, func(a abortedRange) bool {
		return a.Producer == batch.ProducerID && a.First <= batch.FirstOffset && batch.FirstOffset < a.Marker
	})
	if aborted || batch.Attributes&recordbatch.Control != 0 || batch.FirstOffset >= c.Stable {
		return nil
	}
	records, err := kfake.BatchRecords(batch.RecordBatch)
	for i := range records {
		if offset := batch.FirstOffset + int64(records[i].OffsetDelta); offset >= c.Start {
			visit(&records[i], offset)
		}
	}
	return err
}

func (c *compactor) filter(batch *storedBatch) error {
	if batch.FirstOffset >= c.Stable {
		c.out.flush()
		c.out.data = append(c.out.data, batch.data...)
		return nil
	}
	c.out.reached = batch.end()
	return c.eachCommitted(batch, func(record *kmsg.Record, offset int64) {
		millis := min(batch.FirstTimestamp+record.TimestampDelta64, batch.millis)
		if record.Key != nil && c.latest[string(record.Key)] != offset {
			return
		}
		if record.Value == nil {
			if after(millis, c.age) <= c.now {
				return
			}
			c.tombstone = min(c.tombstone, millis)
		}
		c.out.add(record, offset, millis)
	})
}

// merge puts the output in place of some segments. If a crash leaves any of the later ones, the
// repair knows them by their offsets.
func (c *compactor) merge(segments []segment, end int64) error {
	c.out.flush()
	if err := c.rewrite(segments[0], c.out.data); err != nil {
		return err
	}
	c.out.data = c.out.data[:0]
	c.forgetAborted(end)
	for _, s := range segments[1:] {
		if err := s.remove(c.dir); err != nil {
			return fmt.Errorf("%w: %w", errHalfDone, err)
		}
	}
	return nil
}
