package vti_test

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

func settled(t testing.TB, config simulator.CrowdConfig) (*stream, job) {
	s := newStream(t, 2, 2, 0)
	j, _ := simulate(config)
	s.feed(j.labels, 2000)
	s.say()
	return s, j
}

func TestEveryInstanceAnswersWithTheLastOutput(t *testing.T) {
	s, j := settled(t, simulator.CrowdConfig{Tasks: 1500, Workers: 30})
	for _, p := range s.Instances {
		projects, err := p.Projects()
		require.NoError(t, err)
		require.Equal(t, []string{project}, projects)
		require.Equal(t, s.tasks, resultsOf(t, p.Reader))
		for name, result := range s.workers {
			detail, err := p.Worker(project, name)
			require.NoError(t, err)
			require.Equal(t, result, detail.WorkerResult)
			answers := 0.0
			for _, row := range detail.Confusion {
				answers += row[0] + row[1] + row[2]
			}
			require.InDelta(t, result.Labels, answers, 0.5)
		}
		detail, err := p.Task(project, "t7")
		require.NoError(t, err)
		require.Equal(t, s.tasks["t7"], detail.TaskResult)
		var votes []query.Vote
		for _, label := range j.labels {
			if label.Task == "t7" {
				votes = append(votes, query.Vote{Worker: label.Worker, Label: label.Class})
			}
		}
		require.ElementsMatch(t, votes, detail.Votes)
	}
}

func TestQueriesSayWhatIsMissing(t *testing.T) {
	p := trained(t).Instances[0]
	for want, err := range map[error]error{
		query.ErrUnknownProject: second(p.Project("other")),
		query.ErrUnknownTask:    second(p.Task(project, "other")),
		query.ErrUnknownWorker:  second(p.Worker(project, "other")),
		query.ErrBadCursor:      second(p.Tasks(project, query.TaskFilter{Cursor: "?"})),
		query.ErrNotReady:       second(vti.New(vti.Config{}).Project(project)),
	} {
		require.ErrorIs(t, err, want)
	}
}

func second[T any](_ T, err error) error { return err }

func TestTheSummaryCountsTheResults(t *testing.T) {
	s, j := settled(t, simulator.CrowdConfig{Tasks: 1500, Workers: 30})
	for _, p := range []*query.Reader{s.Instances[0].Reader, fit(t, j.labels).Reader()} {
		summary, err := p.Project(project)
		require.NoError(t, err)
		statuses, confidence, verdicts := map[schemas.Status]int{}, make([]int, 10), map[schemas.Verdict]int{}
		for _, result := range resultsOf(t, p) {
			statuses[result.Status]++
			confidence[int(result.Confidence*10)]++
		}
		for result, err := range p.WorkerResults(project) {
			require.NoError(t, err)
			verdicts[result.Verdict]++
		}
		require.Equal(t, query.TaskCounts{Total: 1500, Open: statuses["open"], Settled: statuses["settled"]}, summary.Tasks)
		require.Equal(t, []int{7500, 30, verdicts["spammer"]}, []int{summary.Labels, summary.Workers.Total, summary.Workers.Spammer})
		require.Equal(t, confidence, summary.Confidence)
	}
}

// The table is the example in Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011).
func TestAlphaMatchesKrippendorffsExample(t *testing.T) {
	s := newStream(t, 3, 2, 0)
	for worker, row := range []string{"123321412...", "1233224125.3", ".3332342251.", "12332441251."} {
		for task, value := range row {
			if value != '.' {
				s.say(answer(strconv.Itoa(task), strconv.Itoa(worker), string(value)))
			}
		}
	}
	require.InDelta(t, 0.743, *s.summary().Alpha, 0.001)
	s.say(`{"kind":"settings","settings":{"classes":["1","2","3","4","5"],"ordered":true}}`)
	require.InDelta(t, 0.815, *s.summary().Alpha, 0.001)
}

func TestPagesCoverTheMatchingTasksAndWorkers(t *testing.T) {
	s, _ := settled(t, simulator.CrowdConfig{Tasks: 2500, Workers: 30})
	p, found := s.Instances[1], map[string]schemas.TaskResult{}
	for filter, more := (query.TaskFilter{Status: schemas.StatusOpen, Limit: 300}), true; more; more = filter.Cursor != "" {
		page, err := p.Tasks(project, filter)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Tasks), filter.Limit)
		for _, result := range page.Tasks {
			found[result.Task] = result
		}
		filter.Cursor = page.Next
	}
	open := maps.Clone(s.tasks)
	maps.DeleteFunc(open, func(_ string, r schemas.TaskResult) bool { return r.Status != schemas.StatusOpen })
	require.Equal(t, open, found)

	var workers []schemas.WorkerResult
	for filter, more := (query.WorkerFilter{Limit: 7}), true; more; more = filter.Cursor != "" {
		page, err := p.Workers(project, filter)
		require.NoError(t, err)
		workers, filter.Cursor = append(workers, page.Workers...), page.Next
	}
	require.ElementsMatch(t, slices.Collect(maps.Values(s.workers)), workers)
	require.Equal(t, []schemas.Verdict{"adversarial", "reliable"}, []schemas.Verdict{workers[0].Verdict, workers[29].Verdict})

	hardest, err := p.HardestTasks(project, 10)
	require.NoError(t, err)
	all := slices.SortedFunc(maps.Values(s.tasks), func(a, b schemas.TaskResult) int { return cmp.Compare(b.Difficulty, a.Difficulty) })
	require.Equal(t, all[:10], hardest)
}

func TestNextTasksAreOpenUnansweredAndWorthMost(t *testing.T) {
	s, _ := settled(t, simulator.CrowdConfig{Tasks: 2500, Workers: 30})
	next := func(worker string) []query.Assignment {
		assignments, err := s.Instances[0].NextTasks(project, worker, 400)
		require.NoError(t, err)
		return assignments
	}
	byReliability := slices.SortedFunc(maps.Values(s.workers), func(a, b schemas.WorkerResult) int { return cmp.Compare(b.Reliability, a.Reliability) })
	expert, spammer := byReliability[0].Worker, byReliability[25].Worker
	require.Equal(t, schemas.VerdictSpammer, s.workers[spammer].Verdict)
	require.Greater(t, next(expert)[0].Value, 5*next(spammer)[0].Value)
	require.Less(t, next(expert)[0].Confidence, 0.5)
	require.Len(t, next(expert), 400, "more than the shortlists hold")
	for _, assignment := range next(expert) {
		detail, err := s.Instances[0].Task(project, assignment.Task)
		require.NoError(t, err)
		require.Equal(t, schemas.StatusOpen, detail.Status)
		require.False(t, slices.ContainsFunc(detail.Votes, func(v query.Vote) bool { return v.Worker == expert }))
	}
	require.NotEmpty(t, next("newcomer"))
	s.say(`{"kind":"ban","worker":"newcomer"}`)
	require.Empty(t, next("newcomer"))
}

func TestAQueryMayBeAheadOfTheMirror(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.say(answer("t", "a", "cat"))
	behind := vti.New(vti.Config{})
	require.NoError(t, behind.Mirror(0, s.Archives[0]))
	s.say(answer("t", "b", "dog"), answer("t", "c", "dog"))
	detail, err := behind.Task(project, "t")
	require.NoError(t, err)
	require.Equal(t, query.TaskDetail{TaskResult: s.tasks["t"], Votes: []query.Vote{{Worker: "a", Label: "cat"}, {Worker: "b", Label: "dog"}, {Worker: "c", Label: "dog"}}}, detail)
}

func TestShardsAndQueriesRunAtOnce(t *testing.T) {
	const shards = 3
	j, _ := simulate(simulator.CrowdConfig{Tasks: 1000})
	p, archives := vti.New(vti.Config{Shards: shards, ResidentTasks: 60}), make([]processors.Archive, shards)
	for shard := range archives {
		archives[shard] = &processortest.Archive{}
		require.NoError(t, p.Open(shard, archives[shard]))
	}
	var group sync.WaitGroup
	for shard, archive := range archives {
		own := slices.DeleteFunc(slices.Clone(j.labels), func(l schemas.Label) bool { return schemas.PartitionOf(l.Task, shards) != shard })
		group.Go(func() {
			for number, events := range slices.Collect(slices.Chunk(own, 50)) {
				var out processors.Effects
				assert.NoError(t, p.Step(processors.Minibatch[schemas.Label]{Shard: shard, Number: uint64(number + 1), Events: events}, &out))
				archive.(*processortest.Archive).Apply(append(out.Entries, out.Shared...))
				assert.NoError(t, cmp.Or(second(p.Project(project)), second(p.NextTasks(project, "w1", 5)), second(p.Task(project, events[0].Task))))
			}
		})
	}
	group.Wait()
	labels := 0
	require.NoError(t, vti.Audit(archives, func(result schemas.TaskResult) { labels += result.Labels }, nil))
	require.Equal(t, len(j.labels), labels)
}
