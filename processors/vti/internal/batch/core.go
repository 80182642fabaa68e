package batch

import (
	"sync"
	"sync/atomic"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// core is what one goroutine works with.
type core struct {
	// A core that helps another gathers its changes to the project's sums apart.
	helping  bool
	totals   sums.Project
	workers  sums.Workers
	activity model.Activity

	task      model.Task
	inference model.Inference
	belief    model.Belief
	result    model.Result
	coming    []uint32
	voters    recentVoters
	// shares and terms are room for beliefs, which would otherwise be allocated one by one.
	shares []model.Share
	terms  []int64
	// Cores that write to one cache line slow each other down.
	_ [64]byte
}

// runSize is how many items a core takes at a time, and the least that is worth starting one for.
const runSize = 256

// inTurns has the cores take the numbers under count, each the next one as it falls free.
func inTurns(cores, count int, work func(core, number int)) {
	var taken atomic.Int64
	take := func(core int) {
		for next := int(taken.Add(1)); next <= count; next = int(taken.Add(1)) {
			work(core, next-1)
		}
	}
	var group sync.WaitGroup
	for core := 1; core < min(cores, count); core++ {
		group.Go(func() { take(core) })
	}
	take(0)
	group.Wait()
}

// share splits a range among some cores, and then adds up their changes. Those are integers, so
// the split does not matter.
func (p *Project) share(cores []*core, count int, work func(c *core, from, to int)) {
	runs := max(count/runSize, 1)
	cores = cores[:min(runs, len(cores))]
	for i, c := range cores {
		c.helping = i > 0
	}
	inTurns(len(cores), runs, func(core, run int) { work(cores[core], count*run/runs, count*(run+1)/runs) })
	for _, c := range cores {
		p.totals.Add(&c.totals)
		for _, worker := range c.workers.Numbers {
			p.workers.At(worker).Add(c.workers.At(worker))
		}
		p.activity.Add(c.activity)
		c.totals, c.activity = sums.Project{}, model.Activity{}
		c.workers.Reset()
	}
}

func (p *Project) tally(c *core) model.Tally {
	if !c.helping {
		return model.Tally{Kind: p.kind, Catalog: &p.Catalog, Project: &p.totals, Workers: &p.workers}
	}
	return model.Tally{Kind: p.kind, Catalog: &p.Catalog, Project: &c.totals, Workers: &c.workers}
}

// keep copies the belief last adopted into a task's own memory.
func (c *core) keep(to *model.Belief) {
	to.Shares = reserve(to.Shares, len(c.belief.Shares), &c.shares)
	to.Terms = reserve(to.Terms, len(c.belief.Terms), &c.terms)
	to.Set(&c.belief)
}

func reserve[T any](items []T, size int, room *[]T) []T {
	const roomSize = 4096
	if size <= cap(items) {
		return items
	}
	if size > len(*room) {
		*room = make([]T, max(size, roomSize))
	}
	items, *room = (*room)[:0:size], (*room)[size:]
	return items
}
