package vti_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/shared"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

const project = schemas.DefaultProject

// firstArrival is 2027-01-15T08:00:00Z. Each event arrives a millisecond after the one before.
const firstArrival = 1_800_000_000_000_000

// stream is a cluster, with a consumer that keeps the last result of each key.
type stream struct {
	*processortest.Cluster[schemas.Label, *schemas.Label, *vti.Processor]
	t       testing.TB
	config  vti.Config
	clock   int64
	tasks   map[string]schemas.TaskResult
	workers map[string]schemas.WorkerResult
	// versions outlive tombstones.
	versions map[[2]string]uint64
	rejected []error
	counts   counts
}

// counts measure the output, and so the work, of all steps so far.
type counts struct{ steps, tasks, workers, recomputed, entries, bytes int }

func newStream(t testing.TB, shards, instances, residentTasks int) *stream {
	return newStreamWith(t, instances, vti.Config{Shards: shards, ResidentTasks: residentTasks})
}

func newStreamWith(t testing.TB, instances int, config vti.Config) *stream {
	s := &stream{t: t, config: config, tasks: map[string]schemas.TaskResult{}, workers: map[string]schemas.WorkerResult{}, versions: map[[2]string]uint64{}}
	s.Cluster = processortest.NewCluster[schemas.Label](t, config.Shards, instances, func() *vti.Processor { return vti.New(s.config) })
	s.Observe = s.consume
	return s
}

func keyOf(project, id string) string {
	if project == schemas.DefaultProject {
		return id
	}
	return project + "/" + id
}

func (s *stream) consume(out *processors.Effects) {
	s.counts.steps++
	s.counts.tasks, s.counts.workers = s.counts.tasks+len(out.Tasks), s.counts.workers+len(out.Workers)
	for _, update := range out.Updates {
		s.counts.recomputed += update.Tasks
	}
	keys := map[[2]string]bool{}
	for _, entry := range slices.Concat(out.Entries, out.Shared) {
		key := [2]string{entry.Table, entry.Key}
		if keys[key] || entry.Key == "" || (entry.Value != nil && len(entry.Value) == 0) {
			s.t.Fatalf("entry %q is repeated or empty", key)
		}
		keys[key] = true
		s.counts.entries, s.counts.bytes = s.counts.entries+1, s.counts.bytes+len(entry.Value)
	}
	for _, result := range out.Tasks {
		result.Task, result.Probabilities = string([]byte(result.Task)), slices.Clone(result.Probabilities)
		keep(s, s.tasks, [2]string{"task", keyOf(result.Project, result.Task)}, result, result.Version, result.Deleted)
	}
	for _, result := range out.Workers {
		keep(s, s.workers, [2]string{"worker", keyOf(result.Project, result.Worker)}, result, result.Version, result.Deleted)
	}
	for _, rejection := range out.Rejected {
		s.rejected = append(s.rejected, rejection.Reason)
	}
}

func keep[R any](s *stream, last map[string]R, key [2]string, result R, version uint64, deleted bool) {
	if version <= s.versions[key] {
		s.t.Fatalf("the version of %q went from %d to %d", key, s.versions[key], version)
	}
	s.versions[key], last[key[1]] = version, result
	if deleted {
		delete(last, key[1])
	}
}

// decode reads events from JSON, and stamps each later than the one before, as a broker would.
func (s *stream) decode(lines ...string) []schemas.Label {
	events := make([]schemas.Label, len(lines))
	for i, line := range lines {
		require.NoError(s.t, events[i].DecodeJSON([]byte(line)), line)
		s.clock++
		events[i].Arrived(schemas.Stamp{Micros: firstArrival + s.clock*1000, Order: uint64(s.clock)})
	}
	return events
}

// say sends each event as a minibatch of its own, settles, and checks the stored state.
func (s *stream) say(lines ...string) {
	s.t.Helper()
	for _, event := range s.decode(lines...) {
		s.Send(event)
	}
	s.Settle()
	s.audit()
}

func (s *stream) feed(labels []schemas.Label, minibatch int) {
	for batch := range slices.Chunk(labels, minibatch) {
		s.Send(batch...)
	}
}

// settleShard leaves the other shards as they are.
func (s *stream) settleShard(shard int) {
	for s.Instances[shard%len(s.Instances)].Pending(shard) {
		s.Step(processors.Minibatch[schemas.Label]{Shard: shard})
	}
}

func (s *stream) archives() (archives []processors.Archive) {
	for _, archive := range s.Archives {
		archives = append(archives, archive)
	}
	return archives
}

func emptyArchives(count int) (archives []*processortest.Archive) {
	for range count {
		archives = append(archives, &processortest.Archive{})
	}
	return archives
}

// rewrite reads archives of that format, and writes to others.
func (s *stream) rewrite(from []processors.Archive, format int, to []*processortest.Archive) error {
	return s.Instances[0].Rewrite(processors.Rewrite{
		From: from, Format: format, NowMicros: firstArrival + s.clock*1000, Shards: len(to),
		Write: func(shard int, entries []schemas.Entry) error {
			to[shard].Apply(entries)
			return nil
		},
	})
}

// reshard moves the state as it is, with any unfinished work, to that many new shards.
func (s *stream) reshard(shards int) {
	s.t.Helper()
	archives := emptyArchives(shards)
	require.NoError(s.t, s.rewrite(s.archives(), 2, archives))
	s.config.Shards = shards
	s.Replace(archives, 0)
}

// stores reports whether any entry's table, key or value holds the text.
func (s *stream) stores(text string) bool {
	for _, archive := range s.Archives {
		for _, entry := range archive.Entries() {
			if strings.Contains(entry.Table+entry.Key+string(entry.Value), text) {
				return true
			}
		}
	}
	return false
}

// audit checks that the sums are exact, and that the last outputs are the stored results.
func (s *stream) audit() {
	s.t.Helper()
	tasks, workers := map[string]schemas.TaskResult{}, map[string]schemas.WorkerResult{}
	require.NoError(s.t, s.config.Audit(s.archives(),
		func(r schemas.TaskResult) { tasks[keyOf(r.Project, r.Task)] = r },
		func(r schemas.WorkerResult) { workers[keyOf(r.Project, r.Worker)] = r }))
	require.True(s.t, maps.EqualFunc(s.tasks, tasks, func(a, b schemas.TaskResult) bool {
		return string(a.AppendJSON(nil)) == string(b.AppendJSON(nil))
	}), "the last outputs differ from the stored tasks")
	require.Equal(s.t, s.workers, workers)
}

func (s *stream) summary() query.ProjectSummary {
	summary, err := s.Instances[len(s.Instances)-1].Project(project)
	require.NoError(s.t, err)
	return summary
}

func answer(task, worker string, label any) string {
	line, _ := json.Marshal(map[string]any{"task": task, "worker": worker, "label": label})
	return string(line)
}

// each fills a format with the numbers up to count.
func each(count int, format string) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

// fit runs stamped labels as a file.
func fit(t testing.TB, labels []schemas.Label) *vti.Job {
	job := vti.NewJob(vti.Config{})
	job.Add(labels)
	require.NoError(t, vti.Converge(context.Background(), job))
	return job
}

func infer(t testing.TB, labels []schemas.Label) map[string]schemas.TaskResult {
	results := map[string]schemas.TaskResult{}
	for result := range fit(t, labels).Tasks() {
		results[keyOf(result.Project, result.Task)] = result
	}
	return results
}

func resultsOf(t testing.TB, p *query.Reader) map[string]schemas.TaskResult {
	results := map[string]schemas.TaskResult{}
	for result, err := range p.TaskResults("") {
		if err != nil {
			t.Fatal(err)
		}
		results[keyOf(result.Project, result.Task)] = result
	}
	return results
}

func shuffled(labels []schemas.Label, seed uint64) []schemas.Label {
	labels = slices.Clone(labels)
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(labels), func(a, b int) { labels[a], labels[b] = labels[b], labels[a] })
	return labels
}

// job is a set of labels with the truth about some of its tasks.
type job struct {
	labels []schemas.Label
	truth  map[string]string
}

func simulate(config simulator.CrowdConfig) (job, *simulator.Crowd) {
	crowd := simulator.NewCrowd(config)
	j := job{slices.Collect(crowd.All()), map[string]string{}}
	for number := range config.Tasks {
		j.truth[crowd.Task(number).Name] = crowd.Task(number).Class
	}
	return j, crowd
}

var publicSets = []string{"bluebird", "cf", "dog", "face", "fact", "ms", "product", "rte", "sp", "trec", "web", "zc_all"}

func publicSet(t testing.TB, name string) job {
	read := func(file string) [][]string {
		data, err := os.Open(filepath.Join(shared.Path(t, "data/crowd"), name, file))
		require.NoError(t, err)
		defer data.Close()
		rows, err := csv.NewReader(data).ReadAll()
		require.NoError(t, err)
		return rows[1:]
	}
	j := job{truth: map[string]string{}}
	for i, row := range read("labels.csv") {
		j.labels = append(j.labels, schemas.Label{Project: project, Task: row[0], Worker: row[1], Class: row[2]})
		j.labels[i].Stamp.Order = uint64(i + 1)
	}
	for _, row := range read("truth.csv") {
		j.truth[row[0]] = row[1]
	}
	return j
}

// figures are accuracy in percent, log-loss and the expected calibration error in ten bins.
type figures struct{ accuracy, logLoss, ece float64 }

func (f *figures) addShare(other figures, of int) {
	f.accuracy, f.logLoss, f.ece = f.accuracy+other.accuracy/float64(of), f.logLoss+other.logLoss/float64(of), f.ece+other.ece/float64(of)
}

func (j job) score(results map[string]schemas.TaskResult) (f figures) {
	var gaps [11]float64
	for task, truth := range j.truth {
		result, probability, right := results[task], 1e-6, 0.0
		for _, class := range result.Probabilities {
			if class.Class == truth {
				probability = max(probability, class.Probability)
			}
		}
		if result.Label == truth {
			right = 1
		}
		f.addShare(figures{100 * right, -math.Log(probability), 0}, len(j.truth))
		gaps[min(int(result.Confidence*10), 9)] += right - result.Confidence
	}
	for _, gap := range gaps {
		f.ece += math.Abs(gap) / float64(len(j.truth))
	}
	return f
}
