package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/top"
	"github.com/crowdstream/crowdstream/schemas"
)

// WorkerDetail is a worker's result with the evidence behind it.
type WorkerDetail struct {
	schemas.WorkerResult
	GoldAccuracy *float64    `json:"gold_accuracy,omitempty" doc:"The share of the worker's answers to gold tasks that were right."`
	Weight       float64     `json:"weight" minimum:"0" maximum:"1" doc:"What a vote counts for, given how far the worker's errors go with co-workers'."`
	CopyOf       []string    `json:"copy_of,omitempty" doc:"Workers who gave nearly the same answers to nearly the same tasks."`
	Classes      []string    `json:"classes" doc:"The rows and columns of confusion: no and yes for multi-label answers, and none above 20 classes."`
	Confusion    [][]float64 `json:"confusion" doc:"The expected number of answers, by true class (row) and class given (column)."`
}

// Worker returns the worker's last published result, and the evidence that the model has learned from.
func (r *Reader) Worker(project, name string) (detail WorkerDetail, err error) {
	p, err := r.project(project)
	if err != nil {
		return detail, err
	}
	result, err := p.verdict(name)
	if err != nil || result.Labels == 0 {
		return detail, cmp.Or(err, fmt.Errorf("%w: %q", ErrUnknownWorker, name))
	}
	sum, err := p.sum(name)
	if err != nil {
		return detail, err
	}
	detail.WorkerResult = result.Publish(project, name)
	detail.Weight, detail.Classes, detail.Confusion = p.Evidence(sum)
	if result.GoldLabels > 0 {
		detail.GoldAccuracy = new(float64(result.GoldCorrect) / float64(result.GoldLabels))
	}
	if result.Family != 0 {
		detail.CopyOf, err = p.relatives(name, result.Family)
	}
	return detail, err
}

func (p *project) verdict(worker string) (model.WorkerResult, error) {
	home := p.home(worker)
	stored, err := home.archive.Get(home.tables.Verdicts, []string{worker})
	if err != nil {
		return model.WorkerResult{}, err
	}
	result, err := records.DecodeVerdict(stored[0])
	return result, records.EntryError(home.tables.Verdicts, worker, err)
}

// sum adds up the worker's sums on all shards.
func (p *project) sum(worker string) (*sums.Worker, error) {
	stored := make([][][]byte, len(p.parts))
	err := onEveryShard(len(p.parts), func(shard int) (err error) {
		if part := p.parts[shard]; part.Workers > 0 {
			stored[shard], err = part.archive.Get(part.tables.Workers, []string{worker})
		}
		return err
	})
	total := &sums.Worker{}
	for _, sum := range slices.Concat(stored...) {
		err = cmp.Or(err, records.EntryError(p.parts[0].tables.Workers, worker, total.AddEncoded(sum, 1)))
	}
	return total, err
}

// eachVerdict visits the workers' results, on the shards that have any of that verdict or for none, of any.
func (p *project) eachVerdict(verdict schemas.Verdict, visit func(worker string, result *model.WorkerResult)) error {
	wanted := slices.Index(model.Verdicts[:], verdict)
	for _, part := range p.parts {
		if part.Judged() == 0 || (verdict != "" && (wanted < 0 || part.Verdicts[wanted] == 0)) {
			continue
		}
		err := records.ScanVerdicts(part.archive, p.name, func(worker string, result *model.WorkerResult) {
			if verdict == "" || int(result.Verdict) == wanted {
				visit(worker, result)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *project) relatives(name string, family uint64) (names []string, err error) {
	err = p.eachVerdict("", func(worker string, result *model.WorkerResult) {
		if result.Family == family && worker != name {
			names = append(names, worker)
		}
	})
	slices.Sort(names)
	return names[:min(len(names), MaxLimit)], err
}

// WorkerFilter picks a page of workers. Its zero value asks for the first page of all.
type WorkerFilter struct {
	Verdict schemas.Verdict
	Cursor  string
	Limit   int
}

// WorkerPage is a page of results, from the worst verdict and the lowest reliability up.
type WorkerPage struct {
	Workers []schemas.WorkerResult `json:"workers"`
	Next    string                 `json:"next,omitempty" doc:"The cursor of the next page."`
}

// workerRank orders workers, and resumes a list after one.
type workerRank struct {
	Verdict     uint8
	Reliability float64
	Name        string
	result      model.WorkerResult
}

func (a workerRank) compare(b workerRank) int {
	if order := cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Reliability, b.Reliability)); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// Workers returns a page of workers, worst first. It reads all the project's workers' results.
func (r *Reader) Workers(project string, filter WorkerFilter) (WorkerPage, error) {
	var after workerRank
	p, err := r.project(project)
	if err = cmp.Or(err, decodeCursor(filter.Cursor, &after)); err != nil {
		return WorkerPage{}, err
	}
	limit := pageLimit(filter.Limit)
	worst := top.List[workerRank]{Limit: limit + 1, Compare: workerRank.compare}
	err = p.eachVerdict(filter.Verdict, func(worker string, result *model.WorkerResult) {
		if rank := (workerRank{result.Verdict, result.Reliability(), worker, *result}); rank.compare(after) > 0 {
			worst.Offer(rank)
		}
	})
	page, ranks := WorkerPage{Workers: []schemas.WorkerResult{}}, worst.Sorted()
	if len(ranks) > limit {
		ranks, page.Next = ranks[:limit], encodeCursor(ranks[limit-1])
	}
	for _, rank := range ranks {
		page.Workers = append(page.Workers, rank.result.Publish(project, rank.Name))
	}
	return page, err
}
