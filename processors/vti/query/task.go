package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/top"
	"github.com/crowdstream/crowdstream/schemas"
)

// TaskDetail is a task's result with the answers behind it.
type TaskDetail struct {
	schemas.TaskResult
	Votes []Vote `json:"votes" doc:"Each worker's answer, by worker; at most 1,000."`
}

// Vote is one worker's answer to a task.
type Vote struct {
	Worker string `json:"worker"`
	Label  string `json:"label" doc:"The class, or a multi-label answer's classes between bars."`
	Banned bool   `json:"banned,omitempty" doc:"The answer does not count."`
}

// Task returns the task's last published result, and its votes.
func (r *Reader) Task(project, name string) (detail TaskDetail, err error) {
	archives, err := r.archives()
	if err != nil {
		return detail, err
	}
	p, found := r.newPart(archives[schemas.PartitionOf(name, len(archives))], project), false
	err = p.get([]string{name}, true, func(string) (bool, error) {
		detail.TaskResult, found = p.result(name)
		detail.Votes = p.votes()
		return false, nil
	})
	if err != nil || found {
		return detail, err
	}
	_, err = r.project(project)
	return TaskDetail{}, cmp.Or(err, fmt.Errorf("%w: %q", ErrUnknownTask, name))
}

func (p *part) votes() []Vote {
	votes := []Vote{}
	for i := range p.task.Answers {
		if a := &p.task.Answers[i]; a.Evidence() && len(votes) < MaxLimit {
			votes = append(votes, Vote{p.roster.Name(a.Worker), p.kind.Label(&p.task.Sheet, a, &p.Catalog), a.Standing == answers.Banned})
		}
	}
	slices.SortFunc(votes, func(a, b Vote) int { return strings.Compare(a.Worker, b.Worker) })
	return votes
}

// HardestTasks returns up to limit tasks of greatest difficulty, and no more than 128.
func (r *Reader) HardestTasks(project string, limit int) ([]schemas.TaskResult, error) {
	p, err := r.project(project)
	if err != nil {
		return nil, err
	}
	hardest := top.List[schemas.TaskResult]{Limit: min(pageLimit(limit), records.ShortlistSize), Compare: func(a, b schemas.TaskResult) int {
		return cmp.Or(cmp.Compare(b.Difficulty, a.Difficulty), strings.Compare(a.Task, b.Task))
	}}
	for i := 0; i < len(p.parts) && err == nil; i++ {
		err = p.parts[i].shortlisted(records.ByDifficulty, false, func(key string) (bool, error) {
			if result, has := p.parts[i].result(key); has {
				hardest.Offer(result)
			}
			return true, nil
		})
	}
	return hardest.Sorted(), err
}

// TaskFilter picks a page of tasks. Its zero value asks for the first page of all.
type TaskFilter struct {
	Status schemas.Status
	// Disputed keeps only the gold tasks that the crowd contradicts.
	Disputed bool
	Cursor   string
	Limit    int
}

// TaskPage is a page of results, in no set order.
type TaskPage struct {
	Tasks []schemas.TaskResult `json:"tasks"`
	Next  string               `json:"next,omitempty" doc:"The cursor of the next page. A page may be short, or empty, and still have one."`
}

func (f *TaskFilter) keeps(result *model.Result) bool {
	return result.Status != model.NoResult &&
		(f.Status == "" || f.Status == model.Statuses[result.Status]) && (!f.Disputed || result.Disputed)
}

// mayMatch is false if the shard's sums show that it has no such task.
func (f *TaskFilter) mayMatch(p *part) bool {
	totals, status := &p.Totals, slices.Index(model.Statuses[:], f.Status)
	return totals.Records > 0 && status >= 0 && (f.Status == "" || totals.Statuses[status] > 0) && (!f.Disputed || totals.Disputed > 0)
}

// taskCursor resumes a shard's scan at a page of the archive, after the task named.
type taskCursor struct {
	Shard       int
	Page, After []byte
}

// Tasks returns a page of tasks. It reads a bounded number, however few of them match.
func (r *Reader) Tasks(project string, filter TaskFilter) (TaskPage, error) {
	p, err := r.project(project)
	if err != nil {
		return TaskPage{}, err
	}
	var at taskCursor
	if decodeCursor(filter.Cursor, &at) != nil || at.Shard < 0 || at.Shard >= len(p.parts) {
		return TaskPage{}, ErrBadCursor
	}
	page, limit := TaskPage{Tasks: []schemas.TaskResult{}}, pageLimit(filter.Limit)
	for scanned := 0; at.Shard < len(p.parts) && len(page.Tasks) < limit && scanned < maxScanned; {
		if !filter.mayMatch(p.parts[at.Shard]) {
			at = taskCursor{Shard: at.Shard + 1}
			continue
		}
		results, next, err := p.parts[at.Shard].matching(&filter, at)
		if err != nil {
			return TaskPage{}, err
		}
		scanned += MaxLimit
		switch room := limit - len(page.Tasks); {
		case len(results) > room:
			results = results[:room]
			at.After = []byte(results[room-1].Task)
		case next == "":
			at = taskCursor{Shard: at.Shard + 1}
		default:
			at.Page, at.After = []byte(next), nil
		}
		page.Tasks = append(page.Tasks, results...)
	}
	if slices.ContainsFunc(p.parts[min(at.Shard, len(p.parts)):], filter.mayMatch) {
		page.Next = encodeCursor(at)
	}
	return page, nil
}

// matching returns the tasks that the filter keeps in one page of the archive, by name.
func (p *part) matching(filter *TaskFilter, at taskCursor) (results []schemas.TaskResult, next string, err error) {
	entries, next, err := p.archive.Scan(p.tables.Tasks, string(at.Page), MaxLimit)
	if err != nil {
		return nil, "", err
	}
	entries = slices.DeleteFunc(entries, func(e schemas.Entry) bool { return e.Key <= string(at.After) })
	_, err = p.decode(entries, false, func(key string) (bool, error) {
		if filter.keeps(&p.task.Result) {
			result, _ := p.result(key)
			results = append(results, result)
		}
		return true, nil
	})
	slices.SortFunc(results, func(a, b schemas.TaskResult) int { return strings.Compare(a.Task, b.Task) })
	return results, next, err
}
