// Package rewrite writes VTI's stored state anew from its tasks: to migrate it, to move it to
// another number of shards, or to query a finished job. Audit checks stored state in the same way.
package rewrite

import (
	"bytes"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Writer puts entries into new shards, some at a time. It remembers its first error, for Flush.
type Writer struct {
	kinds model.Kinds
	write func(shard int, entries []schemas.Entry) error
	// shards lists those that are written, of that many in all.
	shards []int
	total  int

	waiting map[int][]schemas.Entry
	bytes   int
	err     error
}

// NewWriter returns a writer to some of a number of shards.
func NewWriter(kinds model.Kinds, shards []int, total int, write func(int, []schemas.Entry) error) *Writer {
	return &Writer{kinds: kinds, write: write, shards: shards, total: total, waiting: map[int][]schemas.Entry{}}
}

func (w *Writer) put(shard int, table, key string, value []byte) {
	const maxBytes, entryBytes = 4 << 20, 64
	w.waiting[shard] = append(w.waiting[shard], schemas.Entry{Table: table, Key: key, Value: bytes.Clone(value)})
	if w.bytes += len(key) + len(value) + entryBytes; w.bytes >= maxBytes {
		w.err = w.Flush()
	}
}

func (w *Writer) putEverywhere(table, key string, value []byte) {
	for _, shard := range w.shards {
		w.put(shard, table, key, value)
	}
}

// Flush writes what is waiting.
func (w *Writer) Flush() error {
	for _, shard := range w.shards {
		if entries := w.waiting[shard]; len(entries) > 0 && w.err == nil {
			w.err = w.write(shard, entries)
		}
	}
	clear(w.waiting)
	w.bytes = 0
	return w.err
}

// Project writes one project. Every shard gets the same catalog.
type Project struct {
	*Writer
	name    string
	tables  records.Tables
	kind    model.Kind
	catalog *answers.Catalog
	roster  *answers.Roster
	parts   map[int]*part
	buf     []byte
}

type part struct {
	header    records.Header
	workers   sums.Workers
	shortlist *records.Shortlist
}

// Project starts a project whose tasks use that catalog and roster.
func (w *Writer) Project(name string, catalog *answers.Catalog, roster *answers.Roster) *Project {
	return &Project{
		Writer: w, name: name, tables: records.TablesOf(name), kind: w.kinds.Of(catalog),
		catalog: catalog, roster: roster, parts: map[int]*part{},
	}
}

func (p *Project) partOn(shard int) *part {
	if p.parts[shard] == nil {
		p.parts[shard] = &part{shortlist: records.NewShortlist()}
	}
	return p.parts[shard]
}

// Task writes a record whose votes are counted and whose answers are graded. It may change the task.
func (p *Project) Task(key string, task *model.Task) {
	name, _ := records.SplitTaskKey(key)
	if len(task.Answers) > records.MaxAnswers && task.Overflow.Records == 0 {
		p.splitOverflow(name, task)
	}
	shard := schemas.PartitionOf(name, p.total)
	part := p.partOn(shard)
	tally := model.Tally{Kind: p.kind, Catalog: p.catalog, Project: &part.header.Totals, Workers: &part.workers}
	tally.Add(task)
	part.shortlist.Offer(key, records.RanksOf(&task.Result))
	if p.buf = records.AppendTask(p.buf[:0], task, p.roster); len(p.buf) > 0 {
		p.put(shard, p.tables.Tasks, key, p.buf)
	}
}

// splitOverflow gives each vote that it moves the weight of a new worker's, until a pass weighs it.
func (p *Project) splitOverflow(name string, task *model.Task) {
	inside := 0
	for inside < records.MaxAnswers {
		inside += len(task.History(inside))
	}
	outside := model.Task{Overflowing: true, Belief: model.Belief{Shares: task.Belief.Shares, Flags: task.Belief.Flags}}
	for at := inside; at < len(task.Answers); at += len(outside.Answers) {
		outside.Sheet = task.Sheet
		outside.Answers = task.History(at)
		outside.CountVotes()
		outside.SumUp(sums.Unit)
		task.Overflow.Add(&outside.Overflow, 1)
		p.Task(records.OverflowKey(name, p.roster.Name(outside.Answers[0].Worker)), &outside)
	}
	task.Answers = task.Answers[:inside]
}

// Verdict writes a worker's result.
func (p *Project) Verdict(worker string, result *model.WorkerResult) {
	shard := schemas.PartitionOf(worker, p.total)
	p.partOn(shard).header.Verdicts[result.Verdict]++
	p.buf = records.AppendVerdict(p.buf[:0], result)
	p.put(shard, p.tables.Verdicts, worker, p.buf)
}

// Close writes the sums. Each shard goes on from that progress, and the first has all the activity.
func (p *Project) Close(progress records.Progress, activity model.Activity) {
	for _, shard := range p.shards {
		if p.parts[shard] == nil && len(p.catalog.Settings) == 0 {
			continue
		}
		part := p.partOn(shard)
		header := &part.header
		header.Progress, header.Folded, activity = progress, activity, model.Activity{}
		header.Workers = int64(len(part.workers.Numbers))
		header.FoldedAt = -1 // no minibatch's number, and not the zero of a part that is gone
		for _, number := range part.workers.Numbers {
			p.buf = part.workers.At(number).AppendTo(p.buf[:0])
			p.put(shard, p.tables.Workers, p.roster.Name(number), p.buf)
		}
		p.put(shard, records.Headers, p.name, header.AppendTo(nil))
		p.put(shard, records.Catalogs, p.name, records.AppendCatalog(nil, p.catalog))
		if header.Totals.Records > records.SmallPart {
			p.put(shard, records.Shortlists, p.name, part.shortlist.AppendTo(nil))
		}
		if job := schemas.JobOf(p.name); job != p.name {
			p.put(shard, records.QuestionsOf(job), p.name, records.Question)
		}
	}
}
