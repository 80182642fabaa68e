package vti_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/schemas"
)

// The harness's events arrive from 2027-01-15T08:00:00Z on.
var futureTimes = []string{`"2072-01-15T08:00:00Z"`, `"2027-01-15T10:00:00"`, `"2027-01-15T08:01:00Z"`, `20270115100000`}

func at(time, event string) string { return strings.TrimSuffix(event, "}") + `,"time":` + time + "}" }

const (
	cat       = `{"task":"t","worker":"w","label":"cat","id":"1"}`
	dog       = `{"task":"t","worker":"w","label":"dog"}`
	ban       = `{"kind":"ban","worker":"w"}`
	eraseThem = `{"kind":"erase","worker":"w"}`
	onlyBirds = `{"kind":"settings","settings":{"classes":["duck","goose"]}}`
)

// overruled lists events that are dated in the future, what follows them, and the label then.
var overruled = map[string]struct {
	future string
	then   []string
	label  string
}{
	"a correction":        {cat, []string{dog}, "dog"},
	"a retraction":        {cat, []string{`{"kind":"retract","task":"t","worker":"w"}`}, ""},
	"a retraction by id":  {cat, []string{`{"kind":"retract","id":"1","time":"2027-01-15T08:00:00.0015Z"}`}, ""},
	"an erasure":          {cat, []string{eraseThem}, ""},
	"an unban":            {ban, []string{dog, `{"kind":"unban","worker":"w"}`}, "dog"},
	"new settings":        {onlyBirds, []string{dog, `{"kind":"settings","settings":{}}`}, "dog"},
	"a new answer":        {eraseThem, []string{dog}, "dog"},
	"an answer of the id": {`{"kind":"retract","id":"1"}`, []string{cat}, "cat"},
}

func TestNoEventOutranksThoseThatArriveAfterIt(t *testing.T) {
	for what, test := range overruled {
		for _, time := range futureTimes {
			s := newStream(t, 2, 1, 0)
			s.say(append([]string{at(time, test.future)}, test.then...)...)
			require.Equal(t, test.label, s.tasks["t"].Label, "%s after %s", what, time)

			s.Restart()
			s.say(at(time, test.future))
			require.Equal(t, test.label, s.tasks["t"].Label, "%s after %s, and its repeat", what, time)

			s.clock += 3 * 3600 * 1000
			s.say(at(time, test.future))
			require.Equal(t, test.label, s.tasks["t"].Label, "%s after %s, and its repeat three hours on", what, time)
		}
	}
}

func TestEditsFromAFastClockLeaveTheLastInAnyOrder(t *testing.T) {
	var lines []string
	for second, class := range []string{"cat", "bird", "dog"} {
		lines = append(lines,
			fmt.Sprintf(`{"kind":"retract","task":"t","id":"1","time":"2027-01-15T10:00:%d9.999999Z"}`, second),
			fmt.Sprintf(`{"task":"t","worker":"w","label":%q,"id":"1","time":"2027-01-15T10:00:%d0Z"}`, class, second+1))
	}
	rapid.Check(t, func(r *rapid.T) {
		s := newStream(failer{t, r}, 1, 1, 0)
		together := rapid.Bool().Draw(r, "in one millisecond")
		for _, line := range rapid.Permutation(lines).Draw(r, "arrivals") {
			s.say(line)
			if together {
				s.clock--
			}
		}
		require.Equal(r, "dog", s.tasks["t"].Label)
	})
}

func TestAnErasureTakesATieInAnotherPartition(t *testing.T) {
	for _, test := range []struct {
		partition int32
		offset    int64
		counts    bool
	}{{0, 9, false}, {1, 4, false}, {1, 6, true}, {2, 0, false}} {
		s := newStream(t, 1, 1, 0)
		events := s.decode(eraseThem, dog)
		events[0].Stamp.Order = schemas.LogOrder(1, 5)
		events[1].Stamp = schemas.Stamp{Micros: events[0].Stamp.Micros, Order: schemas.LogOrder(test.partition, test.offset)}
		s.Send(events...)
		require.Equal(t, test.counts, len(s.tasks) == 1, "%+v", test)
	}
}

func TestTwoErasuresOfOneInstantEachWinTheirTies(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := newStream(failer{t, r}, 1, 1, 0)
		events := s.decode(eraseThem, eraseThem, dog)
		for i, order := range []uint64{schemas.LogOrder(1, 0), schemas.LogOrder(3, 0), schemas.LogOrder(3, 1)} {
			events[i].Stamp = schemas.Stamp{Micros: events[0].Stamp.Micros, Order: order}
		}
		s.feed(rapid.Permutation(events).Draw(r, "arrivals"), 1)
		s.Settle()
		require.Empty(r, s.tasks)
	})
}

func TestARepeatIsKnownAfterItsHistoryHasOverflowed(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.say(cat)
	for id := range 200 {
		s.say(fmt.Sprintf(`{"task":"t","worker":"w","label":"dog","id":"later %d"}`, id))
	}
	s.say(cat)
	require.Equal(t, "dog", s.tasks["t"].Label)
}
