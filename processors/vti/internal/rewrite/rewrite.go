package rewrite

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/rewrite/format1"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// source is one old shard, in whichever format.
type source interface {
	Projects() ([]string, error)
	// Part returns the header and the catalog, which Tasks may complete. Of the sums it needs only Inferred.
	Part(project string) (*records.Part, error)
	// Tasks and Verdicts visit each entry once. Classes are numbered by the part's catalog.
	Tasks(project string, part *records.Part, roster *answers.Roster, visit func(key string, task *model.Task)) error
	Verdicts(project string, visit func(worker string, result *model.WorkerResult)) error
	Orders() (answers.Orders, error)
	RepublishBelow() (int64, error)
}

// Run is processors.Rewriter's. It holds one project's workers in memory at a time.
func Run(job processors.Rewrite, kinds model.Kinds) error {
	var sources []source
	var shards []int
	for shard, archive := range job.From {
		if archive == nil {
			continue
		}
		shards = append(shards, shard)
		if job.Format == 1 {
			sources = append(sources, format1.NewShard(archive, job.NowMicros))
		} else {
			sources = append(sources, current{archive})
		}
	}
	if len(sources) == len(job.From) {
		shards = make([]int, job.Shards)
		for shard := range shards {
			shards[shard] = shard
		}
	}
	w := NewWriter(kinds, shards, job.Shards, job.Write)
	holders := map[string][]source{}
	for _, from := range sources {
		projects, err := from.Projects()
		if err != nil {
			return err
		}
		for _, project := range projects {
			holders[project] = append(holders[project], from)
		}
	}
	for _, project := range slices.Sorted(maps.Keys(holders)) {
		if err := cmp.Or(w.copyProject(project, holders[project]), w.err); err != nil {
			return err
		}
	}
	return cmp.Or(w.copyOrders(sources), w.Flush())
}

func (w *Writer) copyProject(name string, sources []source) error {
	parts := make([]*records.Part, len(sources))
	var catalog answers.Catalog
	for i, from := range sources {
		var err error
		if parts[i], err = from.Part(name); err != nil {
			return err
		}
		for _, claim := range parts[i].Catalog.Settings {
			catalog.Settings.Add(claim)
		}
	}
	var roster answers.Roster
	project := w.Project(name, &catalog, &roster)
	progress, activity := parts[0].Progress, model.Activity{}
	shown := showing{names: map[answers.Class]string{}}
	for i, from := range sources {
		part, numbers := parts[i], mergeClasses(&catalog, &parts[i].Catalog)
		err := from.Tasks(name, part, &roster, func(key string, task *model.Task) {
			shown.version = max(shown.version, task.Result.Version)
			renumber(task, numbers)
			project.Task(key, task)
		})
		if err := cmp.Or(err, from.Verdicts(name, project.Verdict)); err != nil {
			return err
		}
		shown.keep(&catalog, part, numbers)
		activity.Add(part.Folded)
		activity.Add(part.Unfolded)
		mergeProgress(&progress, &part.Progress)
	}
	if shown.differs {
		progress.RepublishBelow, progress.Reviewing = max(progress.RepublishBelow, int64(shown.version)+1), true
	}
	project.Close(progress, activity)
	return nil
}

// showing lets results go on reading as they were published. If the shards spelled a class
// differently, not all can, and every result up to version must be published again.
type showing struct {
	names   map[answers.Class]string
	differs bool
	version uint64
}

func (s *showing) keep(to *answers.Catalog, from *records.Part, numbers []answers.Class) {
	for class, sum := range from.Totals.Classes {
		if sum.Inferred > 0 && class < len(numbers) {
			number, name := numbers[class], from.Catalog.Classes[class].Shown
			s.differs = s.differs || cmp.Or(s.names[number], name) != name
			s.names[number], to.Classes[number].Shown = name, name
		}
	}
}

// mergeProgress leaves owed whatever some part owed.
func mergeProgress(all, one *records.Progress) {
	all.Reviewing = all.Reviewing || one.Reviewing || all.Rules != one.Rules
	all.Sweeping = all.Sweeping || one.Sweeping
	all.RepublishBelow = max(all.RepublishBelow, one.RepublishBelow)
	all.JudgedAt, all.ShortlistStale = 0, false
	if one.Sweeps > 0 && (all.Sweeps == 0 || one.Last.Edits < all.Last.Edits) {
		all.Schedule = one.Schedule
	}
}

// mergeClasses adds a catalog's classes to another, and returns their numbers there.
func mergeClasses(to, from *answers.Catalog) []answers.Class {
	numbers := make([]answers.Class, len(from.Classes))
	for i, spelling := range from.Classes {
		if spelling.Key != "" {
			numbers[i] = to.Add(spelling)
		}
	}
	return numbers
}

func renumber(task *model.Task, numbers []answers.Class) {
	for i := range task.Answers {
		named := task.Named(&task.Answers[i])
		for at, class := range named {
			named[at] = numbers[class]
		}
		slices.Sort(named)
	}
	for _, shares := range [][]model.Share{task.Belief.Shares, task.Result.Probabilities, task.Overflow.Classes} {
		for i := range shares {
			shares[i].Class = numbers[shares[i].Class]
		}
	}
	if task.Overflow.Records > 0 { // adding sorts its classes
		var sorted model.Overflow
		sorted.Add(&task.Overflow, 1)
		task.Overflow = sorted
	}
	task.CountVotes()
}

// copyOrders gives every new shard all the orders, since a hash does not say which tasks one concerns.
func (w *Writer) copyOrders(sources []source) error {
	var all answers.Orders
	each, republishBelow := make([]answers.Orders, len(sources)), int64(0)
	for i, from := range sources {
		var ordersErr error
		each[i], ordersErr = from.Orders()
		below, err := from.RepublishBelow()
		if err := cmp.Or(ordersErr, err); err != nil {
			return err
		}
		republishBelow = max(republishBelow, below)
		for key, register := range each[i].Registers {
			for _, claim := range register {
				all.Add(key, claim)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all.Registers)) {
		register := all.Registers[key]
		if register[0] == answers.Salt(register[0].ID) {
			register = mergeSalts(key, each)
		}
		w.putEverywhere(records.Orders, records.OrderKey(key), records.AppendRegister(nil, register))
	}
	if republishBelow > 0 {
		w.putEverywhere(records.Republish, records.RepublishKey, wire.AppendInt(nil, republishBelow))
	}
	return nil
}

// mergeSalts puts the first shard's salt in use. Bans and erasures went to every shard, so it has them all.
func mergeSalts(key uint64, shards []answers.Orders) (salts answers.Register) {
	for _, orders := range shards {
		own := orders.Registers[key]
		if len(own) == 0 {
			own = answers.Register{answers.Salt(key)}
		}
		for _, salt := range own {
			if !slices.Contains(salts, salt) {
				salts = append(salts, salt)
			}
		}
	}
	return salts
}
