package dashboard

import (
	"errors"
	"io"

	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// report is what static/source.js answers from in place of a server.
type report struct {
	Title    string          `json:"title"`
	Projects []projectReport `json:"projects"`
}

// projectReport holds the beginning of each list, under the name of its tab.
type projectReport struct {
	query.ProjectSummary
	WorkerLists map[schemas.Verdict][]query.WorkerDetail `json:"worker_lists"`
	TaskLists   map[string][]query.TaskDetail            `json:"task_lists"`
}

var (
	verdicts = []schemas.Verdict{
		schemas.VerdictAdversarial, schemas.VerdictSpammer, schemas.VerdictWeak, schemas.VerdictTooEarly, schemas.VerdictReliable,
	}
	taskTabs = map[string]query.TaskFilter{
		"open": {Status: schemas.StatusOpen}, "settled": {Status: schemas.StatusSettled},
		"escalate": {Status: schemas.StatusEscalate}, "disputed": {Disputed: true},
	}
)

// WriteReport writes the projects' pages as one file that needs no server. Its lists are cut
// short, and shorter the more projects there are, so that a browser can still open it.
func WriteReport(to io.Writer, title string, crowd *query.Reader) error {
	names, err := crowd.Projects()
	if err != nil {
		return err
	}
	r, length := &report{Title: title, Projects: make([]projectReport, len(names))}, min(max(2000/max(len(names), 1), 5), 200)
	for i, name := range names {
		summary, err := crowd.Project(name)
		if err != nil {
			return err
		}
		project := &r.Projects[i]
		project.ProjectSummary = summary
		if err := errors.Join(project.addWorkers(crowd, length), project.addTasks(crowd, length)); err != nil {
			return err
		}
	}
	p := loadPage()
	return p.write(to, p.policy, r)
}

func (p *projectReport) addWorkers(crowd *query.Reader, length int) error {
	p.WorkerLists = map[schemas.Verdict][]query.WorkerDetail{}
	for _, verdict := range verdicts {
		page, err := crowd.Workers(p.Project, query.WorkerFilter{Verdict: verdict, Limit: length})
		if err != nil {
			return err
		}
		for _, result := range page.Workers {
			detail, err := crowd.Worker(p.Project, result.Worker)
			if err != nil {
				return err
			}
			p.WorkerLists[verdict] = append(p.WorkerLists[verdict], detail)
		}
	}
	return nil
}

func (p *projectReport) addTasks(crowd *query.Reader, length int) error {
	hardest, err := crowd.HardestTasks(p.Project, length)
	if err != nil {
		return err
	}
	lists := map[string][]schemas.TaskResult{"": hardest}
	wanted := map[string]int{"open": p.Tasks.Open, "settled": p.Tasks.Settled, "escalate": p.Tasks.Escalate, "disputed": p.Tasks.GoldDisputed}
	for tab, filter := range taskTabs {
		for more := true; more && len(lists[tab]) < min(length, wanted[tab]); {
			filter.Limit = length - len(lists[tab])
			page, err := crowd.Tasks(p.Project, filter)
			if err != nil {
				return err
			}
			lists[tab], filter.Cursor, more = append(lists[tab], page.Tasks...), page.Next, page.Next != ""
		}
	}
	p.TaskLists = map[string][]query.TaskDetail{}
	for tab, results := range lists {
		for _, result := range results {
			detail, err := crowd.Task(p.Project, result.Task)
			if err != nil {
				return err
			}
			p.TaskLists[tab] = append(p.TaskLists[tab], detail)
		}
	}
	return nil
}
