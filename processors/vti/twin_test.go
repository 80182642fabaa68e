package vti_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/crowdstream/crowdstream/schemas"
)

// twin works out which answers count from the whole log of one project, slowly and plainly.
type twin struct {
	all []schemas.Label
	// log has neither what is deleted nor repeats, and is in order of stamp.
	log []schemas.Label
}

func newTwin(events []schemas.Label) twin {
	w := twin{all: events}
	for _, e := range slices.SortedFunc(slices.Values(events), func(a, b schemas.Label) int { return a.Stamp.Compare(b.Stamp) }) {
		if e.Kind != schemas.KindDelete && !w.deletedBefore(e, never) && !slices.ContainsFunc(w.log, copyOf(e)) {
			w.log = append(w.log, e)
		}
	}
	return w
}

// copyOf matches the events that repeat e or that it repeats, and e itself if it can be repeated.
func copyOf(e schemas.Label) func(schemas.Label) bool {
	text := func(l schemas.Label) string {
		l.Class, l.Group = schemas.ClassKey(l.Class), ""
		return string(l.AppendJSON(nil))
	}
	return func(o schemas.Label) bool {
		return (e.ID != "" || e.HasTime) && o.Task == e.Task && o.Worker == e.Worker && o.ID == e.ID && text(o) == text(e)
	}
}

// An event's place is its order of arrival.
func place(e schemas.Label) uint64 { return e.Stamp.Order }

const never = ^uint64(0)

// deletedBefore reports whether a deletion that arrived before some place reaches the event.
func (w twin) deletedBefore(e schemas.Label, limit uint64) bool {
	inTask := e.Kind != schemas.KindRetract || e.Worker != ""
	return e.Kind != schemas.KindErase && slices.ContainsFunc(w.all, func(d schemas.Label) bool {
		return d.Kind == schemas.KindDelete && place(e) < place(d) && place(d) < limit && (d.Task == "" || (inTask && d.Task == e.Task))
	})
}

// repeatsErased reports whether an erasure found a copy of the answer. No deletion undoes that.
func (w twin) repeatsErased(e schemas.Label) bool {
	return slices.ContainsFunc(w.all, func(first schemas.Label) bool {
		return copyOf(e)(first) && slices.ContainsFunc(w.log, func(erasure schemas.Label) bool {
			return erases(erasure, first) && !w.deletedBefore(first, place(erasure))
		})
	})
}

func erases(erasure, e schemas.Label) bool {
	return erasure.Kind == schemas.KindErase && erasure.Worker == e.Worker &&
		(e.Stamp.Compare(erasure.Stamp) < 0 || (e.Dated() && e.Stamp.Micros == erasure.Stamp.Micros))
}

// dependsOnReading reports whether the log has one of the patterns that docs/events.md gives,
// whose outcome is set only if the events are read as they arrived.
func (w twin) dependsOnReading() bool {
	return slices.ContainsFunc(w.all, func(first schemas.Label) bool {
		if first.Kind == schemas.KindErase {
			return !first.Dated() && slices.ContainsFunc(w.all, func(o schemas.Label) bool { return copyOf(first)(o) && place(o) > place(first) })
		}
		later := 0
		for _, o := range w.all {
			if copyOf(first)(o) && w.deletedBefore(first, place(o)) {
				later++
			}
		}
		return later > 1 || (later == 1 && !first.Dated() && first.Task != "" && w.erased(first))
	})
}

func (w twin) last(matches func(e schemas.Label) bool) (schemas.Label, bool) {
	for _, event := range slices.Backward(w.log) {
		if matches(event) {
			return event, true
		}
	}
	return schemas.Label{}, false
}

func (w twin) erased(e schemas.Label) bool {
	return slices.ContainsFunc(w.log, func(o schemas.Label) bool { return erases(o, e) })
}

func named(e schemas.Label) (keys []string) {
	for _, class := range append(slices.Clone(e.Choices), e.Class) {
		if class != "" {
			keys = append(keys, schemas.ClassKey(class))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (w twin) void(e schemas.Label) bool {
	_, withdrawn := w.last(func(o schemas.Label) bool {
		earlier := e.Stamp.Micros <= o.Stamp.Micros
		if year := func(l schemas.Label) int { return time.UnixMicro(l.OwnMicros()).Year() }; e.Lead > 0 && o.Lead > 0 && year(e) == year(o) {
			earlier = e.OwnMicros() <= o.OwnMicros()
		}
		return o.Kind == schemas.KindRetract && o.Worker == "" && o.ID == e.ID && (o.Task == "" || o.Task == e.Task) &&
			(!o.HasTime || earlier) && e.Kind != schemas.KindRetract
	})
	settings, ok := w.last(func(o schemas.Label) bool { return o.Kind == schemas.KindSettings })
	undeclared := ok && settings.Settings.Classes != nil &&
		slices.ContainsFunc(named(e), func(key string) bool { return !slices.Contains(settings.Settings.Classes, key) })
	return withdrawn || undeclared || w.repeatsErased(e) || w.erased(e)
}

// standing returns the counted answers as text, and each worker's answers, banned or not.
func (w twin) standing(tasks, workers []string) (counted []string, given map[string]int) {
	given = map[string]int{}
	for _, task := range tasks {
		for _, worker := range append(workers, "") {
			latest, ok := w.last(func(e schemas.Label) bool {
				return e.Task == task && e.Worker == worker && (worker != "" || e.Kind == schemas.KindGold) && !w.void(e)
			})
			if !ok || latest.Kind == schemas.KindRetract {
				continue
			}
			given[worker]++
			ban, ok := w.last(func(e schemas.Label) bool {
				return (e.Kind == schemas.KindBan || e.Kind == schemas.KindUnban) && e.Worker == worker && !w.erased(e)
			})
			if !ok || ban.Kind == schemas.KindUnban {
				counted = append(counted, describe(latest))
			}
		}
	}
	delete(given, "")
	return counted, given
}

func describe(e schemas.Label) string { return fmt.Sprint(e.Task, e.Worker, e.Multi, named(e)) }
