package batch

import (
	"iter"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// version is that of every result of a job.
const version = 1

// conclude infers a task with the latest parameters, and gives it its result.
func (p *Project) conclude(c *core, held *task) *model.Task {
	t := p.open(c, held)
	t.Result.Reset()
	c.inference.Refit(t, false)
	c.inference.Report(t, &c.result, true)
	t.Result.Set(&c.result)
	t.Result.Version = version
	return t
}

// Results yields the result of each task that has one, in the order first seen.
func (p *Project) Results() iter.Seq[schemas.TaskResult] {
	const pageSize = 32 * runSize
	return func(yield func(schemas.TaskResult) bool) {
		page := make([]schemas.TaskResult, min(pageSize, len(p.tasks)))
		for first := 0; first < len(p.tasks); first += pageSize {
			page = page[:min(pageSize, len(p.tasks)-first)]
			p.learn(p.job.cores)
			p.share(p.job.cores, len(page), func(c *core, from, to int) {
				room := make(schemas.Probabilities, 0, min(len(p.view.Classes), 4)*(to-from))
				c.inference.Use(&p.view)
				for i := from; i < to; i++ {
					t := p.conclude(c, p.numbered(first+i))
					page[i] = schemas.TaskResult{Project: p.Name, Task: p.name(first + i)}
					t.Result.Publish(&page[i], p.kind, &p.Catalog, &room)
				}
			})
			for i := range page {
				if !page[i].Deleted && !yield(page[i]) {
					return
				}
			}
		}
	}
}

// Sheets yields each task's name and answers, which last until the next. With results, the task
// is whole: concluded, and with its answers graded.
func (p *Project) Sheets(results bool) iter.Seq2[string, *model.Task] {
	return func(yield func(string, *model.Task) bool) {
		p.learn(p.job.cores)
		c, open := new(core), p.open
		if results {
			c.inference.Use(&p.view)
			open = func(c *core, held *task) *model.Task {
				t := p.conclude(c, held)
				model.Grade(p.kind, t, t)
				return t
			}
		}
		for number := range p.tasks {
			c.task.Overflow.Reset() // a writer gives a large task one
			if t := open(c, p.numbered(number)); !t.Empty() && !yield(p.name(number), t) {
				return
			}
		}
	}
}

// Verdicts yields the result of each worker that has one, by name.
func (p *Project) Verdicts() iter.Seq2[string, *model.WorkerResult] {
	return func(yield func(string, *model.WorkerResult) bool) {
		p.learn(p.job.cores)
		p.record(p.job.cores)
		results := make([]model.WorkerResult, p.Roster.Len())
		p.share(p.job.cores, len(results), func(_ *core, from, to int) {
			for worker := from; worker < to; worker++ {
				if sum := p.workers.Find(uint32(worker)); sum != nil {
					results[worker] = p.view.Judge(sum)
				}
			}
		})
		for _, worker := range p.workersByName() {
			name, result := p.Roster.Name(worker), &results[worker]
			result.Version, result.Banned, result.Family = version, p.Banned(name), p.families.Of[name]
			if result.Labels > 0 && !yield(name, result) {
				return
			}
		}
	}
}

func (p *Project) workersByName() []uint32 {
	return slices.SortedFunc(slices.Values(p.workers.Numbers), func(a, b uint32) int {
		return strings.Compare(p.Roster.Name(a), p.Roster.Name(b))
	})
}
