package batch

import (
	"sync"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// core is what one goroutine works with.
type core struct {
	// number is the core's place among those that share some work. The first changes the project's
	// sums, and the others gather their changes apart.
	number   int
	totals   sums.Project
	workers  sums.Workers
	activity model.Activity

	task      model.Task
	inference model.Inference
	belief    model.Belief
	result    model.Result
	coming    []uint32
	// shares and terms are room for beliefs, which would otherwise be allocated one by one.
	shares []model.Share
	terms  []int64
	// Cores that write to one cache line slow each other down.
	_ [64]byte
}

// itemsPerCore is the least work that is worth starting a core for.
const itemsPerCore = 512

// share splits a range among some cores, and then adds up their changes. Those are integers, so
// the split does not matter.
func (p *Project) share(cores []*core, count int, work func(c *core, from, to int)) {
	cores = cores[:min(max(count/itemsPerCore, 1), len(cores))]
	var group sync.WaitGroup
	for i, c := range cores {
		c.number = i
		if i > 0 {
			group.Go(func() { work(c, count*i/len(cores), count*(i+1)/len(cores)) })
		}
	}
	work(cores[0], 0, count/len(cores))
	group.Wait()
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
	if c.number == 0 {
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
