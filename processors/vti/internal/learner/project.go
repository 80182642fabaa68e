package learner

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// A project's parameters are learned again when relearnShare of its sums has changed, and all its
// workers' when epochShare has. A worker's also follow every change to its own sum.
const relearnShare, epochShare = 0.02, 0.25

// Project joins the shards' parts of one project.
type Project struct {
	learner  *Learner
	name     string
	archives []processors.Archive
	// lastUse belongs to the learner's lock.
	lastUse uint64
	// loaded is true once every shard's part has been read. resident counts the workers held.
	loaded   atomic.Bool
	resident atomic.Int64

	mu sync.Mutex
	// parts are in order of shard. A shard may have none.
	parts []*part
	crowd

	snapshot *model.Snapshot
	// changed is true if any part has changed since the snapshot, and reshaped if its classes may have.
	changed, reshaped  bool
	learnedAt, epochAt extent
	version            Version
}

// Version says when to take Voters afresh. A new Epoch makes them all out of date, and a change some.
type Version struct{ Epoch, Changes uint64 }

type part struct {
	shard int
	records.Part
	// Once an entry has been merged, an earlier read must not replace it.
	hasHeader, hasCatalog bool
	// ahead is true while the header is one that was read. Merge may have yet to bring its changes.
	ahead bool
}

// extent is how large a project is, and how much has happened to it.
type extent struct {
	model.Activity
	labels, goldVotes int64
}

func (e extent) differsFrom(then extent, share float64) bool {
	return e.Since(then.Activity) > share*float64(e.labels)
}

// Moment is a project as a shard sees it during one step.
type Moment struct {
	*model.Snapshot
	// State counts only the activity that the workers' sums show.
	State model.State
	// Searched is false until State.Copies is known.
	Searched bool
	// Labels is the present number of votes, and Reviewing is true while any shard reviews its tasks.
	Labels    int64
	Reviewing bool
	// Folds is a hash, never zero, that changes whenever a shard changes any worker's sum.
	Folds   int64
	Version Version
	// Workers counts each shard's.
	Workers []int64
}

func (p *Project) weight() int { return projectWeight + int(p.resident.Load()) }

func (p *Project) partOn(shard int) *part {
	at, found := slices.BinarySearchFunc(p.parts, shard, func(p *part, shard int) int { return p.shard - shard })
	if !found {
		p.parts = slices.Insert(p.parts, at, &part{shard: shard})
	}
	return p.parts[at]
}

// install takes what was read from a shard, the last of them last.
func (p *Project) install(shard int, read *records.Part) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if read != nil && !p.loaded.Load() {
		held := p.partOn(shard)
		if !held.hasHeader {
			held.Header, held.hasHeader, held.ahead = read.Header, true, read.FoldedAt != 0
		}
		if !held.hasCatalog {
			held.Catalog, held.hasCatalog = read.Catalog, true
		}
	}
	if shard == len(p.archives)-1 {
		p.loaded.Store(true)
	}
}

func (p *Project) merge(shard int, entries []schemas.Entry) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.partOn(shard)
	folded, foldedAt, settled := held.Folded, held.FoldedAt, !p.reshaped
	for _, entry := range entries {
		if err := p.absorb(held, entry); err != nil {
			return records.EntryError(entry.Table, entry.Key, err)
		}
	}
	wake := !settled || p.reshaped || held.Folded != folded || held.FoldedAt != foldedAt
	p.learner.tell(p.name, notice{workers: workersIn(entries), wake: wake, folds: p.foldsTold()})
	return nil
}

// Announce lets a shard's step use classes and settings that it has yet to commit.
func (p *Project) Announce(shard int, header, catalog []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.partOn(shard)
	p.learner.tell(p.name, notice{wake: true, folds: p.foldsTold()})
	return cmp.Or(
		p.absorb(held, schemas.Entry{Table: records.Headers, Value: header}),
		p.absorb(held, schemas.Entry{Table: records.Catalogs, Value: catalog}),
	)
}

func (p *Project) absorb(held *part, entry schemas.Entry) (err error) {
	p.changed = true
	if _, is := records.ProjectOfWorkers(entry.Table); is {
		return p.absorbWorker(held.shard, entry.Key, entry.Value)
	}
	switch entry.Table {
	case records.Headers:
		classes := held.Totals.Classes
		err = held.Decode(entry.Value)
		held.hasHeader, held.ahead = true, false
		p.reshaped = p.reshaped || !slices.EqualFunc(classes, held.Totals.Classes, func(a, b sums.Class) bool {
			return (a.Uses > 0) == (b.Uses > 0) && (a.Stored > 0) == (b.Stored > 0)
		})
	case records.Catalogs:
		held.Catalog, err = records.DecodeCatalog(entry.Value)
		held.hasCatalog, p.reshaped = true, true
	default:
		err = wire.ErrCorrupt
	}
	return err
}

func (p *Project) folds() int64 {
	var hash uint64
	for _, part := range p.parts {
		if part.FoldedAt != 0 {
			hash += answers.Mix(uint64(part.shard), uint64(part.FoldedAt))
		}
	}
	return int64(hash>>16 | 1)
}

// foldsTold is folds if the shards have been told of every change that it stands for, and otherwise zero.
func (p *Project) foldsTold() int64 {
	if !p.loaded.Load() || slices.ContainsFunc(p.parts, func(part *part) bool { return part.ahead }) {
		return 0
	}
	return p.folds()
}

func (p *Project) extent() (e extent) {
	for _, part := range p.parts {
		e.Add(part.Folded)
		e.Add(part.Unfolded)
		e.labels += part.Totals.Labels
		e.goldVotes += part.Totals.GoldVotes
	}
	return e
}

// Now returns the project as it stands. Parameters follow the sums only within a tolerance, unless exact is set.
func (p *Project) Now(exact bool) Moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refresh(exact)
	m := Moment{Snapshot: p.snapshot, Searched: p.searched, Folds: p.folds(), Version: p.version}
	m.State.Temperature, m.State.Copies = sums.Fixed[int64](p.snapshot.Temperature()), int64(len(p.families.Copies))
	m.Workers = make([]int64, len(p.archives))
	for _, part := range p.parts {
		m.State.Add(part.Folded)
		m.Labels += part.Totals.Labels
		m.Reviewing = m.Reviewing || part.Reviewing
		m.Workers[part.shard] = part.Workers
	}
	return m
}

func (p *Project) refresh(exact bool) {
	now, earlier := p.extent(), p.snapshot
	newEpoch := earlier == nil || now.differsFrom(p.epochAt, epochShare) || (exact && (p.changed || now != p.epochAt))
	newGold := float64(model.Distance(now.goldVotes, p.learnedAt.goldVotes)) > relearnShare*float64(now.goldVotes)
	if !newEpoch && !p.reshaped && !newGold && !now.differsFrom(p.learnedAt, relearnShare) {
		return
	}
	parts := make([]model.Part, len(p.parts))
	for i, part := range p.parts {
		parts[i] = part.ForModel()
	}
	p.snapshot = model.NewSnapshot(p.learner.kinds, parts, p.families.Sum(p.sumOf), earlier)
	p.learnedAt, p.changed, p.reshaped = now, false, false
	if newEpoch || !p.snapshot.SameClasses(earlier) {
		p.newEpoch(now)
	}
}

func (p *Project) newEpoch(now extent) {
	p.epochAt = now
	p.version.Epoch++
}
