package learner

import (
	"maps"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/cache"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// crowd holds a project's workers, or those that were used lately. The project's lock is held while
// workers are read, so no change can pass unseen between the read and its use.
type crowd struct {
	// When recent is full it becomes older, and the workers that were left in older are dropped.
	recent, older map[string]*worker
	// counted is true once the stored workers have been counted, and allHeld while all are held.
	counted, allHeld bool
	// names takes over when a whole crowd outgrows memory. It spares most new workers a lookup.
	names cache.Filter

	families model.Families
	// searchedAt is the activity at the last search for copies.
	searched   bool
	searchedAt model.Activity
	scratch    *sums.Worker
}

// worker joins the shards' sums of one worker.
type worker struct {
	shares []share
	// total is their sum. It is kept only for a worker on several shards, and only once needed.
	total *sums.Worker
	// voter is good for that epoch, unless it is nil.
	voter *model.Voter
	epoch uint64
}

// share is a shard's entry for a worker.
type share struct {
	shard int
	sum   []byte
}

func (p *Project) find(name string) *worker {
	if p.names.Lacks(name) {
		return nil
	}
	if w := p.recent[name]; w != nil {
		return w
	}
	w := p.older[name]
	if w != nil {
		delete(p.older, name)
		p.recent[strings.Clone(name)] = w
	}
	return w
}

func (p *Project) add(name string) *worker {
	if p.recent == nil {
		p.recent = map[string]*worker{}
	}
	w := &worker{}
	p.recent[name] = w
	p.resident.Store(int64(len(p.recent) + len(p.older)))
	return w
}

// outgrow gives up holding every worker.
func (p *Project) outgrow() {
	p.allHeld, p.names = false, make(cache.Filter, 2*p.learner.maxWorkers+1)
	for name := range p.recent {
		p.names.Add(name)
	}
}

// makeRoom drops the idle workers if there are too many. Copies stay, since every snapshot needs them.
func (p *Project) makeRoom() {
	if len(p.recent) <= p.learner.maxWorkers/2 {
		return
	}
	for name := range p.families.Of {
		p.find(name)
	}
	p.recent, p.older = map[string]*worker{}, p.recent
	p.resident.Store(int64(len(p.older)))
}

func (p *Project) absorbWorker(shard int, name string, sum []byte) error {
	p.version.Changes++
	w := p.find(name)
	if w == nil && sum != nil && p.allHeld && len(p.recent) >= p.learner.maxWorkers/2 {
		p.outgrow()
	}
	switch {
	case w != nil:
	case sum != nil && p.allHeld:
		w = p.add(name)
	case sum != nil:
		p.names.Add(name)
		return nil
	default:
		return nil
	}
	err := w.set(shard, sum)
	if len(w.shares) == 0 {
		delete(p.recent, name)
		p.searched = p.searched && p.families.Of[name] == 0 // an erased copy must leave its family
	}
	return err
}

func (w *worker) set(shard int, sum []byte) error {
	at := slices.IndexFunc(w.shares, func(s share) bool { return s.shard == shard })
	if at < 0 {
		at = len(w.shares)
		w.shares = append(w.shares, share{shard: shard})
	}
	before := w.shares[at].sum
	w.shares[at].sum, w.voter = sum, nil
	if sum == nil {
		w.shares = slices.Delete(w.shares, at, at+1)
	}
	if w.total == nil {
		return nil
	}
	if err := w.total.AddEncoded(before, -1); err != nil {
		return err
	}
	return w.total.AddEncoded(sum, 1)
}

// sum returns the worker's sum over all shards, which lasts until the next call. w may be nil.
func (p *Project) sum(w *worker) (total *sums.Worker, err error) {
	if w != nil && w.total != nil {
		return w.total, nil
	}
	if p.scratch == nil {
		p.scratch = &sums.Worker{}
	}
	total = p.scratch
	total.Reset()
	for i := 0; w != nil && i < len(w.shares) && err == nil; i++ {
		err = total.AddEncoded(w.shares[i].sum, 1)
	}
	if err == nil && w != nil && len(w.shares) > 1 {
		w.total, p.scratch = total, nil
	}
	return total, err
}

// sumOf is sum for estimates. A corrupt entry is reported when its worker is judged.
func (p *Project) sumOf(name string) *sums.Worker {
	total, _ := p.sum(p.find(name))
	return total
}

// Load reports whether all the project's workers are held. Its first call reads them if they are few
// enough, and searches them for copies.
func (p *Project) Load() (allHeld bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = p.load(nil)
	return p.allHeld, err
}

// load reads those of the named workers who are not held. They stay until the lock is released.
func (p *Project) load(names []string) error {
	if !p.counted {
		if err := p.loadAll(); err != nil {
			return err
		}
	}
	if p.allHeld {
		return nil
	}
	p.makeRoom()
	var missing []string
	for _, name := range names {
		if !p.names.Lacks(name) && p.find(name) == nil {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	workers, table := make([]worker, len(missing)), records.TablesOf(p.name).Workers
	for _, part := range p.parts {
		if part.Workers == 0 {
			continue
		}
		stored, err := p.archives[part.shard].Get(table, missing)
		if err != nil {
			return err
		}
		for i, sum := range stored {
			if sum != nil {
				workers[i].shares = append(workers[i].shares, share{part.shard, sum})
			}
		}
	}
	for i, name := range missing {
		*p.add(name) = workers[i]
	}
	return nil
}

func (p *Project) loadAll() error {
	most := int64(0)
	for _, part := range p.parts {
		most = max(most, part.Workers)
	}
	if most > int64(p.learner.maxWorkers/4) {
		p.counted = true
		return nil
	}
	p.recent = nil
	for _, part := range p.parts {
		if part.Workers == 0 {
			continue
		}
		err := records.Scan(p.archives[part.shard], records.TablesOf(p.name).Workers, func(name string, sum []byte) error {
			w := p.recent[name]
			if w == nil {
				w = p.add(name)
			}
			return w.set(part.shard, sum)
		})
		if err != nil {
			p.recent = nil
			return err
		}
	}
	p.counted, p.allHeld = true, true
	p.search()
	return nil
}

// Voter returns a worker's parameters at that moment. It is for a project whose workers are all held.
func (p *Project) Voter(name string, at *Moment) *model.Voter {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.voter(name, at)
}

// Voters is Voter for any project. It reads and derives at one go, since another shard's reads may
// push these workers out.
func (p *Project) Voters(names []string, at *Moment) ([]*model.Voter, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.load(names); err != nil {
		return nil, err
	}
	voters := make([]*model.Voter, len(names))
	for i, name := range names {
		voters[i] = p.voter(name, at)
	}
	return voters, nil
}

func (p *Project) voter(name string, at *Moment) *model.Voter {
	w := p.find(name)
	if w == nil || len(w.shares) == 0 {
		return at.Newcomer
	}
	if w.voter == nil || w.epoch != at.Version.Epoch {
		w.voter, w.epoch = at.Voter(p.sumOf(name), p.families.Of[name]), at.Version.Epoch
	}
	return w.voter
}

// Judge returns the workers' results as of now, but for their versions and bans.
func (p *Project) Judge(names []string) ([]model.WorkerResult, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.load(names); err != nil {
		return nil, err
	}
	p.refresh(false)
	results := make([]model.WorkerResult, len(names))
	for i, name := range names {
		sum, err := p.sum(p.find(name))
		if err != nil {
			return nil, records.EntryError(records.TablesOf(p.name).Workers, name, err)
		}
		results[i] = p.snapshot.Judge(sum)
		results[i].Family = p.families.Of[name]
	}
	return results, nil
}

// FindCopies searches the workers that are held, if enough has changed to be worth it.
func (p *Project) FindCopies() {
	const changeShare, fewWorkers = 0.01, 256
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.extent()
	change := now.Since(p.searchedAt)
	if p.counted && (!p.searched || change > changeShare*float64(now.labels) || (change > 0 && p.resident.Load() <= fewWorkers)) {
		p.search()
	}
}

func (p *Project) search() {
	p.refresh(false)
	earlier := p.families
	p.families = p.snapshot.FindCopies(func(yield func(string, *sums.Worker) bool) {
		for _, workers := range []map[string]*worker{p.recent, p.older} {
			for name, w := range workers {
				if sum, err := p.sum(w); err == nil && !yield(name, sum) {
					return
				}
			}
		}
	}, earlier)
	p.searched, p.searchedAt = true, p.extent().Activity
	if maps.Equal(p.families.Of, earlier.Of) {
		return
	}
	p.reshaped = true
	p.newEpoch(p.extent())
	members := slices.AppendSeq(slices.Collect(maps.Keys(earlier.Of)), maps.Keys(p.families.Of))
	slices.Sort(members)
	p.learner.tell(p.name, notice{workers: members, wake: true, folds: p.foldsTold()})
}
