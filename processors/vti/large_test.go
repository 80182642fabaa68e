package vti_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// A step with more workers than it may store leaves their changes in the journal.
func TestJournalsOutlastRestartsAndReshards(t *testing.T) {
	unfolded := 0
	checkFew(t, 4, func(r *rapid.T) {
		s := drawStream(t, r, 0, 1, 200)
		old := s.decode(each(1000, `{"task":"old %[1]d","worker":"w%[1]d","label":"a"}`)...)
		s.Send(old...)
		var lines []string
		for round, line := range rapid.SliceOfN(rapid.Custom(drawEvent), 5, 5).Draw(r, "events") {
			lines = append(lines, strings.ReplaceAll(line, "worker-a", "w1"))
			lines = append(lines, each(900, `{"task":"new %[1]d","worker":"w%[1]d","label":"`+"ab"[round%2:][:1]+`"}`)...)
		}
		events := s.decode(lines...)
		for batch := range slices.Chunk(events, 1200) {
			s.Send(batch...)
			if s.stores("journal/") {
				unfolded++
			}
			if rapid.Bool().Draw(r, "restart") {
				s.Restart()
			} else {
				s.reshard(rapid.IntRange(1, 3).Draw(r, "new shards"))
			}
		}
		s.say()
		s.requireCountsOf(fit(s.t, append(old, events...)).Reader())
	})
	require.Positive(t, unfolded)
}

// Folding a whole crowd in one step would hold up that step's results.
func TestABusyCrowdIsFoldedAGroupAtATime(t *testing.T) {
	const workers, minibatch, youth, round = 3000, 2000, 15, 32
	random := rand.New(rand.NewPCG(1, 1))
	s := newStream(t, 1, 1, 0)
	foldedAt := map[string]int{}
	s.Observe = func(out *processors.Effects) {
		s.consume(out)
		for _, entry := range out.Shared {
			if entry.Table == "worker/default" {
				foldedAt[entry.Key] = s.counts.steps
			}
		}
		if s.counts.steps > youth {
			require.Less(t, len(out.Shared), workers/4)
		}
	}
	var all []schemas.Label
	for range youth + round + 5 {
		lines := make([]string, minibatch)
		for i := range lines {
			// Tasks stay open, and workers change their minds and withdraw, so that changes cancel across steps.
			worker := random.IntN(workers)
			task, name := fmt.Sprint("t", worker/3, "-", random.IntN(3)), fmt.Sprint("w", worker)
			lines[i] = answer(task, name, random.IntN(2))
			if random.IntN(4) == 0 {
				lines[i] = fmt.Sprintf(`{"kind":"retract","task":%q,"worker":%q}`, task, name)
			}
		}
		events := s.decode(lines...)
		s.Send(events...)
		all = append(all, events...)
	}
	require.Len(t, foldedAt, workers)
	require.Greater(t, slices.Min(slices.Collect(maps.Values(foldedAt))), s.counts.steps-round)
	s.Observe = s.consume
	s.Restart()
	s.say()
	s.requireCountsOf(fit(t, all).Reader())
}

// A sweep would be out of date before it ended, but someone is waiting for a review.
func TestOnlyReviewsGoOnUnderABacklog(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	recomputed := func(behind bool, lines ...string) int {
		before := s.counts.recomputed
		s.Step(processors.Minibatch[schemas.Label]{Events: s.decode(lines...), Behind: behind})
		return s.counts.recomputed - before
	}
	require.Equal(t, 2000, recomputed(true, each(2000, `{"task":"t%d","worker":"ann","label":"a"}`)...))
	require.Equal(t, 1, recomputed(true, answer("t0", "bob", "a")))
	require.Greater(t, recomputed(false, answer("t1", "bob", "a")), 100)
	recomputed(true, `{"kind":"ban","worker":"ann"}`)
	require.Greater(t, recomputed(true, answer("t2", "bob", "a")), 100)
}

// checkFew is rapid.Check for a property that is too slow for a hundred cases.
func checkFew(t *testing.T, cases int, property func(*rapid.T)) {
	checks := flag.Lookup("rapid.checks").Value
	before := checks.String()
	usual, err := strconv.Atoi(before)
	require.NoError(t, err)
	require.NoError(t, checks.Set(strconv.Itoa(max(usual*cases/100, 1))))
	defer func() { require.NoError(t, checks.Set(before)) }()
	rapid.Check(t, property)
}

// drawOverflowEvent is about a worker on either side of the limit of a task's record, or a new one.
func drawOverflowEvent(r *rapid.T) string {
	worker := records.MaxAnswers + rapid.SampledFrom([]int{-900, -1, 0, 1, 19, 50}).Draw(r, "worker")
	return strings.ReplaceAll(rapid.SampledFrom([]string{
		`{"task":"t","worker":"w#","label":"a","id":"#"}`, `{"task":"t","worker":"w#","label":"b"}`,
		`{"task":"t","worker":"w#","label":"c","group":"g"}`, `{"task":"t","worker":"w#","label":["a","d"]}`,
		`{"task":"t","worker":"w#","label":"b","time":"2020-01-01"}`, `{"task":"other","worker":"w#","label":"b"}`,
		`{"kind":"gold","task":"t","label":"b","id":"g"}`, `{"kind":"gold","task":"t","label":["a"]}`, `{"kind":"retract","id":"g"}`,
		`{"kind":"retract","task":"t","worker":"w#"}`, `{"kind":"retract","id":"#"}`, `{"kind":"retract","task":"t","id":"#"}`,
		`{"kind":"ban","worker":"w#"}`, `{"kind":"unban","worker":"w#"}`, `{"kind":"erase","worker":"w#"}`,
		`{"kind":"settings","settings":{"classes":["b","c"]}}`, `{"kind":"settings","settings":{}}`,
		`{"kind":"delete","task":"t"}`, deleteProject,
	}).Draw(r, "event"), "#", strconv.Itoa(worker))
}

func TestALargeTaskCountsAsInAJob(t *testing.T) {
	checkFew(t, 10, func(r *rapid.T) {
		s := drawStream(t, r, 0, 1, 300)
		crowd := s.decode(each(records.MaxAnswers+20, `{"task":"t","worker":"w%[1]d","label":"a","id":"%[1]d"}`)...)
		s.feed(crowd, rapid.SampledFrom([]int{400, 2000}).Draw(r, "first minibatches"))
		events := s.decode(rapid.SliceOfN(rapid.Custom(drawOverflowEvent), 6, 20).Draw(r, "events")...)
		s.feedRoughly(r, events, rapid.IntRange(1, 5).Draw(r, "minibatch"))
		file := fit(s.t, append(crowd, events...)).Reader()
		s.requireCountsOf(file)
		for result, err := range file.WorkerResults("") {
			require.NoError(r, err)
			got := s.workers[result.Worker]
			alike := got.GoldLabels == result.GoldLabels && got.GoldCorrect == result.GoldCorrect && got.Banned == result.Banned
			require.True(r, alike, "%+v, not %+v", got, result)
		}
	})
}

func TestATaskWhoseOnlyVoteIsInItsOverflowHasAResult(t *testing.T) {
	for label, want := range map[string]string{`"c"`: "c", `[]`: ""} {
		s := newStream(t, 1, 1, 0)
		s.feed(s.decode(each(records.MaxAnswers+1, `{"task":"t","worker":"w%d","label":"a"}`)...), 400)
		s.say(`{"kind":"settings","settings":{"classes":["b","c"]}}`, `{"task":"t","worker":"late","group":"g","label":`+label+`}`)
		s.expect("t", want, 1)
	}
}
