package answers

import "slices"

// event is an Answer or a Claim.
type event interface{ origin() Origin }

func (o Origin) origin() Origin { return o }

// maxHistory is how many events are remembered about one thing, such as one worker's answer to
// one task. Beyond it the oldest is forgotten.
const maxHistory = 128

// remember adds an event to a history, and reports whether that changed it. Of the copies of a
// named event it keeps the first, whose stamp stands, and the last to arrive, which a deletion
// may spare. Saying the same thing with no name replaces what was said before.
func remember[E event](history []E, news E, same func(a, b E) bool) ([]E, bool) {
	first, last := news.origin(), news.origin()
	isCopy := func(held E) bool { return held.origin().matches(news.origin()) && same(held, news) }
	for _, held := range history {
		if !isCopy(held) {
			continue
		}
		if held.origin().Stamp.Compare(first.Stamp) < 0 {
			first = held.origin()
		}
		if held.origin().arrival().Compare(last.arrival()) > 0 {
			last = held.origin()
		}
		if held.origin() == news.origin() {
			return history, false
		}
	}
	matters := func(o Origin) bool { return o == last || (o == first && o.named()) }
	if !matters(news.origin()) {
		return history, false
	}
	history = slices.DeleteFunc(history, func(held E) bool { return isCopy(held) && !matters(held.origin()) })
	return append(history, news), true
}

// isRepeat reports whether the history holds an earlier copy of the event.
func isRepeat[E event](history []E, e E, same func(a, b E) bool) bool {
	return slices.ContainsFunc(history, func(held E) bool {
		return held.origin().matches(e.origin()) && held.origin().Stamp.Compare(e.origin().Stamp) < 0 && same(held, e)
	})
}

// dropOldest removes the event with the least stamp, with its copies, and returns it.
func dropOldest[E event](history []E, same func(a, b E) bool) ([]E, E) {
	oldest := slices.MinFunc(history, func(a, b E) int { return a.origin().Stamp.Compare(b.origin().Stamp) })
	return slices.DeleteFunc(history, func(held E) bool {
		return held.origin().matches(oldest.origin()) && same(held, oldest)
	}), oldest
}
