package batch

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/cache"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// Project is one project of a job.
type Project struct {
	*answers.Project
	job  *Job
	kind model.Kind

	// names numbers the tasks in the order in which they were first seen.
	names cache.Cache
	// While events come, the answers are in log, and afterwards in table. sheet has their lists and payloads.
	log   log
	table table
	sheet answers.Sheet

	// tasks are in the order of a sweep, whose minibatches are blocks. places has each number's index.
	tasks  []task
	blocks [][]task
	places []int32

	totals   sums.Project
	workers  sums.Workers
	activity model.Activity
	schedule model.Schedule
	families model.Families
	// view and voters hold the parameters. learned is true while they follow the very latest sums.
	view    model.View
	voters  []*model.Voter
	learned bool
	// recorded is true while the workers' records follow the beliefs, and done once no sweep is due.
	recorded, done bool
}

type task struct {
	hash       uint64
	from, size int32
	belief     model.Belief
}

// A sweep has up to maxBlocks minibatches, each with about blockAnswers for each worker.
const maxBlocks, blockAnswers = 8, 64

// seal lays the answers out task by task, resolves them and counts them.
func (p *Project) seal(cores []*core) {
	p.placeTasks()
	largest := p.placeAnswers()
	p.table = newTable(p.log.entries.len, p.log.rich.len == 0)
	p.share(cores, p.log.entries.len, func(_ *core, from, to int) { p.log.copyOut(&p.table, from, to) })
	p.log = log{}
	if !p.ResolvesApart(largest) {
		cores = cores[:1]
	}
	p.share(cores, len(p.tasks), func(c *core, from, to int) {
		tally := p.tally(c)
		for i := from; i < to; i++ {
			t := p.sheetOf(c, &p.tasks[i])
			t.Group()
			c.activity.Edits += int64(p.Resolve(&t.Sheet, t.Deletions()))
			p.tasks[i].size = int32(len(t.Answers))
			p.table.store(int(p.tasks[i].from), t.Answers)
			if t.CountVotes(); !t.Empty() {
				tally.AddCounts(t, 1)
				p.kind.AddTask(tally.Project, t, &p.Catalog, 1)
			}
		}
	})
	p.view.Voter = func(worker uint32) *model.Voter { return p.voters[worker] }
}

// placeTasks picks each task's block by its name. Parameters hold still during a block, so the
// order of the rows cannot matter.
func (p *Project) placeTasks() {
	p.blocks = make([][]task, min(max(p.log.entries.len/(blockAnswers*p.Roster.Len()), 1), maxBlocks))
	p.tasks, p.places = make([]task, p.names.Len()), make([]int32, p.names.Len())
	hashes, next := make([]uint64, len(p.tasks)), make([]int32, len(p.blocks)+1)
	blockOf := func(hash uint64) int { return int(hash>>56) * len(p.blocks) >> 8 }
	for number := range hashes {
		hashes[number] = answers.Hash(p.name(number))
		next[blockOf(hashes[number])+1]++
	}
	for block := range p.blocks {
		next[block+1] += next[block]
		p.blocks[block] = p.tasks[next[block]:next[block+1]]
	}
	for number, hash := range hashes {
		p.places[number] = next[blockOf(hash)]
		p.tasks[p.places[number]].hash = hash
		next[blockOf(hash)]++
	}
}

// name lasts, since no task's is ever replaced.
func (p *Project) name(number int) string {
	name, _ := p.names.At(number)
	return name
}

// placeAnswers gives each task and each answer its place in the table, and returns the most answers that a task has.
func (p *Project) placeAnswers() (largest int) {
	entries := &p.log.entries
	next := make([]int32, len(p.tasks))
	for i := range entries.len {
		e := entries.at(i)
		e.to = p.places[e.to]
		next[e.to]++
	}
	var end int32
	for i, size := range next {
		p.tasks[i].from, p.tasks[i].size = end, size
		next[i] = end
		end += size
		largest = max(largest, int(size))
	}
	for i := range entries.len {
		e := entries.at(i)
		next[e.to]++
		e.to = next[e.to] - 1
	}
	return largest
}

// sheetOf gives the core's task a task's belief, and a copy of its answers.
func (p *Project) sheetOf(c *core, held *task) *model.Task {
	t := &c.task
	t.Task, t.Belief = held.hash, held.belief
	t.Answers = p.table.load(int(held.from), int(held.size), t.Answers)
	t.Choices, t.Payloads = p.sheet.Choices, p.sheet.Payloads
	return t
}

// open is sheetOf with the votes counted.
func (p *Project) open(c *core, held *task) *model.Task {
	t := p.sheetOf(c, held)
	t.CountVotes()
	return t
}

// numbered returns the task that was seen after that many others.
func (p *Project) numbered(number int) *task { return &p.tasks[p.places[number]] }

// Snapshot returns the project's classes, settings and present parameters.
func (p *Project) Snapshot() *model.Snapshot {
	p.learn(p.job.cores)
	return p.view.Snapshot
}
