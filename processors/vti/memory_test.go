package vti_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// heldBytes returns the memory that the processors hold, apart from their archives, and restarts them.
func (s *stream) heldBytes() int {
	before := liveHeap()
	s.Restart()
	defer runtime.KeepAlive(s)
	return before - liveHeap()
}

// feedMore sends count labels, which are numbered on from the last, and settles.
func (s *stream) feedMore(count int, label func(number int) schemas.Label) {
	labels := make([]schemas.Label, count)
	for i := range labels {
		labels[i] = label(int(s.clock))
		s.clock++
		labels[i].Arrived(schemas.Stamp{Micros: firstArrival + s.clock*1000, Order: uint64(s.clock)})
	}
	s.feed(labels, 500)
	s.Settle()
}

func TestWhatIsIdleCostsNoMemory(t *testing.T) {
	for name, test := range map[string]struct {
		count int
		label func(int) schemas.Label
	}{
		"projects": {4000, func(n int) schemas.Label {
			return schemas.Label{Project: fmt.Sprint(n), Task: "t", Worker: "w", Class: "cat"}
		}},
		"workers": {20_000, func(n int) schemas.Label {
			return schemas.Label{Project: project, Task: fmt.Sprint(n / 3), Worker: fmt.Sprint(n), Class: "cat"}
		}},
		"the answers to one task": {20_000, func(n int) schemas.Label {
			return schemas.Label{Project: project, Task: "t", Worker: fmt.Sprint(n), Class: "cat"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStream(t, 1, 1, 500)
			s.Observe = nil
			s.feedMore(test.count, test.label)
			held := s.heldBytes()
			s.Settle()
			afterRestart := s.heldBytes()
			t.Logf("%d bytes held, and %d after a restart", held, afterRestart)
			// This is what the last step used, which its budget bounds. With no eviction it is 9 MB or more.
			require.Less(t, max(held, afterRestart), 2500<<10)
		})
	}
}

func TestEachRunOfAnswersToOneTaskCostsTheSame(t *testing.T) {
	s := newStream(t, 1, 1, 500)
	var costs []counts
	for range 5 {
		s.counts = counts{}
		s.feedMore(2000, func(n int) schemas.Label {
			return schemas.Label{Project: project, Task: "t", Worker: fmt.Sprint(n), Class: []string{"cat", "cat", "dog"}[n%3]}
		})
		costs = append(costs, s.counts)
	}
	t.Logf("%+v", costs)
	require.Less(t, costs[4].bytes, costs[1].bytes*3/2)
	require.Less(t, costs[4].entries, costs[1].entries*3/2)
	s.expect("t", "cat", 10_000)
}
