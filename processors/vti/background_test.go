package vti_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// These test that the work which no event asks for directly is neither lost nor put off for ever.

// nameOn returns a name with that prefix whose home is that one of two shards.
func nameOn(shard int, prefix string) string {
	for schemas.PartitionOf(prefix, 2) != shard {
		prefix += "x"
	}
	return prefix
}

// votes returns one label each for some new tasks of a project, from so many workers in turn.
func (s *stream) votes(project string, tasks, workers int) []schemas.Label {
	lines := make([]string, tasks)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"project":%q,"task":"t%d","worker":"w%d","label":"c%d"}`, project, s.clock+int64(i), i%workers, i%2)
	}
	return s.decode(lines...)
}

func TestAWorkerIsJudgedAfterACrashThatAMirrorLaggedBefore(t *testing.T) {
	s, worker := newStream(t, 2, 2, 8), nameOn(0, "w")
	s.say(answer(nameOn(1, "first"), worker, "cat"))
	elsewhere := fmt.Sprintf(`{"project":"other","task":%q,"worker":"v","label":"cat"}`, nameOn(0, "t"))
	s.say(elsewhere, elsewhere) // so that the first project leaves memory

	lagging := s.Instances[0]
	s.Instances[0] = vti.New(vti.Config{Shards: 2})
	require.NoError(t, s.Instances[0].Mirror(1, s.Archives[1]))
	s.Send(s.decode(answer(nameOn(1, "t"), worker, "cat"))...)
	for s.Instances[1].Pending(1) {
		s.Step(processors.Minibatch[schemas.Label]{Shard: 1})
	}
	s.Instances[0] = lagging
	// This reads the project, with a change that the instance has had no news of.
	s.Step(processors.Minibatch[schemas.Label]{Shard: 0, Events: s.decode(`{"kind":"retract","id":"unknown"}`)})

	s.Restart()
	s.Settle()
	require.Equal(t, 2, s.workers[worker].Labels)
}

func TestABusyProjectDoesNotHoldUpAnothersErasure(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.Send(append(s.votes("large", 20_000, 10), s.votes("small", 100, 10)...)...)
	s.Settle()
	s.Send(s.decode(`{"kind":"ban","project":"large","worker":"w1"}`, `{"kind":"erase","project":"small","worker":"w9"}`)...)
	for range 12 { // too few for the large one's review
		s.Send(append(s.votes("large", 1, 1), s.votes("small", 1, 1)...)...)
	}
	require.NotContains(t, s.workers, "small/w9")
}

func TestAQuietProjectsWorkersCatchUpUnderOthersTraffic(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.Send(s.votes("quiet", 40_000, 10)...)
	s.Settle()
	s.Send(s.votes("quiet", 3_000, 3_000)...)
	for range 40 {
		var others []schemas.Label
		for other := range 6 {
			others = append(others, s.votes(fmt.Sprint("other", other), 1, 1)...)
		}
		s.Send(others...)
	}
	require.Equal(t, 4_001, s.workers["quiet/w0"].Labels)
}

func TestAProjectThatIsDeletedAndUsedAgainKeepsNoOldTaskNames(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.Send(s.votes("p", 2*records.SmallPart, 10)...)
	s.Settle()
	s.say(`{"kind":"delete","project":"p"}`, `{"project":"p","task":"new","worker":"w","label":"cat"}`)
	stored, err := s.Archives[0].Get(records.Shortlists, []string{"p"})
	require.NoError(t, err)
	require.Empty(t, string(stored[0]))
}

func TestWorkersAreRepublishedThoughAClassIsRespelledMeanwhile(t *testing.T) {
	s, worker := newStream(t, 2, 1, 0), nameOn(1, "w")
	const gold = `{"kind":"gold","task":%q,"label":%q}`
	earlier := s.decode(fmt.Sprintf(gold, nameOn(0, "t"), "Cat")) // which will change nothing but the spelling
	s.say(fmt.Sprintf(gold, nameOn(0, "t"), "cat"), answer(nameOn(1, "t"), worker, "cat"))
	s.Send(earlier...)
	s.Instances[0].Pending(0) // the learner now has the earlier spelling
	before := s.workers[worker].Version
	s.Step(processors.Minibatch[schemas.Label]{Shard: 1, Republish: true})
	s.Settle()
	require.Greater(t, s.workers[worker].Version, before)
}

// vanishing is an archive that becomes empty once some tasks have been scanned.
type vanishing struct{ processors.Archive }

func (v *vanishing) Scan(table, cursor string, limit int) ([]schemas.Entry, string, error) {
	defer func() { v.Archive = &processors.Memory{} }()
	return v.Archive.Scan(table, cursor, limit)
}

func TestNextTasksOfAProjectThatIsDeletedMeanwhile(t *testing.T) {
	s := newStream(t, 1, 1, 0)
	s.say(answer("t", "w", []string{})) // its record names no class, so it can be read with no catalog
	reader := vti.New(vti.Config{})
	require.NoError(t, reader.Mirror(0, &vanishing{s.Archives[0]}))
	next, err := reader.NextTasks(project, "v", 1)
	require.NoError(t, err)
	require.Empty(t, next)
}
