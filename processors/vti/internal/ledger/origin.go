package ledger

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/crowdstream/crowdstream/schemas"
)

// MaxHistory is how many different events are remembered about one thing, such as one
// worker's answer to one task. Beyond it the oldest is forgotten.
const MaxHistory = 64

// Origin is what orders an event and tells it from its repeats.
type Origin struct {
	Stamp schemas.Stamp
	// ID is a hash of the event's id, or zero.
	ID uint64
	// clock is zero for an event with no time of its own, and otherwise one more than Ahead.
	// As two fields, they would take an Answer past a cache line.
	clock int64
}

// Timed reports whether the event carried its own time.
func (o Origin) Timed() bool { return o.clock > 0 }

// Ahead returns how far the event's own time is past its stamp, in microseconds.
func (o Origin) Ahead() int64 { return max(o.clock-1, 0) }

// TimedAt returns the origin of an event that has only a time.
func TimedAt(micros int64) Origin { return Origin{Stamp: schemas.Stamp{Micros: micros}, clock: 1} }

// OriginOf returns the event's origin.
func OriginOf(event *schemas.Label) Origin {
	return Origin{Stamp: event.Stamp, ID: Hash(event.ID), clock: max(event.Lead, 0) + int64(flag(event.HasTime, 1))}
}

// OwnMicros returns the time that the event stated, or zero.
func (o Origin) OwnMicros() int64 {
	if !o.Timed() {
		return 0
	}
	return o.Stamp.Micros + o.Ahead()
}

// RepeatsLater reports whether a repeat of the event would come with a later stamp.
func (o Origin) RepeatsLater() bool { return o.Ahead() > 0 || (o.ID != 0 && !o.Timed()) }

// LimitTo gives the origin a stamp no later than micros, and reports whether that changed it.
func (o *Origin) LimitTo(micros int64) bool {
	excess := o.Stamp.Micros - micros
	if excess <= 0 {
		return false
	}
	o.Stamp.Micros = micros
	if o.Timed() {
		o.clock += excess
	}
	return true
}

// Hash stands for an id or a group. It is zero only for empty text.
func Hash(text string) uint64 {
	if text == "" {
		return 0
	}
	return xxhash.Sum64String(text) | 1
}

// Matches reports whether two events that say the same thing can share one origin.
func (o Origin) Matches(other Origin) bool {
	return o.ID == other.ID && o.Timed() == other.Timed() && o.OwnMicros() == other.OwnMicros()
}

// YieldsTo reports whether a matching origin takes this one's place. A repeat keeps the
// earliest stamp, so it changes nothing; saying the same thing anew takes the latest.
// The outcome is the same in any order of arrival.
func (o Origin) YieldsTo(other Origin) bool {
	if o.ID != 0 || o.Timed() {
		return other.Stamp.Compare(o.Stamp) < 0
	}
	return other.Stamp.Compare(o.Stamp) >= 0
}

// Claim is one event's value for a Register.
type Claim struct {
	Origin
	Value string
}

// Register is a value that the greatest stamp wins, such as a ban or a project's settings.
// It lists the claims from oldest to newest.
type Register []Claim

// Add records a claim, and reports whether that changed the register.
func (g *Register) Add(claim Claim) bool {
	same := slices.IndexFunc(*g, func(c Claim) bool { return c.Value == claim.Value && c.Matches(claim.Origin) })
	if same >= 0 {
		if held := (*g)[same]; held == claim || !held.YieldsTo(claim.Origin) {
			return false
		}
		*g = slices.Delete(*g, same, same+1)
	}
	*g = append(*g, claim)
	g.sort()
	*g = (*g)[max(0, len(*g)-MaxHistory):]
	return true
}

func (g Register) sort() {
	slices.SortStableFunc(g, func(a, b Claim) int { return a.Stamp.Compare(b.Stamp) })
}

// LimitTo is Origin.LimitTo for every claim.
func (g Register) LimitTo(micros int64) (changed bool) {
	for i := range g {
		changed = g[i].LimitTo(micros) || changed
	}
	g.sort()
	return changed
}

// Winner returns the claim with the greatest stamp, if there is one.
func (g Register) Winner() (Claim, bool) {
	if len(g) == 0 {
		return Claim{}, false
	}
	return g[len(g)-1], true
}

func (g Register) appendTo(buf []byte) []byte {
	buf = appendUint(buf, len(g))
	for _, claim := range g {
		buf = appendUint(appendUint(appendStamp(buf, claim.Stamp), claim.ID), claim.clock)
		buf = appendText(buf, claim.Value)
	}
	return buf
}

func (r *reader) register() (g Register) {
	for range r.count() {
		g = append(g, Claim{Origin{r.stamp(), r.uint(), int64(r.below(math.MaxInt64))}, r.text()})
	}
	return g
}

func appendStamp(buf []byte, stamp schemas.Stamp) []byte {
	return appendUint(appendInt(buf, stamp.Micros), stamp.Order)
}

func (r *reader) stamp() schemas.Stamp { return schemas.Stamp{Micros: r.int(), Order: r.uint()} }

// Mix combines two hashes, as SplitMix64 does.
func Mix(a, b uint64) uint64 {
	x := a + 0x9e3779b97f4a7c15*(b+1)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
