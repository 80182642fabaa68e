package engagement_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/schemas"
)

func named(session, user, video string, played float64) schemas.Session {
	v := view(user, video, 60, played)
	v.ID = session
	return v
}

func dated(event schemas.Session, at time.Time) schemas.Session {
	event.SetTime(at)
	return event
}

var erase = schemas.Session{User: "u", Erase: true}

func (c *cluster) users(t require.TestingT) (ids []string) {
	for user, err := range c.Instances[0].Users() {
		require.NoError(t, err)
		ids = append(ids, user.ID)
	}
	return ids
}

func TestOneSessionMayHoldManyVideos(t *testing.T) {
	c := newCluster(t, engagement.Config{Shards: 2}, 1)
	for video := range 50 {
		c.Send(named("evening", "u", strconv.Itoa(video), 30))
	}
	require.Len(t, c.scores, 50)
}

func TestARepeatThatDiffersIsRejected(t *testing.T) {
	first := named("s", "u", "v", 0)
	for what, edit := range map[string]func(*schemas.Session){
		"played":  func(v *schemas.Session) { v.Played.Value = 10 },
		"stalls":  func(v *schemas.Session) { v.BufferCount = schemas.Known(0) },
		"context": func(v *schemas.Session) { v.Context = "tv" },
		"time":    func(v *schemas.Session) { v.SetTime(today) },
	} {
		second := first
		edit(&second)
		processor := create(t, engagement.Config{})
		run, err := processors.Start[schemas.Session](processor)
		require.NoError(t, err)
		effects, err := run.Step([]schemas.Session{first, second, first})
		require.NoError(t, err)
		require.Len(t, effects.Scores, 1, what)
		require.Equal(t, []processors.Rejection{{Event: 1, Reason: engagement.ErrDifferentRepeat}}, effects.Rejected, what)
		require.EqualValues(t, 1, processor.Stats().Repeats, what)
	}
}

func TestAnErasedUserIsGoneInAnyOrderOfArrival(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var before []schemas.Session
		for i := range rapid.IntRange(1, 5).Draw(r, "views") {
			v := named(rapid.SampledFrom([]string{"", strconv.Itoa(i)}).Draw(r, "session"), "u", "v", 30)
			if hours := rapid.IntRange(-1, 1).Draw(r, "hours"); hours != 0 {
				v.SetTime(today.Add(time.Duration(hours) * time.Hour))
			}
			before = append(before, v)
		}
		erasure := erase
		if hours := rapid.IntRange(-2, 2).Draw(r, "erasure's hours"); hours != 0 {
			erasure.SetTime(today.Add(time.Duration(hours) * time.Hour))
		}
		retries := slices.DeleteFunc(slices.Clone(before), func(v schemas.Session) bool { return v.ID == "" })
		events := inOrder(slices.Concat(before, []schemas.Session{erasure}, retries)...)

		c := newCluster(t, engagement.Config{Shards: 1}, 1)
		for some := range slices.Chunk(rapid.Permutation(events).Draw(r, "arrivals"), rapid.IntRange(1, 4).Draw(r, "minibatch")) {
			c.Send(some...)
			if rapid.Bool().Draw(r, "restart") {
				c.Restart()
			}
		}
		require.Empty(r, c.users(r))
		stats := c.Instances[0].Stats()
		require.EqualValues(r, len(before), stats.Views+stats.Erased)
		require.EqualValues(r, len(retries), stats.Repeats)
		require.Len(r, c.scores, int(stats.Views))
	})
}

func TestTwoErasuresOfOneInstantEachWinTheirTies(t *testing.T) {
	events := []schemas.Session{erase, erase, view("u", "v", 60, 30)}
	for i, order := range []uint64{schemas.LogOrder(1, 0), schemas.LogOrder(3, 0), schemas.LogOrder(3, 1)} {
		events[i].Arrived(schemas.Stamp{Micros: today.UnixMicro(), Order: order})
	}
	rapid.Check(t, func(r *rapid.T) {
		c := newCluster(t, engagement.Config{Shards: 1}, 1)
		c.stream(rapid.Permutation(events).Draw(r, "arrivals"), 1)
		require.Empty(r, c.users(r))
	})
}

func TestWhatFollowsAnErasure(t *testing.T) {
	later, yesterday := view("u", "v", 60, 30), today.AddDate(0, 0, -1)
	sent := schemas.Session{User: "u", Erase: true, SendID: "row 2"}
	for what, test := range map[string]struct {
		events []schemas.Session
		stored bool
	}{
		"a new view starts afresh":          {[]schemas.Session{erase, later}, true},
		"even if the erasure is dated 2072": {[]schemas.Session{dated(erase, today.AddDate(45, 0, 0)), later}, true},
		"a view dated before it is ignored": {[]schemas.Session{erase, dated(later, yesterday)}, false},
		"a history keeps its order":         {[]schemas.Session{dated(erase, yesterday), dated(later, yesterday.Add(time.Hour))}, true},
		"a retry of send erases no more":    {[]schemas.Session{sent, later, sent}, true},
		"one of the same date does":         {[]schemas.Session{dated(erase, yesterday), later, dated(erase, yesterday)}, false},
		"another erasure does":              {[]schemas.Session{erase, later, erase}, false},
	} {
		c := newCluster(t, engagement.Config{Shards: 1}, 1)
		c.stream(inOrder(test.events...), 1)
		require.Equal(t, test.stored, len(c.users(t)) == 1, what)
	}
}
