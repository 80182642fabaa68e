package batch

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// Project is one project of a job.
type Project struct {
	*answers.Project
	job  *Job
	kind model.Kind

	// names are the tasks', in the order in which they were first seen.
	names   []string
	numbers map[string]int32
	// While events come, the answers are in log and then in sheet, and taskOf has each one's task.
	// Afterwards sheet has them all, task by task.
	log    [][]answers.Answer
	taskOf []int32
	sheet  answers.Sheet

	tasks []task
	// blocks are the minibatches of a sweep, as tasks' numbers.
	blocks [][]int32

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
func (p *Project) seal(c *core) {
	p.tasks = make([]task, len(p.names))
	for _, number := range p.taskOf {
		p.tasks[number].size++
	}
	// A task's block goes by its name, and parameters hold still during one.
	p.blocks = make([][]int32, min(max(len(p.taskOf)/(blockAnswers*p.Roster.Len()), 1), maxBlocks))
	for number, name := range p.names {
		p.tasks[number].hash = answers.Hash(name)
		block := &p.blocks[int(p.tasks[number].hash>>56)*len(p.blocks)>>8]
		*block = append(*block, int32(number))
	}
	p.layOut()
	tally := p.tally(c)
	for number := range p.tasks {
		t := p.sheetOf(c, int32(number))
		t.Group()
		p.activity.Edits += int64(p.Resolve(&t.Sheet, t.Deletions()))
		p.tasks[number].size = int32(len(t.Answers))
		if t.CountVotes(); !t.Empty() {
			tally.AddCounts(t, 1)
			p.kind.AddTask(&p.totals, t, &p.Catalog, 1)
		}
	}
	p.view.Voter = func(worker uint32) *model.Voter { return p.voters[worker] }
}

// layOut moves the answers from the log to the sheet, in the order of a sweep.
func (p *Project) layOut() {
	var end int32
	for _, block := range p.blocks {
		for _, number := range block {
			t := &p.tasks[number]
			t.from, end, t.size = end, end+t.size, 0
		}
	}
	chunks, rest := append(p.log, p.sheet.Answers), p.taskOf
	p.sheet.Answers = make([]answers.Answer, end)
	p.log, p.taskOf, p.numbers = nil, nil, nil
	for i, chunk := range chunks {
		for at := range chunk {
			t := &p.tasks[rest[at]]
			p.sheet.Answers[t.from+t.size] = chunk[at]
			t.size++
		}
		rest, chunks[i] = rest[len(chunk):], nil
	}
}

// sheetOf points the core's task at a task's answers, and gives it the task's belief.
func (p *Project) sheetOf(c *core, number int32) *model.Task {
	held, t := &p.tasks[number], &c.task
	t.Task = held.hash
	t.Answers = p.sheet.Answers[held.from:][:held.size:held.size]
	t.Choices, t.Payloads = p.sheet.Choices, p.sheet.Payloads
	t.Belief.Set(&held.belief)
	return t
}

// open is sheetOf with the votes counted.
func (p *Project) open(c *core, number int32) *model.Task {
	t := p.sheetOf(c, number)
	t.CountVotes()
	return t
}

// Snapshot returns the project's classes, settings and present parameters.
func (p *Project) Snapshot() *model.Snapshot {
	p.learn(p.job.cores)
	return p.view.Snapshot
}
