package vti_test

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// fixture is state in format 1, as the release at commit 17c388e wrote it. A test in that checkout
// gave Events to this package's harness in minibatches of 400, settled all but "unfinished", and saved
// each shard's entries, and the sorted JSON of all that TaskResults and WorkerResults yielded.
type fixture struct {
	Events  []string
	Shards  [][]schemas.Entry
	Results []string
}

func readFixtures(t testing.TB) (fixtures map[string]fixture) {
	file, err := os.Open("testdata/format-1.json.gz")
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(text).Decode(&fixtures))
	return fixtures
}

func (f fixture) archives() (archives []processors.Archive) {
	for shard, archive := range emptyArchives(len(f.Shards)) {
		archive.Apply(f.Shards[shard])
		archives = append(archives, archive)
	}
	return archives
}

// migrate returns a stream that goes on from the fixture. It migrates each shard alone, as its owner would.
func (f fixture) migrate(t testing.TB) *stream {
	s := newStream(t, len(f.Shards), 2, 0)
	s.clock = int64(len(f.Events))
	migrated := emptyArchives(len(f.Shards))
	for shard, archive := range f.archives() {
		from := make([]processors.Archive, len(f.Shards))
		from[shard] = archive
		require.NoError(t, s.rewrite(from, 1, migrated))
	}
	const aboveEveryVersion = 1000
	s.Replace(migrated, aboveEveryVersion)
	require.NoError(t, vti.Audit(s.archives(),
		func(r schemas.TaskResult) { s.tasks[keyOf(r.Project, r.Task)] = r },
		func(r schemas.WorkerResult) { s.workers[keyOf(r.Project, r.Worker)] = r }))
	return s
}

// results is like a fixture's.
func (s *stream) results() (results []string) {
	for _, result := range resultsOf(s.t, s.Instances[0].Reader) {
		results = append(results, string(result.AppendJSON(nil)))
	}
	for result, err := range s.Instances[0].WorkerResults("") {
		require.NoError(s.t, err)
		results = append(results, string(result.AppendJSON(nil)))
	}
	slices.Sort(results)
	return results
}

func (s *stream) requireResults(want []string) {
	s.t.Helper()
	got := s.results()
	for i := range min(len(want), len(got)) {
		require.Equal(s.t, want[i], got[i])
	}
	require.Equal(s.t, len(want), len(got))
}

func TestMigrationAndReshardingKeepEveryResult(t *testing.T) {
	for name, f := range readFixtures(t) {
		t.Run(name, func(t *testing.T) {
			s := f.migrate(t)
			s.requireResults(f.Results)
			for _, shards := range []int{16, 2} {
				s.reshard(shards)
				s.requireResults(f.Results)
				s.audit()
			}
			atOnce := emptyArchives(2)
			require.NoError(t, s.rewrite(f.archives(), 1, atOnce))
			s.Replace(atOnce, 0)
			s.requireResults(f.Results)
			s.audit()
		})
	}
}

func TestOrdersHoldThroughMigrationAndResharding(t *testing.T) {
	f := readFixtures(t)["projects"]
	// Each of these meets an order that format 1 stored, or gives one about its answers.
	rounds := [][]string{{
		answer("t1", "early", "c0"), answer("new", "banned", "c0"),
		`{"task":"new","worker":"erased","label":"c0","time":"2020-01-01"}`,
		`{"task":"new","worker":"w0","label":"c0","id":"unsent"}`,
		`{"task":"new","worker":"w1","label":"c0","id":"timed","time":"2026-12-31"}`,
		`{"task":"new","worker":"w2","label":"c0","id":"timed","time":"2027-01-02"}`,
		`{"project":"7:size","task":"t","worker":"w0","label":"x","id":17}`,
		`{"project":"declared","task":"t1","worker":"w0","label":"junk"}`,
		`{"kind":"ban","worker":"w1"}`, `{"project":"large","kind":"erase","worker":"w1120"}`,
	}, {
		`{"kind":"erase","worker":"w3"}`, `{"kind":"unban","worker":"banned"}`, `{"project":"7","kind":"retract","id":18}`,
		`{"project":"large","kind":"ban","worker":"w1121"}`, `{"project":"large","kind":"unban","worker":"w1102"}`,
		`{"project":"fresh","kind":"ban","worker":"w"}`, `{"project":"7:animal","kind":"ban","worker":"w"}`,
	}, {
		`{"project":"fresh","task":"t","worker":"w","label":"x"}`, `{"project":"7:animal","task":"u","worker":"w","label":"x"}`,
		answer("newer", "w1", "c0"), `{"kind":"retract","id":"g1"}`,
	}}
	var repeats []string
	for i, event := range newStream(t, 1, 1, 0).decode(f.Events...) {
		if event.ID != "" && (event.Project != "large" || i > 1100) {
			repeats = append(repeats, f.Events[i])
		}
	}
	for _, shards := range [][]int{{4, 4, 4}, {4, 16, 2}, {16, 2, 3}} {
		s, log := f.migrate(t), slices.Clone(f.Events)
		for i, round := range rounds {
			if shards[i] != len(s.Archives) {
				s.reshard(shards[i])
			}
			round = slices.Concat(round, repeats)
			s.Send(s.decode(round...)...)
			s.say()
			log = append(log, round...)
			s.requireCountsOf(fit(t, newStream(t, 1, 1, 0).decode(log...)).Reader())
		}
		require.False(t, s.stores("erased"))
	}
}

func TestMigrationResumesUnfinishedWork(t *testing.T) {
	f := readFixtures(t)["unfinished"]
	s := f.migrate(t)
	s.say()
	s.requireCountsOf(fit(t, newStream(t, 1, 1, 0).decode(f.Events...)).Reader())
}

func TestMigrationLetsStoredFutureEventsBeOverruled(t *testing.T) {
	fixtures := readFixtures(t)
	for what, test := range overruled {
		future := at(futureTimes[0], test.future)
		s := fixtures[future].migrate(t)
		s.say()
		s.say(append(test.then, future)...)
		require.Equal(t, test.label, s.tasks["t"].Label, what)
	}
}

func TestMigrationKeepsTheSumsOfLargeTasksExact(t *testing.T) {
	f := readFixtures(t)["large and in the future"]
	s := f.migrate(t)
	s.say(`{"kind":"erase","worker":"w1"}`, `{"kind":"erase","worker":"w1098"}`)
	s.expect("t", "cat", len(f.Events)-2)
}
