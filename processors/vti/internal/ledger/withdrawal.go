package ledger

import (
	"math"
	"slices"
)

// Withdrawal holds the retractions of the answers with some id.
type Withdrawal struct {
	// Until reaches every stamp up to it, in microseconds.
	Until int64
	// Timed are the retractions that have a time, and so spare later answers.
	Timed Register
}

// The extremes of Until.
const (
	Never   = math.MinInt64
	Forever = math.MaxInt64
)

// Reaches reports whether an answer is withdrawn.
func (w *Withdrawal) Reaches(answer Origin) bool {
	return answer.Stamp.Micros <= w.Until || slices.ContainsFunc(w.Timed, func(retraction Claim) bool {
		if shareClock(answer, retraction.Origin) {
			return answer.OwnMicros() <= retraction.OwnMicros()
		}
		return answer.Stamp.Micros <= retraction.Stamp.Micros
	})
}

// shareClock reports whether an answer and a retraction of its id were evidently dated by one
// clock. An edit is such a pair, an instant apart. If that clock is fast, their stamps are only
// their arrivals, which may be in either order.
func shareClock(answer, retraction Origin) bool {
	const instant, day = 1000, 24 * 3600 * 1_000_000
	gap := answer.OwnMicros() - retraction.OwnMicros()
	bothAhead := answer.Ahead() > 0 && retraction.Ahead() > 0
	return answer.Timed() && ((gap > 0 && gap <= instant) || (bothAhead && max(gap, -gap) <= day))
}

// AppendTo appends the entry's value: Until alone, or else Never, Until and Timed.
func (w *Withdrawal) AppendTo(buf []byte) []byte {
	if len(w.Timed) == 0 {
		return appendInt(buf, w.Until)
	}
	return w.Timed.appendTo(appendInt(appendInt(buf, int64(Never)), w.Until))
}

// Decode undoes AppendTo.
func (w *Withdrawal) Decode(data []byte) error {
	r := reader{data: data}
	*w = Withdrawal{Until: r.int()}
	if w.Until == Never {
		w.Until, w.Timed = r.int(), r.register()
	}
	return r.end()
}
