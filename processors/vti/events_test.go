package vti_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

func (s *stream) expect(task, label string, labels int) schemas.TaskResult {
	s.t.Helper()
	require.Equal(s.t, []any{label, labels}, []any{s.tasks[task].Label, s.tasks[task].Labels}, task)
	return s.tasks[task]
}

// trained returns a stream whose workers w0 to w9 are known to be good on cat, dog and bird.
func trained(t testing.TB) *stream {
	s := newStream(t, 4, 2, 0)
	j, _ := simulate(simulator.CrowdConfig{Tasks: 300, Workers: 10, EvenWork: true, Mix: simulator.CrowdMix{Experts: 1}})
	s.feed(j.labels, 500)
	s.say()
	return s
}

func TestWhichAnswerCounts(t *testing.T) {
	const cat, dog = `{"task":"t","worker":"w","label":"cat"`, `{"task":"t","worker":"w","label":"dog"`
	const early, late = `,"time":"2027-01-01T10:00:00Z"}`, `,"time":"2027-01-01T11:00:00Z"}`
	for name, test := range map[string]struct {
		label  string
		events []string
	}{
		"a later answer replaces the earlier":     {"dog", []string{cat + `}`, dog + `}`}},
		"an older answer arrives after the newer": {"dog", []string{dog + late, cat + early}},
		"an annotation comes twice":               {"cat", []string{cat + `,"id":1}`, cat + `,"id":1}`}},
		"a backfill repeats an id":                {"dog", []string{cat + `,"id":1}`, dog + `,"id":2}`, cat + `,"id":1}`}},
		"a backfill repeats a time":               {"dog", []string{cat + early, dog + early, cat + early}},
		"a worker returns to a first answer":      {"cat", []string{cat + `}`, dog + `}`, cat + `}`}},
		"an annotation is edited":                 {"dog", []string{cat + `,"id":1` + early, dog + `,"id":1` + late}},
		"an answer is retracted":                  {"", []string{cat + `}`, `{"kind":"retract","task":"t","worker":"w"}`}},
		"a retraction overtakes its answer":       {"", []string{`{"kind":"retract","task":"t","worker":"w"` + late, cat + early}},
		"an annotation is deleted by id":          {"", []string{cat + `,"id":17}`, `{"kind":"retract","id":17}`}},
		"a deleted annotation is backfilled":      {"", []string{`{"kind":"retract","id":17}`, cat + `,"id":17}`}},
		"a timed deletion spares a later edit":    {"cat", []string{cat + `,"id":17` + late, `{"kind":"retract","id":17` + early}},
		"the later of two annotations is deleted": {"cat", []string{cat + `,"id":1}`, dog + `,"id":2}`, `{"kind":"retract","id":2}`}},
		"a ban comes first":                       {"", []string{`{"kind":"ban","worker":"w"}`, cat + `}`}},
		"a ban is lifted":                         {"cat", []string{cat + `}`, `{"kind":"ban","worker":"w"}`, `{"kind":"unban","worker":"w"}`}},
		"a lifted ban is repeated": {"cat", []string{
			cat + `}`, `{"kind":"ban","worker":"w","id":1}`, `{"kind":"unban","worker":"w"}`, `{"kind":"ban","worker":"w","id":1}`,
		}},
		"an erased worker's old answer is late":  {"", []string{`{"kind":"erase","worker":"w"}`, cat + early}},
		"an erased worker's answer is repeated":  {"", []string{cat + `,"id":1}`, `{"kind":"erase","worker":"w"}`, cat + `,"id":1}`}},
		"an erased worker starts again":          {"dog", []string{cat + `}`, `{"kind":"erase","worker":"w"}`, dog + `}`}},
		"an undeclared class displaces no other": {"cat", []string{`{"kind":"settings","settings":{"classes":["cat","fox"]}}`, cat + `}`, dog + `}`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStream(t, 3, 2, 0)
			for _, event := range test.events {
				s.say(event)
				s.Restart()
			}
			s.expect("t", test.label, min(len(test.label), 1))
			_, err := s.Instances[0].Task(project, "t")
			require.Equal(t, test.label == "", err != nil, err)
		})
	}
}

func TestARepeatPublishesNothing(t *testing.T) {
	s := trained(t)
	const event = `{"task":"t1","worker":"new","label":"cat","id":"a"}`
	s.say(event)
	before := s.counts
	s.say(event)
	require.Equal(t, []int{before.tasks, before.workers}, []int{s.counts.tasks, s.counts.workers})
}

func TestRetractionByIDReachesAJobsQuestions(t *testing.T) {
	s := newStream(t, 2, 1, 0)
	for _, name := range []string{"2:animal", "2:colour", "3:animal"} {
		s.say(`{"project":"` + name + `","task":"t","worker":"w","label":"x","id":17}`)
	}
	s.say(`{"kind":"retract","project":"2","id":17}`, `{"project":"2:size","task":"t","worker":"w","label":"x","id":17}`)
	require.Len(t, s.tasks, 1)
	s.expect("3:animal/t", "x", 1)
}

func TestGoldOverrulesVotesAndCostsReliability(t *testing.T) {
	s := newStream(t, 2, 2, 0)
	s.say(answer("t", "a", "B"), answer("t", "b", "B"))
	before := s.workers["a"].Reliability
	s.say(`{"kind":"gold","task":"t","label":"A"}`)
	result := s.expect("t", "A", 2)
	require.True(t, result.Gold && result.Confidence == 1 && result.Status == schemas.StatusSettled && !result.GoldDisputed)
	for _, worker := range []string{"a", "b"} {
		require.Less(t, s.workers[worker].Reliability, before)
		require.Equal(t, []int{1, 0}, []int{s.workers[worker].GoldLabels, s.workers[worker].GoldCorrect})
	}
}

func TestGoldThatReliableWorkersContradictIsFlagged(t *testing.T) {
	s := trained(t)
	for worker := range 5 {
		s.say(answer("wrong", "w"+strconv.Itoa(worker), "dog"), answer("right", "w"+strconv.Itoa(worker), "cat"))
	}
	s.say(`{"kind":"gold","task":"wrong","label":"cat"}`, `{"kind":"gold","task":"right","label":"cat"}`)
	page, err := s.Instances[1].Tasks(project, query.TaskFilter{Disputed: true})
	require.NoError(t, err)
	require.Equal(t, []schemas.TaskResult{s.expect("wrong", "cat", 5)}, page.Tasks)
}

func TestFewOrSplitVotesAreNotCertain(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.say(answer("first", "w", "cat"))
	require.Less(t, s.expect("first", "cat", 1).Confidence, 0.9)

	s = trained(t)
	s.say(answer("lone", "w1", "cat"), answer("split", "w1", "cat"), answer("split", "w2", "dog"), answer("split", "w3", "bird"))
	require.Less(t, s.expect("lone", "cat", 1).Confidence, 0.9)
	require.Equal(t, schemas.StatusOpen, s.tasks["lone"].Status)
	require.Less(t, s.tasks["split"].Confidence, 0.5)
	require.Greater(t, s.tasks["split"].Difficulty, s.tasks["lone"].Difficulty)
}

func TestANewClassCanWinAfterManyLabels(t *testing.T) {
	s := newStream(t, 2, 2, 0)
	j, _ := simulate(simulator.CrowdConfig{Tasks: 2000, Workers: 10, Mix: simulator.CrowdMix{Experts: 1}})
	s.feed(j.labels, 2000)
	s.say(answer("new", "w1", "emu"), answer("new", "w2", "emu"), answer("new", "w3", "emu"), answer("new", "w4", "cat"), answer("other", "w1", "cat"))
	s.expect("new", "emu", 4)
	require.Len(t, s.tasks["other"].Probabilities, 4)
	require.Positive(t, s.tasks["other"].Probabilities[3].Probability)
}

func TestSpellingsOfAClassAreOneAndOddNamesAreOrdinary(t *testing.T) {
	s := newStream(t, 4, 2, 0)
	for i, label := range []any{"Yes", "yes", " YES ", 3, "3.0", "task", "worker", "NA", "null"} {
		s.say(answer(strconv.Itoa(i), "a", label), answer(strconv.Itoa(i), "b", label))
	}
	for i, label := range []string{"Yes", "Yes", "Yes", "3", "3", "task", "worker", "NA", "null"} {
		s.expect(strconv.Itoa(i), label, 2)
	}
	s.say(`{"kind":"settings","settings":{"classes":["yES","3"]}}`)
	s.expect("1", "yES", 2)
	require.Len(t, s.tasks, 5)
}

func TestShuffledRowsGiveTheSameResults(t *testing.T) {
	// The first is swept in several minibatches and on several cores; the second is mostly ties.
	for _, config := range []simulator.CrowdConfig{{Tasks: 3000, Workers: 20}, {Tasks: 300, Workers: 600, LabelsPerTask: 2}} {
		j, _ := simulate(config)
		require.Equal(t, infer(t, j.labels), infer(t, shuffled(j.labels, 1)))
	}
}

func TestASettledTaskStaysSettledUnlessTheEvidenceChanges(t *testing.T) {
	s := trained(t)
	for worker := range 4 {
		s.say(answer("t", "w"+strconv.Itoa(worker), "cat"))
	}
	s.say(`{"kind":"settings","settings":{"max_labels":8}}`, answer("t", "stranger", "dog"))
	require.Less(t, s.tasks["t"].Confidence, vti.DefaultStoppingRule.TargetConfidence)
	require.Equal(t, schemas.StatusSettled, s.tasks["t"].Status, s.tasks["t"])
	s.say(answer("t", "w5", "dog"), answer("t", "w6", "dog"))
	require.Equal(t, schemas.StatusOpen, s.tasks["t"].Status)
	s.say(answer("t", "w7", "dog"))
	require.Equal(t, schemas.StatusEscalate, s.tasks["t"].Status)
}

func TestSettingsDecideEveryTaskAgain(t *testing.T) {
	s := trained(t)
	s.say(`{"kind":"settings","time":"2027-01-02","settings":{"target_confidence":0.01,"per_class":{"DOG":{"min_labels":12}}}}`,
		`{"kind":"settings","time":"2027-01-01","settings":{"min_labels":99}}`)
	for _, result := range s.tasks {
		require.Equal(t, result.Label == "dog", result.Status == schemas.StatusOpen, result)
	}
	require.Equal(t, schemas.StoppingRule{TargetConfidence: 0.01, MinLabels: 2, MaxLabels: 10}, s.summary().Settings.StoppingRule)
}

func TestErasingTheDecidingVoterLeavesNoName(t *testing.T) {
	s := trained(t)
	const name = "alice@example.org"
	var lines []string
	for task, result := range s.tasks {
		lines = append(lines, answer(task, name, result.Label))
	}
	s.Send(s.decode(lines...)...)
	s.say(answer("t", "stranger", "dog"), answer("t", name, "emu"), answer("t", name, "cat"), answer("t", "other", "cat"))
	s.say(`{"kind":"ban","worker":"other"}`, `{"kind":"retract","task":"t0","worker":"`+name+`"}`)
	s.expect("t", "cat", 2)
	require.True(t, s.stores(name) && s.workers["other"].Banned)

	s.say(`{"kind":"erase","worker":"`+name+`"}`, `{"task":"late","worker":"`+name+`","label":"cat","time":"2020-01-01"}`)
	s.expect("t", "dog", 1)
	require.NotContains(t, s.workers, name)
	require.NotContains(t, s.tasks, "late")
	require.False(t, s.stores(name))
	require.Equal(t, 300*5+1, s.summary().Labels)
}

func TestUnusableLabelsAreRejectedWithTheReason(t *testing.T) {
	reasons := func(label func(i int) string, count int, first ...string) []error {
		s := newStream(t, 1, 1, 0)
		for i := range count {
			first = append(first, answer(strconv.Itoa(i/3), strconv.Itoa(i%3), label(i)))
		}
		s.Send(s.decode(first...)...)
		return s.rejected
	}
	rejected := reasons(func(i int) string { return []string{"cat", "fox"}[i%2] }, 10, `{"kind":"settings","settings":{"classes":["cat","dog"]}}`)
	require.Len(t, rejected, 5)
	require.EqualError(t, rejected[0], `label "fox": the class is not one that the project declares (cat, dog)`)

	sentence := func(i int) string { return fmt.Sprint("I think that this one shows ", i, " cats") }
	require.ErrorIs(t, reasons(sentence, 60)[0], vti.ErrTooManyClasses)
	require.ErrorContains(t, reasons(strconv.Itoa, 2000)[0], "free text")
	require.Empty(t, reasons(func(i int) string { return sentence(i / 3) }, 300), "long classes on which workers agree")
	require.Len(t, reasons(func(i int) string { return strconv.Itoa(i / 3) }, 3*schemas.MaxClasses+6), 6)
}

func TestMultiLabelAnswersAreAQuestionForEachClass(t *testing.T) {
	s := newStream(t, 3, 2, 0)
	classes := []string{"cat", "dog", "car", "tree"}
	var lines []string
	want := map[string]string{}
	for task := range 96 {
		name, truth := strconv.Itoa(task), []string{}
		for i, class := range classes {
			if task>>i&1 == 1 {
				truth = append(truth, class)
			}
		}
		lines = append(lines, answer(name, "careful", truth), answer(name, "good", truth), answer(name, "greedy", classes),
			answer(name, "hasty", truth[:len(truth)/2]))
		want[name] = strings.Join(slices.Sorted(slices.Values(truth)), "|")
	}
	s.feed(s.decode(lines...), 50)
	s.say(answer("late", "hasty", []string{"emu", "cat"}), answer("late", "careful", "cat"), answer("late", "good", []string{"cat"}))
	for task, label := range want {
		require.True(t, s.expect(task, label, 4).Multi)
	}
	result := s.expect("late", "cat", 3)
	require.Equal(t, "emu", result.Probabilities[1].Class)
	require.Equal(t, schemas.VerdictReliable, s.workers["careful"].Verdict)
	require.Equal(t, schemas.VerdictSpammer, s.workers["greedy"].Verdict)

	// The answers given before emu was known say no to it too.
	detail, err := s.Instances[0].Worker(project, "careful")
	require.NoError(t, err)
	require.InDelta(t, 97*5, detail.Confusion[0][0]+detail.Confusion[0][1]+detail.Confusion[1][0]+detail.Confusion[1][1], 0.01)
}

func TestLacksNamesTheResultsThatOnlyLostStateHad(t *testing.T) {
	s := newStream(t, 1, 1, 1)
	s.say(answer("kept", "a", "cat"), answer("evicted", "a", "cat"), answer("banned", "b", "cat"), answer("erased", "c", "cat"),
		`{"kind":"ban","worker":"b"}`, `{"kind":"erase","worker":"c"}`)
	keys := func(topic schemas.Topic, project string, ids ...string) (keys []processors.ResultKey) {
		for _, id := range ids {
			keys = append(keys, processors.ResultKey{Topic: topic, Project: project, ID: id})
		}
		return keys
	}
	const tasks, workers = schemas.TopicTaskResults, schemas.TopicWorkerResults
	held := slices.Concat(keys(tasks, project, "kept", "evicted"), keys(workers, project, "a", "b"))
	lost := slices.Concat(keys(tasks, project, "banned", "erased", "unknown"), keys(workers, project, "c", "unknown"),
		keys(tasks, "unknown", "kept"), keys(workers, "unknown", "a"))
	lacking, owed, err := s.Instances[0].Lacks(0, slices.Concat(held, lost))
	require.NoError(t, err)
	require.Equal(t, lost, lacking)
	require.Empty(t, owed)

	// A worker who is erased before being judged never gets a tombstone from the processor.
	s.Send(s.decode(each(200, `{"task":"t","worker":"new %d","label":"cat"}`)...)...)
	last := keys(workers, project, "new 199")
	lacking, owed, err = s.Instances[0].Lacks(0, last)
	require.NoError(t, err)
	require.Empty(t, lacking)
	require.Equal(t, last, owed)
	s.say(`{"kind":"erase","worker":"new 199"}`)
	lacking, _, err = s.Instances[0].Lacks(0, last)
	require.NoError(t, err)
	require.Equal(t, last, lacking)
}

func TestRepublishSurvivesARestart(t *testing.T) {
	s := newStream(t, 2, 1, 100)
	j, _ := simulate(simulator.CrowdConfig{Tasks: 4000})
	s.feed(j.labels, 1000)
	s.Settle()
	clear(s.tasks)
	clear(s.workers)
	for shard := range 2 {
		s.Step(processors.Minibatch[schemas.Label]{Shard: shard, Republish: true, Events: s.decode(`{"kind":"ban","worker":"nobody"}`)})
	}
	require.Less(t, len(s.tasks), 4000)
	s.Restart()
	s.say()
	require.Len(t, s.tasks, 4000)
}
