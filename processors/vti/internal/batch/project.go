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
	// While events come, the answers are in log. Afterwards sheet has them, task by task.
	log   log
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
	if largest := p.makeRoom(); !p.ResolvesApart(largest) {
		cores = cores[:1]
	}
	p.share(cores, len(p.tasks), func(c *core, from, to int) {
		p.layOut(from, to)
		tally := p.tally(c)
		for i := from; i < to; i++ {
			t := p.sheetOf(c, &p.tasks[i])
			t.Group()
			c.activity.Edits += int64(p.Resolve(&t.Sheet, t.Deletions()))
			p.tasks[i].size = int32(len(t.Answers))
			if t.CountVotes(); !t.Empty() {
				tally.AddCounts(t, 1)
				p.kind.AddTask(tally.Project, t, &p.Catalog, 1)
			}
		}
	})
	p.log = log{}
	p.view.Voter = func(worker uint32) *model.Voter { return p.voters[worker] }
}

// placeTasks picks each task's block by its name. Parameters hold still during a block, so the
// order of the rows cannot matter.
func (p *Project) placeTasks() {
	p.blocks = make([][]task, min(max(p.log.rows.len/(blockAnswers*p.Roster.Len()), 1), maxBlocks))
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

// makeRoom gives each task its place in the sheet, and returns the most answers that one has.
func (p *Project) makeRoom() (largest int) {
	for row := range p.log.rows.all() {
		p.numbered(int(row.task)).size++
	}
	var end int32
	for i := range p.tasks {
		t := &p.tasks[i]
		largest = max(largest, int(t.size))
		t.from, end = end, end+t.size
		t.size = 0
	}
	p.sheet.Answers = make([]answers.Answer, end)
	return largest
}

// layOut copies the answers of a range of tasks from the log to the sheet.
func (p *Project) layOut(from, to int) {
	p.log.copyOut(func(number int32) *answers.Answer {
		place := int(p.places[number])
		if place < from || place >= to {
			return nil
		}
		t := &p.tasks[place]
		t.size++
		return &p.sheet.Answers[t.from+t.size-1]
	})
}

// sheetOf points the core's task at a task's answers and belief.
func (p *Project) sheetOf(c *core, held *task) *model.Task {
	t := &c.task
	t.Task, t.Belief = held.hash, held.belief
	t.Answers = p.sheet.Answers[held.from:][:held.size:held.size]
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
