package vti_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// storedBytes is the size in Redis, where a field costs about 70 bytes more than its key and value.
func (s *stream) storedBytes() (bytes int) {
	for _, archive := range s.Archives {
		for _, entry := range archive.Entries() {
			bytes += 70 + len(entry.Key) + len(entry.Value)
		}
	}
	return bytes
}

func TestOneLabelInALargeProjectCostsLittle(t *testing.T) {
	s, j := settled(t, simulator.CrowdConfig{Tasks: 30_000})
	t.Logf("%d bytes stored for each label", s.storedBytes()/len(j.labels))
	require.Less(t, s.storedBytes(), 60*len(j.labels))
	for _, label := range []string{"cat", "a new class"} {
		s.counts = counts{}
		s.say(answer("t5", "w1", label), answer("new", "w2", label))
		t.Logf("%+v", s.counts)
		require.True(t, s.counts.steps < 10 && s.counts.recomputed < 1500 && s.counts.tasks < 10 && s.counts.workers < 10, "%+v", s.counts)
	}
	s.counts = counts{}
	s.Restart()
	s.Settle()
	require.Zero(t, s.counts.tasks+s.counts.workers+s.counts.recomputed, "a restart finds nothing to do")
}

func TestAThousandClassesCostWhatTheLabelsDo(t *testing.T) {
	s, j := settled(t, simulator.CrowdConfig{Tasks: 4000, Workers: 200, Classes: 1000})
	figures := j.score(s.tasks)
	t.Logf("simulated %.3f, %d bytes a label", figures, s.storedBytes()/len(j.labels))
	require.True(t, figures.accuracy > 75 && figures.ece < 0.1, figures)
	require.Less(t, s.storedBytes(), 70*len(j.labels))
	require.Len(t, s.tasks["t1"].Probabilities, 10)
}

func TestManyIdleWorkersCostWhatTheirLabelsDo(t *testing.T) {
	s, j := settled(t, simulator.CrowdConfig{Tasks: 4000, Workers: 4000, Classes: 10, EvenWork: true})
	t.Logf("simulated %.3f, %d bytes a label", j.score(s.tasks), s.storedBytes()/len(j.labels))
	require.Greater(t, j.score(s.tasks).accuracy, 75.0)
	require.Less(t, s.storedBytes(), 250*len(j.labels))
}

func TestLabelsTrickleIntoAHugeTaskAtConstantCost(t *testing.T) {
	const workers = 100_000
	s := newStream(t, 1, 1, 0)
	labels := make([]schemas.Label, workers)
	for i := range labels {
		// The first thousand are wrong, so the task must not be decided by its start.
		labels[i] = schemas.Label{Project: project, Task: "t", Worker: strconv.Itoa(i), Class: "cat", Timing: schemas.Timing{Stamp: schemas.Stamp{Order: uint64(i)}}}
		if i < 1000 || i%3 == 0 {
			labels[i].Class = "dog"
		}
	}
	s.feed(labels[:2000], 100)
	s.feed(labels[2000:workers-200], 50_000)
	s.Settle()
	s.counts = counts{}
	for _, label := range labels[workers-200:] {
		s.Send(label)
		s.Settle()
	}
	require.Less(t, s.counts.bytes, 200*30_000, "a label costs the task's first thousand answers, and no more")
	s.say(answer("t", "5", "cat"), `{"kind":"retract","task":"t","worker":"6"}`, `{"kind":"ban","worker":"7"}`)
	s.expect("t", "cat", workers-2)
}

func TestALargeTaskFollowsEveryKindOfEvent(t *testing.T) {
	s := newStream(t, 2, 2, 1)
	var answers, erasures []string
	for worker := range 1200 {
		name := "worker-" + strconv.Itoa(worker)
		answers = append(answers, strings.Replace(answer("t", name, "cat"), "{", `{"id":"`+name+`",`, 1))
		erasures = append(erasures, `{"kind":"erase","worker":"`+name+`"}`)
	}
	events := s.decode(append(answers, answer("other", "x", "dog"), answer("more", "x", "dog"))...)
	s.feed(events, 70)
	require.Equal(t, 1200, infer(t, events)["t"].Labels)
	s.say(`{"kind":"gold","task":"t","label":"dog","id":"g"}`, answer("t", "late", "cat"))
	s.expect("t", "dog", 1201)
	s.Restart()
	s.say(`{"kind":"retract","id":"g"}`, `{"kind":"retract","id":"worker-1100"}`, answer("t", "late", []string{"cat", "dog"}))
	require.True(t, s.expect("t", "cat", 1200).Multi)
	s.Send(s.decode(erasures...)...)
	s.say(`{"kind":"erase","worker":"late"}`)
	require.NotContains(t, s.tasks, "t")
	require.False(t, s.stores("worker-"))
}

// countingArchive counts the reads of tasks.
type countingArchive struct {
	processors.Archive
	gets int
}

func (a *countingArchive) Get(table string, keys []string) ([][]byte, error) {
	if strings.HasPrefix(table, "task/") {
		a.gets++
	}
	return a.Archive.Get(table, keys)
}

func TestEvictedTasksComeBack(t *testing.T) {
	j, _ := simulate(simulator.CrowdConfig{Tasks: 3000, Workers: 20, OpenTasks: 1000})
	s := newStream(t, 1, 1, 500)
	archive := &countingArchive{Archive: s.Archives[0]}
	require.NoError(t, s.Instances[0].Open(0, archive))
	s.feed(j.labels[:400], 100)
	require.Zero(t, archive.gets, "nothing has been evicted yet")
	s.feed(j.labels[400:], 1000)
	require.GreaterOrEqual(t, 15, archive.gets, "at most one for each minibatch")
	s.Restart()
	s.say(`{"kind":"erase","worker":"w1"}`, `{"kind":"ban","worker":"w2"}`)
	counted := slices.DeleteFunc(j.labels, func(l schemas.Label) bool { return l.Worker == "w1" || l.Worker == "w2" })
	require.Equal(t, len(counted), s.summary().Labels)
	require.InDelta(t, j.score(infer(t, counted)).accuracy, j.score(s.tasks).accuracy, 1)
}

func TestBackgroundWorkAdvancesUnderConstantTraffic(t *testing.T) {
	s := newStream(t, 2, 2, 0)
	j, _ := simulate(simulator.CrowdConfig{Tasks: 5000, Workers: 20})
	s.feed(j.labels[:15_000], 15_000)
	first := j.score(s.tasks).logLoss
	s.Send(s.decode(`{"kind":"erase","worker":"w1"}`)...)
	rest := slices.DeleteFunc(slices.Clone(j.labels[15_000:]), func(l schemas.Label) bool { return l.Worker == "w1" })
	for batch := range slices.Chunk(rest, 40) {
		s.counts = counts{}
		s.Send(batch...)
		require.Less(t, s.counts.recomputed, 1200)
	}
	require.Len(t, s.workers, 19)
	require.Less(t, j.score(s.tasks).logLoss, first)
	s.audit()
}

func TestAuditFindsEntriesThatTheSumsDoNotMatch(t *testing.T) {
	for table, fault := range map[string]string{
		"task/default":    "the totals are not the sum over tasks",
		"worker/default":  `worker "a" are not the sum over tasks`,
		"verdict/default": "the counts of verdicts",
	} {
		s := newStream(t, 1, 1, 0)
		s.say(answer("t", "a", "cat"), answer("t", "b", "dog"))
		stale := slices.DeleteFunc(s.Archives[0].Entries(), func(e schemas.Entry) bool { return e.Table != table })
		s.say(answer("t", "a", "dog"), answer("t", "c", "cat"), `{"kind":"erase","worker":"b"}`)
		s.Archives[0].Apply(slices.DeleteFunc(stale, func(e schemas.Entry) bool { return e.Key == "b" && table == "worker/default" }))
		require.ErrorContains(t, vti.Audit([]processors.Archive{s.Archives[0]}, nil, nil), fault)
	}
}
