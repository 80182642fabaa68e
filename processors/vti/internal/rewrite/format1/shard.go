// Package format1 reads the state that the first release stored, for its migration. It is the one
// place that knows that format.
package format1

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// Shard is one stored shard. Projects must be called first.
type Shard struct {
	archive processors.Archive
	// now is when the migration began. Format 1 let stamps lie in the future, where nothing could
	// replace or erase them. They come back to now, and limited is true once any has.
	now     int64
	limited bool

	projects map[string]*project
	orders   answers.Orders
}

// project is all that the shard holds of a project, but for its tasks.
type project struct {
	records.Part
	// records is how many tasks the totals count.
	records int64
	// numbers gives each spelling's class in the part's catalog.
	spellings []string
	numbers   []answers.Class
	workers   map[uint64]string
	verdicts  map[string]*model.WorkerResult
}

// NewShard returns a reader that has read nothing yet.
func NewShard(archive processors.Archive, nowMicros int64) *Shard {
	return &Shard{archive: archive, now: nowMicros, projects: map[string]*project{}}
}

// Projects reads every table but those of tasks.
func (s *Shard) Projects() ([]string, error) {
	tables := map[string]func(p *project, name, key string, r *wire.Reader){
		"catalogs": s.readCatalog, "totals": readTotals, "workers": readWorker, "verdicts": readVerdict,
		"progress": s.readProgress, "markers": s.readMarker,
	}
	for table, read := range tables {
		// Each key is a project, escaped as in a URL path, a slash and the rest.
		err := records.ScanOnce(s.archive, table, func(key string, value []byte) error {
			name, rest, valid := schemas.SplitKey(key)
			if !valid {
				return wire.ErrCorrupt
			}
			if s.projects[name] == nil {
				s.projects[name] = &project{workers: map[uint64]string{}, verdicts: map[string]*model.WorkerResult{}}
			}
			r := wire.NewReader(value)
			read(s.projects[name], name, rest, &r)
			return r.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Keys(s.projects)), records.ScanOnce(s.archive, "withdrawals", s.readWithdrawal)
}

func (s *Shard) readCatalog(p *project, _, _ string, r *wire.Reader) {
	for range r.Count() {
		spelling := answers.NewSpelling(r.Text(), readStamp(r))
		p.spellings = append(p.spellings, spelling.Name)
		p.numbers = append(p.numbers, p.Catalog.Add(spelling))
	}
	for number := range p.Catalog.Classes {
		p.Catalog.Classes[number].Shown = p.Catalog.Classes[number].Name
	}
	p.Catalog.Settings = s.readRegister(r)
	winner, _ := p.Catalog.Settings.Winner()
	if _, err := answers.ParseSettings(winner.Value); err != nil {
		r.Fail()
	}
}

// readTotals and readWorker leave the sums unread, since they are made again from the tasks.
func readTotals(p *project, _, _ string, r *wire.Reader) {
	p.Folded = model.Activity{Edits: r.Int(), Moved: r.Int()}
	p.records = r.Int()
}

func readWorker(p *project, _, key string, r *wire.Reader) {
	p.workers[parse(key, 10, r)] = r.Text()
}

func readVerdict(p *project, _, worker string, r *wire.Reader) {
	result := &model.WorkerResult{
		Version: r.Uint(), Labels: r.Int(), GoldLabels: r.Int(), GoldCorrect: r.Int(), Alpha: r.Int(), Beta: r.Int(),
		Verdict: uint8(r.Below(uint64(len(model.Verdicts)))), Banned: r.Below(2) == 1, Declined: r.Below(2) == 1,
	}
	if result.Labels <= 0 || result.Alpha <= 0 || result.Beta <= 0 {
		r.Fail()
	}
	p.verdicts[worker] = result
}

func (s *Shard) readProgress(p *project, name, _ string, r *wire.Reader) {
	if salt := r.Hash(); salt != 0 {
		s.orders.Add(answers.SaltsKey(name), answers.Salt(salt))
	}
	r.Hash() // the rules, whose hash is now another
	p.RepublishBelow = int64(r.Uint())
	flags := r.Uint()
	p.Reviewing, p.Sweeping = flags&1 != 0, flags&2 != 0
	for _, field := range []*int64{&p.Last.Edits, &p.Sweeps, &p.Last.Temperature, &p.Last.Copies, &p.Last.Moved, &p.Moved} {
		*field = r.Int()
	}
}

func (s *Shard) readMarker(_ *project, _, key string, r *wire.Reader) {
	worker := parse(key, 16, r)
	for _, key := range []uint64{answers.BansKey(worker), answers.ErasuresKey(worker)} {
		for _, claim := range s.readRegister(r) {
			s.orders.Add(key, claim)
		}
	}
}

// readWithdrawal takes a retraction by id, which reached all stamps up to some time or for ever.
func (s *Shard) readWithdrawal(key string, value []byte) error {
	r := wire.NewReader(value)
	var retraction answers.Claim
	if until := r.Int(); until != math.MaxInt64 {
		retraction.Origin = s.origin(schemas.Stamp{Micros: until}, 0, true)
	}
	s.orders.Add(parse(key, 16, &r), retraction)
	return r.End()
}

func parse(key string, base int, r *wire.Reader) uint64 {
	number, err := strconv.ParseUint(key, base, 64)
	if err != nil {
		return r.Fail()
	}
	return number
}

func readStamp(r *wire.Reader) schemas.Stamp { return schemas.Stamp{Micros: r.Int(), Order: r.Uint()} }

func (s *Shard) readRegister(r *wire.Reader) (register answers.Register) {
	for range r.Count() {
		register = append(register, answers.Claim{Origin: s.origin(readStamp(r), r.Uint(), r.Below(2) == 1), Value: r.Text()})
	}
	return register
}

func (s *Shard) origin(stamp schemas.Stamp, id uint64, timed bool) answers.Origin {
	when := schemas.Timing{Stamp: stamp, HasTime: timed}
	if stamp.Micros > s.now {
		when.Arrived(schemas.Stamp{Micros: s.now, Order: stamp.Order})
		s.limited = true
	}
	origin := answers.OriginAt(when, "")
	origin.ID = id
	return origin
}

// Part returns a project's progress and catalog.
func (s *Shard) Part(name string) (*records.Part, error) { return &s.projects[name].Part, nil }

// Verdicts visits the results of a project's workers.
func (s *Shard) Verdicts(name string, visit func(string, *model.WorkerResult)) error {
	verdicts := s.projects[name].verdicts
	for _, worker := range slices.SortedFunc(maps.Keys(verdicts), cmp.Compare) {
		visit(worker, verdicts[worker])
	}
	return nil
}

// Orders returns the bans, erasures and retractions by id, and the salts of their hashes.
func (s *Shard) Orders() (answers.Orders, error) { return s.orders, nil }

// RepublishBelow is zero, since format 1 kept it for each project.
func (s *Shard) RepublishBelow() (int64, error) { return 0, nil }
