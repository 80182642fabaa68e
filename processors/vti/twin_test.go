package vti_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// twin works out which answers count from the whole log, slowly and plainly.
type twin struct{ log []schemas.Label }

func newTwin(events []schemas.Label) twin {
	events = slices.SortedFunc(slices.Values(events), func(a, b schemas.Label) int { return a.Stamp.Compare(b.Stamp) })
	var w twin
	seen := map[string]bool{}
	for _, event := range events {
		same := event
		same.Class, same.Group = schemas.ClassKey(same.Class), ""
		if text := string(same.AppendJSON(nil)); !seen[text] || (event.ID == "" && !event.HasTime) {
			seen[text], w.log = true, append(w.log, event)
		}
	}
	return w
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
	erasure, ok := w.last(func(o schemas.Label) bool { return o.Kind == schemas.KindErase && o.Worker == e.Worker })
	return ok && (e.Stamp.Compare(erasure.Stamp) < 0 || (e.Dated() && e.Stamp.Micros == erasure.Stamp.Micros))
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
	return withdrawn || undeclared || w.erased(e)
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

func TestCountsDependOnlyOnTheSetOfEvents(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		t := failer{t, r}
		s := newStream(t, rapid.IntRange(1, 3).Draw(r, "shards"), rapid.IntRange(1, 2).Draw(r, "instances"), rapid.IntRange(0, 3).Draw(r, "resident"))
		lines := rapid.SliceOfN(rapid.Custom(drawEvent), 5, 40).Draw(r, "events")
		events := s.decode(append(lines, rapid.SliceOfN(rapid.SampledFrom(lines), 0, 5).Draw(r, "repeats")...)...)
		counted, given := newTwin(events).standing(twinTasks, twinWorkers)

		arrivals := rapid.Permutation(events).Draw(r, "arrivals")
		for batch := range slices.Chunk(arrivals, rapid.IntRange(1, 8).Draw(r, "minibatch")) {
			s.Send(batch...)
			switch rapid.IntRange(0, 9).Draw(r, "then") {
			case 0:
				s.Restart()
			case 1:
				s.Settle()
			}
		}
		s.Settle()
		s.audit()
		file := fit(t, arrivals).Reader()
		for _, p := range []*query.Reader{s.Instances[0].Reader, file} {
			require.ElementsMatch(t, counted, countedBy(t, p))
			labels := map[string]int{}
			for result, err := range p.WorkerResults("") {
				require.NoError(t, err)
				labels[result.Worker] = result.Labels
			}
			require.Equal(t, given, labels)
		}
		require.Len(t, resultsOf(t, file), len(s.tasks))
	})
}

func (s *stream) stores(text string) bool {
	for _, archive := range s.Archives {
		for _, entry := range archive.Entries() {
			if strings.Contains(entry.Table+entry.Key, text) || bytes.Contains(entry.Value, []byte(text)) {
				return true
			}
		}
	}
	return false
}
