package query

import (
	"cmp"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/top"
	"github.com/crowdstream/crowdstream/schemas"
)

// Assignment is an open task that a worker has not answered.
type Assignment struct {
	schemas.TaskResult
	Value float64 `json:"value" doc:"How much the worker's answer is expected to tell about the task's class, in bits."`
}

// NextTasks returns up to limit open tasks on which the worker's next label is worth most.
// An unknown worker is taken for an average one, and a banned worker gets none.
func (r *Reader) NextTasks(project, worker string, limit int) ([]Assignment, error) {
	p, err := r.project(project)
	if err != nil {
		return nil, err
	}
	if banned, err := p.banned(worker); banned || err != nil {
		return []Assignment{}, err
	}
	a, err := p.newAssigner(worker, pageLimit(limit))
	open := slices.DeleteFunc(slices.Clone(p.parts), func(part *part) bool { return part.Totals.Statuses[model.Open] == 0 })
	for i := 0; i < len(open) && err == nil; i++ {
		err = open[i].shortlisted(records.ByNeed, true, func(key string) (bool, error) { return true, a.consider(open[i], key) })
	}
	// A quick worker may have answered all the shortlisted tasks already.
	scanned := 0
	wanting := func() bool { return scanned%pageSize != 0 || (a.best.Len() < a.best.Limit && scanned < maxScanned) }
	for i := 0; i < len(open) && err == nil && wanting(); i++ {
		if open[i].Totals.Records > records.SmallPart {
			_, err = open[i].scan(true, func(key string) (bool, error) {
				scanned++
				err := a.consider(open[i], key)
				return wanting(), err
			})
		}
	}
	return a.best.Sorted(), err
}

// banned reads the orders, since a worker who has given no answer has no result to say so.
func (p *project) banned(worker string) (bool, error) {
	archive, orders := p.home(worker).archive, answers.Orders{}
	if err := records.ReadSomeOrders(archive, answers.ProjectKeys(p.name), &orders); err != nil {
		return false, err
	}
	project := answers.NewProject(p.name, answers.Catalog{}, &orders)
	err := records.ReadSomeOrders(archive, project.WorkerKeys(worker), &orders)
	return project.Banned(worker), err
}

// assigner values open tasks for one worker.
type assigner struct {
	worker      string
	snapshot    *model.Snapshot
	information func(*model.View, *model.Result) float64
	// view is bound to the catalog with those bytes.
	view    model.View
	catalog *byte
	seen    map[string]bool
	best    top.List[Assignment]
}

func (p *project) newAssigner(worker string, limit int) (*assigner, error) {
	sum, err := p.sum(worker)
	a := &assigner{worker: worker, snapshot: p.Snapshot, information: p.Information(sum), seen: map[string]bool{}}
	// Workers break ties differently, so that they are not all sent to the same task.
	hash := answers.Hash(worker)
	a.best = top.List[Assignment]{Limit: limit, Compare: func(x, y Assignment) int {
		if x.Value != y.Value {
			return cmp.Compare(y.Value, x.Value)
		}
		return cmp.Compare(answers.Mix(hash, answers.Hash(x.Task)), answers.Mix(hash, answers.Hash(y.Task)))
	}}
	return a, err
}

func (a *assigner) consider(p *part, key string) error {
	// With no catalog, the project has been deleted since the task was read.
	if p.task.Result.Status != model.Open || a.seen[key] || len(p.EncodedCatalog) == 0 {
		return nil
	}
	a.seen[key] = true
	if answered, err := p.answeredBy(key, a.worker); answered || err != nil {
		return err
	}
	if a.catalog != &p.EncodedCatalog[0] {
		a.view.Bind(a.snapshot, &p.Catalog)
		a.catalog = &p.EncodedCatalog[0]
	}
	result, _ := p.result(key)
	value := model.Millionths(a.information(&a.view, &p.task.Result))
	a.best.Offer(Assignment{result, float64(value) / model.Million})
	return nil
}

// answeredBy reports whether the worker has an answer to the part's task, or in its overflow.
func (p *part) answeredBy(task, worker string) (bool, error) {
	number := p.roster.Number(worker)
	stands := func(a answers.Answer) bool { return a.Worker == number && a.Evidence() }
	if inside := slices.ContainsFunc(p.task.Answers, stands); inside || p.task.Overflow.Records == 0 {
		return inside, nil
	}
	answered, outside := false, *p
	outside.task = model.Task{}
	err := outside.get([]string{records.OverflowKey(task, worker)}, true, func(string) (bool, error) {
		answered = slices.ContainsFunc(outside.task.Answers, func(a answers.Answer) bool { return a.Evidence() })
		return false, nil
	})
	return answered, err
}
