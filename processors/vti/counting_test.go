package vti_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

var (
	twinTasks   = []string{"t1", "t2", "t3", "t4", "t/5"}
	twinWorkers = []string{"worker-a", "worker-b", "worker/c"}
)

func drawEvent(t *rapid.T) string {
	pick := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
	task, worker := `"task":"`+pick("task", twinTasks...)+`"`, `"worker":"`+pick("worker", twinWorkers...)+`"`
	label := `"label":` + pick("label", `"a"`, `"b"`, `"A"`, `"a"`, `"b"`, `"c"`, `["a","c"]`, `[]`)
	id, kind := `"id":"`+pick("id", "1", "2", "3")+`"`, `"kind":"`
	fields := rapid.SampledFrom([][]string{
		{task, worker, label}, {task, worker, label}, {task, worker, label}, {task, worker, label},
		{task, worker, label, id}, {task, worker, label, id}, {task, worker, label, id, `"group":"g"`},
		{kind + `gold"`, task, label}, {kind + `gold"`, task, label, id},
		{kind + `retract"`, task, worker}, {kind + `retract"`, task, worker, id}, {kind + `retract"`, id}, {kind + `retract"`, task, id},
		{kind + `ban"`, worker}, {kind + `ban"`, worker, id}, {kind + `unban"`, worker}, {kind + `erase"`, worker},
		{kind + `delete"`, task}, {kind + `delete"`, `"project":"default"`},
		{kind + `settings"`, `"settings":` + pick("settings", `{}`, `{"classes":["b","a"]}`, `{"classes":["a","c"],"ordered":true}`)},
	}).Draw(t, "fields")
	if rapid.IntRange(0, 2).Draw(t, "timed") == 0 {
		// The events arrive within these 45 ms of 2027, so even then some are ahead of their arrival.
		year := pick("year", "2027", "2027", "2072")
		fields = append(slices.Clone(fields), fmt.Sprintf(`"time":"%s-01-15T08:00:00.0%d05Z"`, year, rapid.IntRange(0, 4).Draw(t, "time")))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func countedBy(t testing.TB, p *query.Reader) (counted []string) {
	for label, err := range p.Answers("") {
		require.NoError(t, err)
		counted = append(counted, describe(label))
	}
	return counted
}

// failer lets the harness fail a property rather than the whole test.
type failer struct {
	testing.TB
	property *rapid.T
}

func (f failer) Errorf(format string, args ...any) { f.property.Errorf(format, args...) }
func (f failer) Fatalf(format string, args ...any) { f.property.Fatalf(format, args...) }
func (f failer) Fatal(args ...any)                 { f.property.Fatal(args...) }
func (f failer) FailNow()                          { f.property.FailNow() }

// drawLog repeats some of its events, anywhere.
func drawLog(r *rapid.T, event func(*rapid.T) string) []string {
	lines := rapid.SliceOfN(rapid.Custom(event), 5, 40).Draw(r, "events")
	for range rapid.IntRange(0, 12).Draw(r, "repeats") {
		lines = slices.Insert(lines, rapid.IntRange(0, len(lines)).Draw(r, "at"), rapid.SampledFrom(lines).Draw(r, "repeat"))
	}
	return lines
}

func drawStream(t testing.TB, r *rapid.T, resident ...int) *stream {
	shards, instances := rapid.IntRange(1, 3).Draw(r, "shards"), rapid.IntRange(1, 2).Draw(r, "instances")
	return newStream(failer{t, r}, shards, instances, rapid.SampledFrom(resident).Draw(r, "resident"))
}

// feedRoughly restarts, reshards and settles between minibatches, at random.
func (s *stream) feedRoughly(r *rapid.T, events []schemas.Label, minibatch int) {
	for batch := range slices.Chunk(events, minibatch) {
		s.Send(batch...)
		switch rapid.IntRange(0, 11).Draw(r, "then") {
		case 3:
			s.Settle()
		case 4:
			s.Restart()
		case 5:
			s.reshard(rapid.IntRange(1, 5).Draw(r, "new shards"))
		}
	}
	s.say()
}

// givenBy counts each worker's answers.
func givenBy(t testing.TB, p *query.Reader) map[string]int {
	given := map[string]int{}
	for result, err := range p.WorkerResults("") {
		require.NoError(t, err)
		given[keyOf(result.Project, result.Worker)] = result.Labels
	}
	return given
}

// requireCountsOf compares which answers count, and how many each task and worker has.
func (s *stream) requireCountsOf(want *query.Reader) {
	s.t.Helper()
	counts := func(p *query.Reader) map[string]string {
		counts := map[string]string{}
		for task, result := range resultsOf(s.t, p) {
			counts["task "+task] = fmt.Sprint(result.Labels, result.Gold, result.Multi)
		}
		for worker, labels := range givenBy(s.t, p) {
			counts["worker "+worker] = fmt.Sprint(labels)
		}
		for label, err := range p.Answers("") {
			require.NoError(s.t, err)
			counts[label.Project+" "+describe(label)] += "counts"
		}
		return counts
	}
	wanted, got := counts(want), counts(s.Instances[0].Reader)
	for key, count := range wanted {
		if got[key] == count { // so that a failure shows only what differs
			delete(wanted, key)
			delete(got, key)
		}
	}
	require.Equal(s.t, wanted, got)
}

func checkAgainstTwin(t *testing.T, event func(*rapid.T) string) {
	rapid.Check(t, func(r *rapid.T) {
		s := drawStream(t, r, 0, 1, 3, 40)
		lines := drawLog(r, event)
		r.Log("\n" + strings.Join(lines, "\n"))
		events := s.decode(lines...)
		twin := newTwin(events)
		counted, given := twin.standing(twinTasks, twinWorkers)
		if !twin.dependsOnReading() && rapid.Bool().Draw(r, "shuffled") {
			events = rapid.Permutation(events).Draw(r, "reading")
		}
		s.feedRoughly(r, events, rapid.IntRange(1, 8).Draw(r, "minibatch"))
		file := fit(s.t, events).Reader()
		require.ElementsMatch(r, counted, countedBy(s.t, file))
		require.Equal(r, given, givenBy(s.t, file))
		s.requireCountsOf(file)
	})
}

func TestCountsDependOnlyOnTheSetOfEvents(t *testing.T) { checkAgainstTwin(t, drawEvent) }

// With so few different events, most are repeats, on either side of a deletion.
func TestRepeatsAroundDeletionsCountAsTheRulesSay(t *testing.T) {
	const byID, soon, past = `{"kind":"retract","id":"1"}`, `"2072-01-15T08:00:00Z"`, `"2027-01-15T08:00:00.0105Z"`
	const cat, ban = `{"task":"t1","worker":"worker-a","label":"a","id":"1"}`, `{"kind":"ban","worker":"worker-a","id":"1"}`
	lines := []string{
		cat, at(soon, cat), at(past, cat), answer("t1", "worker-a", "b"), byID, at(soon, byID), at(past, byID),
		ban, `{"kind":"unban","worker":"worker-a"}`, `{"kind":"erase","worker":"worker-a"}`,
		`{"kind":"settings","id":"1","settings":{"classes":["b","c"]}}`, `{"kind":"settings","settings":{}}`,
		deleteProject, `{"kind":"delete","task":"t1"}`,
	}
	checkAgainstTwin(t, func(r *rapid.T) string { return rapid.SampledFrom(lines).Draw(r, "event") })
}
