package sums

import (
	"math/bits"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// Timeline counts a worker's graded answers by stamp, finely for recent ones and coarsely
// for old ones: an exponential histogram. Its periods lie on a fixed binary grid and only
// ever merge, so it is an exact sum in any order of arrival, and the shards' timelines add up.
type Timeline struct {
	latest uint64
	// Periods are in order of time, and are merged only by Tidy.
	Periods []Period
}

// Period counts the answers from Start to the next period.
type Period struct {
	Start          uint64
	Answers, Right int64
}

// instant is the stamp's time, or its row in a file with no times.
func instant(stamp schemas.Stamp) uint64 {
	if stamp.Micros == 0 {
		return stamp.Order
	}
	return uint64(max(0, stamp.Micros))
}

// Count counts a checked answer, or with a sign of -1 takes it back.
func (l *Timeline) Count(stamp schemas.Stamp, right bool, sign int64) {
	period := Period{Start: instant(stamp), Answers: sign, Right: Count(right, sign)}
	l.latest = max(l.latest, period.Start)
	// Tidying only when the room runs out keeps the cost of an answer constant.
	if len(l.Periods) == cap(l.Periods) && len(l.Periods) >= 8 {
		l.Tidy()
		l.Periods = slices.Grow(l.Periods, len(l.Periods)/2)
	}
	// An answer is usually among the latest, so its place is sought from the end.
	period.Start = l.startOf(period.Start)
	at := len(l.Periods)
	for at > 0 && l.Periods[at-1].Start >= period.Start {
		at--
	}
	l.addAt(at, period)
}

func (l *Timeline) addAt(at int, period Period) {
	if at < len(l.Periods) && l.Periods[at].Start == period.Start {
		l.Periods[at].Answers += period.Answers
		l.Periods[at].Right += period.Right
		return
	}
	l.Periods = append(l.Periods, period)
	if at < len(l.Periods)-1 {
		copy(l.Periods[at+1:], l.Periods[at:])
		l.Periods[at] = period
	}
}

// merge adds a period that belongs at an index or later, and returns its index.
func (l *Timeline) merge(at int, period Period) int {
	period.Start = l.startOf(period.Start)
	for at < len(l.Periods) && l.Periods[at].Start < period.Start {
		at++
	}
	l.addAt(at, period)
	return at
}

// maxUntidy is how many periods a sum may gather before they are merged.
const maxUntidy = 48

// startOf returns the start of the instant's period: the longest cell of the grid that has
// another whole cell between it and the latest answer's.
func (l *Timeline) startOf(instant uint64) uint64 {
	level := bits.Len64((l.latest-instant)>>1) & 63
	level = max(0, level+int(l.latest>>level-instant>>level)/2-1) & 63
	return instant >> level << level
}

// Tidy merges the periods that have grown old together, and drops the empty ones.
func (l *Timeline) Tidy() {
	kept := l.Periods[:0]
	for _, period := range l.Periods {
		period.Start = l.startOf(period.Start)
		if last := len(kept) - 1; last >= 0 && kept[last].Start == period.Start {
			period.Answers, period.Right = period.Answers+kept[last].Answers, period.Right+kept[last].Right
			kept = kept[:last]
		}
		if period.Answers != 0 || period.Right != 0 {
			kept = append(kept, period)
		}
	}
	l.Periods = kept
}

func (l *Timeline) add(other *Timeline) {
	if len(other.Periods) == 0 {
		return
	}
	l.latest = max(l.latest, other.latest)
	at := 0
	for _, period := range other.Periods {
		at = l.merge(at, period)
	}
	l.Tidy()
}

// appendTo writes each start as its distance from the one before.
func (l *Timeline) appendTo(buf []byte) []byte {
	l.Tidy()
	buf = wire.AppendUint(wire.AppendUint(buf, l.latest), len(l.Periods))
	previous := uint64(0)
	for _, period := range l.Periods {
		buf = wire.AppendInt(wire.AppendInt(wire.AppendUint(buf, period.Start-previous), period.Answers), period.Right)
		previous = period.Start
	}
	return buf
}

func (l *Timeline) addEncoded(r *wire.Reader, sign int64) {
	latest, start := r.Below(1<<64-1), uint64(0)
	l.latest = max(l.latest, latest)
	at := 0
	for range r.Count() {
		start += r.Below(latest - start + 1)
		at = l.merge(at, Period{Start: start, Answers: sign * r.Int(), Right: sign * r.Int()})
	}
	if len(l.Periods) > maxUntidy {
		l.Tidy()
	}
}
