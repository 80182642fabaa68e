package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Audit is vti.Audit.
type Audit struct {
	Kinds    model.Kinds
	Archives []processors.Archive
	OnTask   func(schemas.TaskResult)
	OnWorker func(schemas.WorkerResult)
}

// Run returns the first fault.
func (a Audit) Run() error {
	for shard, archive := range a.Archives {
		projects, err := records.ReadProjects(archive)
		if err != nil {
			return fmt.Errorf("shard %d: %w", shard, err)
		}
		for _, project := range projects {
			p := partAudit{Audit: a, from: current{archive}, shard: shard, project: project}
			if err := p.run(); err != nil {
				return fmt.Errorf("shard %d, project %q: %w", shard, project, err)
			}
		}
	}
	return nil
}

type partAudit struct {
	Audit
	from    current
	shard   int
	project string

	stored  *records.Part
	roster  answers.Roster
	totals  sums.Project
	workers sums.Workers
}

func (p *partAudit) run() (err error) {
	if p.stored, err = p.from.Part(p.project); err != nil {
		return err
	}
	if err := p.addTasks(); err != nil {
		return err
	}
	if !bytes.Equal(p.totals.AppendTo(nil), p.stored.Totals.AppendTo(nil)) {
		return fmt.Errorf("the totals are not the sum over tasks: %d labels are stored, and the tasks hold %d",
			p.stored.Totals.Labels, p.totals.Labels)
	}
	return cmp.Or(p.checkWorkers(), p.checkVerdicts())
}

func (p *partAudit) addTasks() error {
	catalog := &p.stored.Catalog
	tally := model.Tally{Kind: p.Kinds.Of(catalog), Catalog: catalog, Project: &p.totals, Workers: &p.workers}
	// overflows are what each task says of its overflow, less what is there.
	overflows := map[string]*model.Overflow{}
	var fault error
	err := p.from.Tasks(p.project, p.stored, &p.roster, func(key string, task *model.Task) {
		tally.Add(task)
		name, _ := records.SplitTaskKey(key)
		if task.Overflow.Records > 0 {
			overflows[name] = cmp.Or(overflows[name], &model.Overflow{})
			overflows[name].Add(&task.Overflow, 1-sums.Count(task.Overflowing, 2))
		}
		if schemas.PartitionOf(name, len(p.Archives)) != p.shard || (!task.Overflowing && int64(task.Result.Labels) != task.Votes.Answers) {
			fault = fmt.Errorf("task %q is on the wrong shard, or its result does not count its answers", name)
		}
		if task.Result.Status != model.NoResult && p.OnTask != nil {
			result := schemas.TaskResult{Project: p.project, Task: key}
			task.Result.Publish(&result, tally.Kind, catalog, new(schemas.Probabilities))
			p.OnTask(result)
		}
	})
	for name, rest := range overflows {
		if rest.Records|rest.Answers|rest.Lists|rest.Weight != 0 || len(rest.Classes) > 0 {
			fault = fmt.Errorf("task %q does not sum up its overflow", name)
		}
	}
	return cmp.Or(err, fault)
}

func (p *partAudit) checkWorkers() error {
	err := records.ScanWorkers(p.from.archive, p.project, &p.stored.Header, func(worker string, sum []byte) error {
		return p.workers.At(p.roster.Number(worker)).AddEncoded(sum, -1)
	})
	if at := slices.IndexFunc(p.workers.Numbers, func(number uint32) bool { return !p.workers.At(number).IsZero() }); at >= 0 && err == nil {
		number := p.workers.Numbers[at]
		return fmt.Errorf("the statistics of worker %q are not the sum over tasks, which hold %d more answers",
			p.roster.Name(number), p.workers.At(number).Answers)
	}
	return err
}

func (p *partAudit) checkVerdicts() error {
	counts := p.stored.Verdicts
	err := p.from.Verdicts(p.project, func(worker string, result *model.WorkerResult) {
		counts[result.Verdict]--
		if p.OnWorker != nil {
			p.OnWorker(result.Publish(p.project, worker))
		}
	})
	if err == nil && counts != [len(counts)]int64{} {
		return errors.New("the counts of verdicts are not those of the workers' results")
	}
	return err
}
