package vti_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	deleteProject = `{"kind":"delete","project":"default"}`
	deleteTask    = `{"kind":"delete","task":"t"}`
)

func TestWhatCountsAfterADeletion(t *testing.T) {
	const (
		namedBan = `{"kind":"ban","worker":"w","id":"b"}`
		unban    = `{"kind":"unban","worker":"w"}`
		byID     = `{"kind":"retract","id":"1"}`
	)
	dated, ahead := at(`"2028-01-01"`, byID), at(futureTimes[0], byID)
	old, oldByID := at(`"2020-01-01"`, cat), at(`"2020-01-02"`, byID)
	for name, test := range map[string]struct {
		label  string
		events []string
	}{
		"a task's answer is sent again":         {"cat", []string{old, deleteTask, old}},
		"a project's answer is sent again":      {"cat", []string{cat, deleteProject, cat}},
		"a task's leaves a retraction by id":    {"", []string{byID, deleteTask, cat}},
		"a project's takes a retraction by id":  {"cat", []string{byID, deleteProject, cat}},
		"a retraction by id is sent again":      {"", []string{oldByID, deleteProject, old, oldByID}},
		"one from a fast clock is sent again":   {"", []string{dated, deleteProject, cat, dated}},
		"that is then repeated":                 {"cat", []string{ahead, deleteProject, ahead, cat, ahead}},
		"a ban is sent again":                   {"", []string{namedBan, deleteProject, cat, namedBan}},
		"that is lifted, and then repeated":     {"cat", []string{namedBan, deleteProject, namedBan, unban, namedBan, cat}},
		"an erasure outlasts it":                {"", []string{cat, eraseThem, deleteProject, cat}},
		"the first of two erasures found it":    {"", []string{cat, eraseThem, deleteProject, eraseThem, cat}},
		"the first of two deletions took it":    {"cat", []string{cat, deleteProject, eraseThem, deleteProject, cat}},
		"an erasure finds nothing that it took": {"cat", []string{cat, deleteProject, eraseThem, cat}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStream(t, 2, 1, 0)
			for _, event := range test.events {
				s.say(event)
				s.reshard(3)
			}
			s.expect("t", test.label, min(len(test.label), 1))
			require.Equal(t, test.label, infer(t, newStream(t, 1, 1, 0).decode(test.events...))["t"].Label)
		})
	}
}

// These are the patterns of twin.dependsOnReading.
func TestWhenItMattersThatEventsAreReadOutOfTurn(t *testing.T) {
	const erasure = `{"kind":"erase","worker":"w","id":"e"}`
	for name, test := range map[string]struct {
		events        []string
		reading       []int
		inTurn, other string
	}{
		"a deletion overtakes an erasure":    {[]string{cat, eraseThem, deleteTask, cat}, []int{0, 2, 1, 3}, "", "cat"},
		"an erasure overtakes a deletion":    {[]string{cat, deleteTask, eraseThem, cat}, []int{0, 2, 1, 3}, "cat", ""},
		"an erasure's repeat overtakes it":   {[]string{erasure, cat, erasure}, []int{1, 2, 0}, "cat", ""},
		"two copies overtake a deletion":     {[]string{cat, deleteTask, cat, dog, cat}, []int{0, 2, 3, 4, 1}, "dog", "cat"},
		"only one copy overtakes a deletion": {[]string{cat, deleteTask, cat, dog, cat}, []int{0, 2, 3, 1, 4}, "dog", "dog"},
	} {
		for i, reading := range [][]int{slices.Sorted(slices.Values(test.reading)), test.reading} {
			s := newStream(t, 1, 1, 0)
			events := s.decode(test.events...)
			require.True(t, newTwin(events).dependsOnReading())
			for _, at := range reading {
				s.Send(events[at])
				s.Settle()
			}
			require.Equal(t, []string{test.inTurn, test.other}[i], s.tasks["t"].Label, "%s, read as %v", name, reading)
		}
	}
}

func TestAQuestionIsDeletedApartFromItsJob(t *testing.T) {
	const answer = `{"project":"7:animal","task":"t","worker":"w","label":"cat","id":"1","time":"2020-01-01"}`
	const retraction = `{"project":"7","kind":"retract","id":"1","time":"2020-01-02"}`
	s := newStream(t, 2, 1, 0)
	s.say(answer, `{"kind":"delete","project":"7"}`)
	require.Len(t, s.tasks, 1)
	s.say(retraction, `{"kind":"delete","project":"7"}`, answer)
	require.Empty(t, s.tasks)
	s.say(`{"kind":"delete","project":"7:animal"}`, answer)
	require.Len(t, s.tasks, 1)
	s.say(retraction)
	require.Empty(t, s.tasks)
}

func TestADeletedProjectLeavesNoName(t *testing.T) {
	lines := slices.Concat(
		each(records.MaxAnswers+50, `{"task":"secret large","worker":"secret %[1]d","label":"secret a","id":"%[1]d"}`),
		each(2*records.SmallPart+200, `{"task":"secret %d","worker":"secret 1","label":["secret b"],"group":"secret"}`),
		[]string{
			`{"kind":"settings","settings":{"classes":["Secret a","secret b","secret c"]}}`, `{"kind":"ban","worker":"secret 2"}`,
			`{"kind":"erase","worker":"secret 3"}`, `{"kind":"retract","id":"4"}`, `{"kind":"delete","task":"secret 5"}`,
			`{"kind":"gold","task":"secret 6","label":"secret c"}`, answer("secret 7", "secret 7", "secret undeclared"),
		})
	for i, line := range lines {
		lines[i] = strings.Replace(line, "{", `{"project":"secret:question",`, 1)
	}
	for name, meanwhile := range map[string]func(*stream){
		"nothing": func(*stream) {}, "a restart": (*stream).Restart, "a reshard": func(s *stream) { s.reshard(3) },
	} {
		for _, resident := range []int{0, 100} {
			s := newStream(t, 2, 2, resident)
			s.feed(s.decode(append(lines, dog)...), 700)
			if resident == 0 {
				s.Settle()
			}
			s.Send(s.decode(`{"kind":"delete","project":"secret:question"}`)...)
			meanwhile(s)
			s.say()
			require.False(t, s.stores("ecret"), "%s, with %d resident", name, resident)
			require.Equal(t, []int{1, 1}, []int{len(s.tasks), len(s.workers)})
			require.ErrorIs(t, second(s.Instances[0].Project("secret:question")), query.ErrUnknownProject)
		}
	}
}

func TestAWorkerLeavesWithAReshardedPartThroughARestart(t *testing.T) {
	const shards = 3
	home, holder := schemas.PartitionOf("w", shards), schemas.PartitionOf("t", shards)
	require.NotEqual(t, home, holder)
	s := newStream(t, 1, 1, 0)
	s.say(dog)
	s.reshard(shards)
	s.say()
	s.Send(s.decode(eraseThem)...)
	s.settleShard(home)
	s.settleShard(holder)
	s.Restart() // before the worker's home has heard that their last answer is gone
	s.say()
	require.Empty(t, s.workers)
}
