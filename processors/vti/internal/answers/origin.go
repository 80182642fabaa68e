// Package answers decides which answers count: stamps, repeats, retractions, bans, erasures and
// deletions. The outcome depends only on the set of stamped events, never on the order in which
// they are read. It knows nothing of probabilities or storage.
//
// Project.Read turns an event into an Answer, Project.Order records an event about many answers,
// and Project.Resolve gives each answer of a task its Standing.
package answers

import (
	"github.com/cespare/xxhash/v2"

	"github.com/crowdstream/crowdstream/schemas"
)

// Origin is what orders an event and tells it from its repeats.
type Origin struct {
	Stamp schemas.Stamp
	// ID is a hash of the event's id, or zero.
	ID uint64
	// Clock is zero for an event with no time of its own, and otherwise its schemas.Timing.Lead,
	// doubled, plus one. As two fields they would take an Answer past a cache line.
	Clock int64
}

// OriginAt returns the origin of an event with that timing and id.
func OriginAt(when schemas.Timing, id string) Origin {
	origin := Origin{Stamp: when.Stamp, ID: Hash(id)}
	if when.HasTime {
		origin.Clock = when.Lead<<1 | 1
	}
	return origin
}

// Timing undoes OriginAt.
func (o Origin) Timing() schemas.Timing {
	return schemas.Timing{Stamp: o.Stamp, Lead: o.Clock >> 1, HasTime: o.timed()}
}

func (o Origin) timed() bool { return o.Clock != 0 }

// ahead returns how far the event's own time is past its stamp, in microseconds.
func (o Origin) ahead() int64 { return max(o.Clock>>1, 0) }

// ownMicros returns the time that the event stated, or zero.
func (o Origin) ownMicros() int64 {
	if !o.timed() {
		return 0
	}
	return o.Stamp.Micros + o.ahead()
}

func (o Origin) arrival() schemas.Stamp {
	return schemas.Stamp{Micros: o.Stamp.Micros - min(o.Clock>>1, 0), Order: o.Stamp.Order}
}

// named reports whether a second copy of the event can be told from news.
func (o Origin) named() bool { return o.ID != 0 || o.timed() }

// repeatsLater reports whether a repeat of the event would come with a later stamp.
func (o Origin) repeatsLater() bool { return o.ahead() > 0 || (o.ID != 0 && !o.timed()) }

// matches reports whether two events that say the same thing are copies of one.
func (o Origin) matches(other Origin) bool {
	return o.ID == other.ID && o.timed() == other.timed() && o.ownMicros() == other.ownMicros()
}

// erases reports whether an erasure reaches an event.
func (o Origin) erases(event Origin) bool {
	return o.Stamp.Erases(event.Stamp, event.timed() && event.ahead() == 0)
}

// deletes reports whether a deletion reaches an event. It goes by arrival alone, so that what
// was deleted can be sent again, with its old times.
func (o Origin) deletes(event Origin) bool { return o.arrival().Erases(event.arrival(), false) }

// withdraws reports whether a retraction by id reaches an answer with that id. One with a time
// spares later answers. One without has only the broker's clock, which cannot be compared with
// the answers' own, so it spares none.
func (o Origin) withdraws(answer Origin) bool {
	switch {
	case !o.timed():
		return true
	case shareClock(answer, o):
		return answer.ownMicros() <= o.ownMicros()
	default:
		return answer.Stamp.Micros <= o.Stamp.Micros
	}
}

// shareClock reports whether an answer and a retraction of its id were evidently dated by one
// clock. An edit is such a pair, an instant apart. If that clock is fast, their stamps are only
// their arrivals, which may be in either order.
func shareClock(answer, retraction Origin) bool {
	const instant, day = 1000, 24 * 3600 * 1_000_000
	gap := answer.ownMicros() - retraction.ownMicros()
	bothAhead := answer.ahead() > 0 && retraction.ahead() > 0
	return answer.timed() && ((gap > 0 && gap <= instant) || (bothAhead && max(gap, -gap) <= day))
}

// Hash stands for a name. It is zero only for empty text.
func Hash(text string) uint64 {
	if text == "" {
		return 0
	}
	return xxhash.Sum64String(text) | 1
}

// Mix combines two hashes, as SplitMix64 does.
func Mix(a, b uint64) uint64 {
	x := a + 0x9e3779b97f4a7c15*(b+1)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
