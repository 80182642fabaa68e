package broker

import (
	"github.com/crowdstream/crowdstream/internal/disk"
)

// limits say how much of a partition stays.
type limits struct {
	// age is in milliseconds.
	age              int64
	weight, perBatch int64
	// consumed is the offset from which everything stays.
	consumed int64
	// distrustFuture keeps a batch that a producer dated in the future from holding back expiry.
	distrustFuture bool
}

// clockSlackMillis is how far the machine's own clock may have been set back.
const clockSlackMillis = 24 * 3600 * 1000

var unlimited = limits{age: never, weight: never, consumed: never}

// ownLimits are those of a topic that has no rule.
func ownLimits(topic *storedTopic) limits {
	return limits{age: topic.limit("retention.ms", never), weight: topic.limit("retention.bytes", never), consumed: never}
}

func limitsOf(rule Rule, topicID [16]byte, partition int32) limits {
	l := limits{age: orNever(rule.Age.Milliseconds()), weight: orNever(rule.Weight), perBatch: batchWeight, consumed: never, distrustFuture: true}
	if rule.Consumed != nil {
		l.consumed = rule.Consumed(topicID, partition)
	}
	return l
}

// expire drops the oldest batches that are past the limits, and returns when the next one will be.
func (l *log) expire(limits limits, now int64) (due int64, err error) {
	if limits.age == never && limits.weight == never {
		return never, nil
	}
	type entry struct{ end, weight, due int64 }
	var entries []entry
	err = l.each(l.Segments, func(batch *storedBatch) error {
		next := entry{batch.end(), int64(len(batch.data)) + limits.perBatch, after(batch.millis, limits.age)}
		if limits.distrustFuture && batch.millis > now+clockSlackMillis {
			next.due = 0
		}
		// Producers may have chosen the times, so an old one says nothing of those before it.
		if len(entries) > 0 {
			next.due = max(next.due, entries[len(entries)-1].due)
		}
		entries = append(entries, next)
		return nil
	})
	if err != nil {
		return never, err
	}
	// From the newest back, since whatever precedes a batch that goes is older still.
	due = never
	var weight int64
	for i := len(entries) - 1; i >= 0; i-- {
		batch := entries[i]
		if batch.end <= min(limits.consumed, l.Stable) {
			if weight += batch.weight; weight > limits.weight || batch.due <= now {
				return due, l.trim(batch.end)
			}
		}
		due = min(due, batch.due)
	}
	return due, nil
}

// trim removes the batches below an offset, the oldest first, so that a crash leaves no hole.
func (l *log) trim(start int64) error {
	// Once no segment is left, only the snapshot tells the offsets. It must not be lost before them.
	if err := disk.SyncFolder(l.dir); err != nil {
		return err
	}
	for len(l.Segments) > 0 && l.endOf(0) <= start {
		if err := l.Segments[0].remove(l.dir); err != nil {
			return err
		}
		l.Segments = l.Segments[1:]
	}
	if len(l.Segments) == 0 || l.Segments[0].Base >= start {
		return nil
	}
	var kept []byte
	err := l.each(l.Segments[:1], func(batch *storedBatch) error {
		if batch.FirstOffset >= start {
			kept = append(kept, batch.data...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	old := l.Segments[0]
	if err := l.rewrite(old, kept); err != nil {
		return err
	}
	l.Segments[0] = segment{start, int64(len(kept))}
	return disk.Rename(old.in(l.dir), l.Segments[0].in(l.dir))
}

// endOf returns the offset that follows a segment.
func (l *log) endOf(segment int) int64 {
	if segment+1 < len(l.Segments) {
		return l.Segments[segment+1].Base
	}
	return l.End
}

func (l *log) rewrite(s segment, data []byte) error {
	if err := s.dropIndex(l.dir); err != nil {
		return err
	}
	return replace(s.in(l.dir), data)
}
