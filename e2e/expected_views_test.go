package e2e

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// viewHistory is labelHistory for views.
type viewHistory struct {
	views []heardView
	// erasures holds the arrivals of each user's. None has a time of its own.
	erasures map[string][]statement
}

type heardView struct {
	view
	// name is the session, or what stands in for it.
	name           string
	stamp, arrival statement
	value          string
}

// add reports false for a bad record.
func (h *viewHistory) add(e *event, record *kgo.Record) bool {
	switch {
	case e.Kind == "erase" && e.Video == "":
		h.erasures[e.User] = append(h.erasures[e.User], arrivalOf(record))
	case e.User == "" || e.Video == "" || e.Length <= 0:
		return false
	default:
		stamp := statementOf(e, record)
		stamp.own = 0 // a view has no repeat by its time alone
		h.views = append(h.views, heardView{
			view: view{e.Session, e.User, e.Video}, name: cmp.Or(e.Session, e.SendID),
			stamp: stamp, arrival: arrivalOf(record), value: string(record.Value),
		})
	}
	return true
}

// conclude takes it that repeats which differ share a partition, since either could count otherwise.
func (h *viewHistory) conclude(want *expected) {
	for user := range h.erasures {
		want.erasedUsers[user] = true
	}
	slices.SortFunc(h.views, func(a, b heardView) int { return a.arrival.compare(b.arrival) })
	firsts := map[view]string{}
	for _, v := range h.views {
		first, isRepeat := firsts[view{v.name, v.user, v.video}]
		switch {
		case isRepeat && first == v.value:
			want.repeats++
			continue
		case isRepeat:
			want.deadLetters[v.arrival.place] = v.value
			continue
		case v.name != "":
			firsts[view{v.name, v.user, v.video}] = v.value
		}
		want.distinct++
		if v.stamp.erasedBy(h.erasures[v.user]) {
			want.erasedViews[v.view]++
		} else {
			want.views[v.view]++
			delete(want.erasedUsers, v.user)
		}
	}
}
