package vti_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestAnErasedWorkersClassesCostNoRoom(t *testing.T) {
	for _, settled := range []bool{true, false} {
		s := newStream(t, 2, 2, 500)
		var junk []string
		for i := range 2 * 4200 {
			junk = append(junk, answer(strconv.Itoa(i), "vandal", fmt.Sprint("junk ", i/2)))
		}
		s.feed(s.decode(junk...), 2000)
		require.ErrorIs(t, s.rejected[0], vti.ErrTooManyClasses)
		s.Send(s.decode(`{"kind":"erase","worker":"vandal"}`)...)
		if settled {
			s.Settle()
		}
		s.say(answer("t", "w", "bird"))
		s.expect("t", "bird", 1)
		require.False(t, s.stores("junk"))
	}
}

func TestClassesThatAreSentencesCountInMinibatchesOfAnySize(t *testing.T) {
	var lines []string
	for i := range 500 {
		class := fmt.Sprintf("The reply answers the question in way %d", i*7%10)
		lines = append(lines, answer(strconv.Itoa(i%100), strconv.Itoa(i/100), class))
	}
	for _, minibatch := range []int{1, 10, 500} {
		s := newStream(t, 2, 1, 0)
		s.feed(s.decode(lines...), minibatch)
		s.say()
		require.Empty(t, s.rejected, minibatch)
		require.Equal(t, 500, s.summary().Labels, minibatch)
	}
}

func TestATaskWithOneListHasThatList(t *testing.T) {
	data, err := os.ReadFile("testdata/one-list-each.jsonl")
	require.NoError(t, err)
	s := newStream(t, 2, 1, 0)
	events := s.decode(strings.Split(strings.TrimSpace(string(data)), "\n")...)
	s.feed(events, 100)
	s.say()
	for _, results := range []map[string]schemas.TaskResult{infer(t, events), s.tasks} {
		for _, event := range events {
			require.Equal(t, strings.Join(slices.Sorted(slices.Values(event.Choices)), "|"), results[event.Task].Label, event.Task)
		}
	}
}

func TestAReshardFinishesARespelling(t *testing.T) {
	for _, task := range []string{"0", "1", "2", "3"} {
		s := newStream(t, 2, 1, 0)
		for range 100 { // so that the other shard's versions are far ahead
			s.Step(processors.Minibatch[schemas.Label]{Shard: 1 - schemas.PartitionOf(task, 2)})
		}
		s.say(each(8, `{"task":"%d","worker":"w","label":"cat"}`)...)
		s.Send(s.decode(at(`"2020-01-01"`, answer(task, "early", "CAT")))...)
		s.settleShard(schemas.PartitionOf(task, 2))
		s.reshard(3)
		s.say()
		for _, result := range s.tasks {
			require.Equal(t, "CAT", result.Label)
		}
	}
}
