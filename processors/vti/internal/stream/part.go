package stream

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/cache"
	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// part is the shard's share of one project.
type part struct {
	*answers.Project
	tables records.Tables
	header records.Header
	// storedHeader and storedCatalog are those entries as last written.
	storedHeader, storedCatalog []byte

	// tasks holds records exactly as they are stored. filled is true once fillCache has run.
	tasks  cache.Cache
	filled bool
	// evicted names every stored task that is not in tasks, unless it is nil.
	evicted cache.Filter
	// shortlist is the latest that was made here, if any.
	shortlist *records.Shortlist
	// published counts the results since then.
	published int

	journal journal
	// voters are by number in the roster, with gaps. They were taken from that project, at that version or later.
	voters   []*model.Voter
	votersOf *learner.Project
	votersAt learner.Version

	lastTurn uint64
}

// Memory is counted in tasks. A part itself counts as partWeight, and a large record as several.
const partWeight, taskBytes = 16, 256

func (p *part) weight() int { return partWeight + max(p.tasks.Len(), p.tasks.Bytes()/taskBytes) }

// allResident reports whether memory has every task. It holds only between turns.
func (p *part) allResident() bool { return int64(p.tasks.Len()) == p.header.Totals.Records }

// shrink evicts the oldest tasks until the part has that weight. The shortlisted come back as the newest.
func (p *part) shrink(weight int) {
	if p.allResident() && p.evicted == nil {
		p.evicted = make(cache.Filter, 4*weight+1)
	}
	type listed struct {
		task   string
		record []byte
		ranks  records.Ranks
	}
	var kept []listed
	for p.weight() > weight {
		oldest, _ := p.tasks.Bounds()
		task, record := p.tasks.At(oldest)
		if ranks := p.tasks.Marks(oldest); p.shortlist != nil && p.shortlist.Lists(task, ranks) {
			kept = append(kept, listed{strings.Clone(task), bytes.Clone(record), ranks})
		}
		p.evicted.Add(task)
		p.tasks.Delete(task)
	}
	for _, k := range kept {
		p.tasks.Put(k.task, k.record, k.ranks)
	}
}

// loadParts gives each turn its part, which is empty if none is stored.
func (s *Shard) loadParts(turns []*turn) error {
	var missing []string
	for _, t := range turns {
		if s.parts[t.work.project] == nil {
			missing = append(missing, t.work.project)
		}
	}
	stored, err := records.ReadParts(s.Archive, missing)
	for i := 0; i < len(stored) && err == nil; i++ {
		err = s.addPart(missing[i], stored[i])
	}
	for _, t := range turns {
		t.part = s.parts[t.work.project]
	}
	return err
}

func (s *Shard) addPart(name string, stored *records.Part) error {
	if stored == nil {
		stored = &records.Part{}
	}
	p := &part{
		Project: answers.NewProject(name, stored.Catalog, &s.orders), tables: records.TablesOf(name),
		header: stored.Header, storedHeader: stored.EncodedHeader, storedCatalog: stored.EncodedCatalog,
	}
	s.parts[p.Name] = p
	return p.loadJournal(s.Archive)
}

// fillCache fills the cache of a large part that is about to be used, so that new tasks need no
// lookup. If there is no room for all its tasks it takes the shortlisted, which must stay listed.
func (t *turn) fillCache() error {
	stored := t.header.Totals.Records
	if t.filled || t.allResident() {
		return nil
	}
	t.filled = true
	switch {
	case stored <= records.SmallPart:
		return nil
	case stored > int64(t.shard.share()-t.shard.resident()):
		return t.loadShortlisted()
	default:
		return t.loadAllTasks()
	}
}

func (t *turn) loadAllTasks() error {
	if err := records.Scan(t.shard.Archive, t.tables.Tasks, t.keep); err != nil {
		return err
	}
	if !t.allResident() {
		return fmt.Errorf("the store holds %d tasks of project %q on this shard, but its sums are over %d",
			t.tasks.Len(), t.Name, t.header.Totals.Records)
	}
	return nil
}

func (t *turn) loadShortlisted() error {
	stored, err := t.shard.Archive.Get(records.Shortlists, []string{t.Name})
	if err != nil {
		return err
	}
	lists, err := records.DecodeShortlist(stored[0])
	if err != nil {
		return records.EntryError(records.Shortlists, t.Name, err)
	}
	return t.loadTasks(slices.Concat(lists[:]...))
}

// missing returns a lookup of the records that may be stored and are not in memory.
func (t *turn) missing(keys []string) schemas.Lookup {
	keys = slices.DeleteFunc(keys, func(key string) bool { return t.evicted.Lacks(key) || t.tasks.Get(key) != nil })
	return schemas.Lookup{Table: t.tables.Tasks, Keys: keys}
}

func (t *turn) loadTasks(keys []string) (err error) {
	lookup := t.missing(keys)
	if len(lookup.Keys) > 0 {
		lookup.Values, err = t.shard.Archive.Get(lookup.Table, lookup.Keys)
	}
	return errors.Join(err, t.keepAll(&lookup))
}

func (t *turn) keepAll(found *schemas.Lookup) error {
	for i, record := range found.Values {
		if err := t.keep(found.Keys[i], record); err != nil {
			return records.EntryError(found.Table, found.Keys[i], err)
		}
	}
	return nil
}

// keep takes a record from the archive, if there is one.
func (t *turn) keep(key string, record []byte) error {
	if record == nil {
		return nil
	}
	result := &t.room.result
	if len(key) > 3*schemas.MaxIDBytes || records.DecodeResult(result, record, &t.Catalog) != nil {
		return wire.ErrCorrupt
	}
	t.tasks.Put(key, record, records.RanksOf(result))
	return nil
}
