package batch

import (
	"sync/atomic"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// Sweep infers every task again in each project that has yet to converge, and reports whether any had.
func (j *Job) Sweep() bool {
	// A project takes one core if it is too small to split, or to keep the others waiting long.
	const turnsPerCore = 4
	var small []*Project
	var swept atomic.Bool
	for _, p := range j.Projects() {
		if len(p.tasks) < 4*runSize || len(p.table.rows) < j.answers/(turnsPerCore*len(j.cores)) {
			small = append(small, p)
		} else if p.sweep(j.cores) {
			swept.Store(true)
		}
	}
	inTurns(len(j.cores), len(small), func(core, i int) {
		if small[i].sweep(j.cores[core : core+1]) {
			swept.Store(true)
		}
	})
	return swept.Load()
}

func (p *Project) sweep(cores []*core) bool {
	if p.done = p.done || !p.sweepDue(cores); p.done {
		return false
	}
	restart := p.schedule.Begin(p.state())
	for _, block := range p.blocks {
		p.learn(cores)
		p.share(cores, len(block), func(c *core, from, to int) { p.refit(c, block[from:to], restart) })
		p.learned, p.recorded = false, false
	}
	return true
}

// sweepDue searches for copies once the sweeps have ended, since what they learn tells copies from experts.
func (p *Project) sweepDue(cores []*core) bool {
	p.learn(cores)
	if p.schedule.Due(p.state(), &p.totals) {
		return true
	}
	p.record(cores)
	known := len(p.families.Copies)
	p.families = p.view.FindCopies(func(yield func(string, *sums.Worker) bool) {
		for worker := range uint32(p.Roster.Len()) {
			if sum := p.workers.Find(worker); sum != nil && !yield(p.Roster.Name(worker), sum) {
				return
			}
		}
	}, p.families)
	p.learned = known+len(p.families.Copies) == 0
	p.learn(cores)
	return p.schedule.Due(p.state(), &p.totals)
}

func (p *Project) state() model.State {
	return model.State{Activity: p.activity, Temperature: sums.Fixed[int64](p.view.Temperature()), Copies: int64(len(p.families.Copies))}
}

// learn derives all parameters from the sums.
func (p *Project) learn(cores []*core) {
	if p.learned {
		return
	}
	copies := p.families.Sum(func(name string) *sums.Worker { return p.workers.At(p.Roster.Number(name)) })
	snapshot := model.NewSnapshot(p.job.kinds, []model.Part{{Catalog: &p.Catalog, Totals: &p.totals}}, copies, p.view.Snapshot)
	p.view.Bind(snapshot, &p.Catalog)
	for index := range snapshot.Classes {
		p.view.Number(index) // now, so that the cores only read the catalog
	}
	if p.voters == nil {
		p.voters = make([]*model.Voter, p.Roster.Len())
	}
	p.share(cores, len(p.voters), func(c *core, from, to int) {
		for worker := from; worker < to; worker++ {
			p.voters[worker] = snapshot.Newcomer
			if sum := p.workers.Find(uint32(worker)); sum != nil {
				p.voters[worker] = c.voters.derive(snapshot, sum, p.families.Of[p.Roster.Name(uint32(worker))])
			}
		}
	})
	p.learned = true
}

// refit replaces the beliefs that have moved, and what they add to the sums.
func (p *Project) refit(c *core, tasks []task, restart bool) {
	tally := p.tally(c)
	c.inference.Use(&p.view)
	for i := range tasks {
		if i%model.WarmRun == 0 {
			p.warm(c, tasks[i:min(i+model.WarmRun, len(tasks))], tally.Workers)
		}
		t := p.open(c, &tasks[i])
		if t.Empty() || !c.inference.Refit(t, restart) {
			continue
		}
		tally.AddBelief(t, -1)
		t.Belief = c.belief
		c.inference.Adopt(t)
		tally.AddBelief(t, 1)
		c.belief = t.Belief
		c.keep(&tasks[i].belief)
		p.table.store(int(tasks[i].from), t.Answers)
		c.activity.Moved += sums.Fixed[int64](c.inference.Shift * float64(t.Votes.Answers))
	}
}

// warm is model.Inference.Warm for the workers of some tasks.
func (p *Project) warm(c *core, tasks []task, changes *sums.Workers) {
	const most = 16
	c.coming = c.coming[:0]
	for i := range tasks {
		for at := range min(tasks[i].size, most) {
			c.coming = append(c.coming, p.table.rows[tasks[i].from+at].worker)
		}
	}
	c.inference.Warm(c.coming, changes)
}

// record grades the answers, and makes the workers' records anew. Inference needs neither.
func (p *Project) record(cores []*core) {
	if p.recorded {
		return
	}
	for _, worker := range p.workers.Numbers {
		p.workers.At(worker).Record = sums.Record{}
	}
	p.share(cores, len(p.tasks), func(c *core, from, to int) {
		tally := p.tally(c)
		for i := from; i < to; i++ {
			t := p.open(c, &p.tasks[i])
			model.Grade(p.kind, t, t)
			tally.AddRecords(t)
		}
	})
	p.recorded = true
}
