package vti

import (
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// step is one shard's minibatch in progress. It keeps its memory from one to the next.
type step struct {
	*shard
	processor *Processor
	batch     processors.Minibatch[schemas.Label]
	out       *processors.Effects

	// touched lists the parts that have changes, and visits the tasks to revise, each once.
	touched []*part
	visits  []visit
	// arrivals are the minibatch's answers, and choices the classes of those that are lists.
	arrivals []arrival
	choices  []ledger.Class
	wanted   []*class
	// withdrawn lists the withdrawals to store.
	withdrawn map[uint64]bool
	reads     reads
}

// visit is a task to revise.
type visit struct {
	part     *part
	position int
	// first and last link the task's arrivals. They count from 1, so that 0 is none.
	first, last int32
	// thorough asks for a large task to be inferred in full.
	thorough bool
	// partial marks a sweep that only lets recent tasks catch up. What it moves calls for no other.
	partial bool
	// restart is model.Fit's.
	restart bool
}

type arrival struct {
	ledger.Answer
	next int32
}

// Step implements processors.Processor.
func (p *Processor) Step(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
	if err := p.checkShard(batch.Shard); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	owner := p.shards[batch.Shard]
	if !owner.owned {
		return fmt.Errorf("shard %d is not open", batch.Shard)
	}
	s := &owner.step
	*s = step{
		shard: owner, processor: p, batch: batch, out: out,
		touched: s.touched[:0], visits: s.visits[:0], arrivals: s.arrivals[:0], choices: s.choices[:0],
	}
	err := s.run()
	s.batch, s.out, s.reads, owner.owned = processors.Minibatch[schemas.Label]{}, nil, reads{}, err == nil
	return err
}

func (s *step) run() error {
	p := s.processor
	p.steps++
	s.evict()
	if s.batch.Republish {
		s.republish()
	}
	s.admit()
	if s.readsFile() && s.idle() {
		if err := s.sweepFile(); err != nil {
			return err
		}
	} else if !s.readsFile() {
		s.planBackground()
	}
	if err := s.fetch(); err != nil {
		return err
	}
	for _, t := range s.touched {
		t.project.refresh()
	}
	for run := range slices.Chunk(s.visits, warmRun) {
		p.editor.warm(s, run)
		for i := range run {
			if err := p.editor.revise(s, &run[i]); err != nil {
				return err
			}
		}
	}
	s.flush()
	return nil
}

func (s *step) idle() bool { return len(s.batch.Events) == 0 }

// touch lets the step change a part.
func (s *step) touch(t *part) {
	if !t.changes.begun {
		t.changes.begun, s.touched = true, append(s.touched, t)
	}
}

// visitAt returns the step's one visit to a resident task. It lasts until the next call.
func (s *step) visitAt(t *part, position int) *visit {
	// A ticket left by an earlier step fails this check, so tickets need no clearing.
	marks := t.tasks.Marks(position)
	if at := int(marks.Ticket); at >= len(s.visits) || s.visits[at].position != position || s.visits[at].part != t {
		marks.Ticket, s.visits = uint32(len(s.visits)), append(s.visits, visit{part: t, position: position})
	}
	return &s.visits[marks.Ticket]
}

// visitNamed is visitAt for a task that may be new, or only in the archive.
func (s *step) visitNamed(t *part, name string) *visit {
	resident := t.tasks.Len()
	position := t.tasks.Add(name, nil)
	if t.evicted && t.tasks.Len() > resident {
		s.reads.want(t, name)
	}
	return s.visitAt(t, position)
}

// arrive gives the last of the arrivals to a visit.
func (s *step) arrive(v *visit) {
	added := int32(len(s.arrivals))
	if v.first == 0 {
		v.first = added
	} else {
		s.arrivals[v.last-1].next = added
	}
	v.last = added
}

// republish makes every result of the shard older than this step out of date.
func (s *step) republish() {
	for _, t := range slices.Clone(s.parts) {
		s.touch(t)
		t.progress.RepublishBelow, t.review.owed = s.batch.Number, true
		t.project.rejudgeAll()
		t.wake()
	}
}
