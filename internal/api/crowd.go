package api

import (
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// maxTasksWithVotes bounds a page whose tasks are each read again, with up to 1,000 votes.
const maxTasksWithVotes = 100

// TaskList is a page of tasks.
type TaskList struct {
	Tasks []ListedTask `json:"tasks"`
	Next  string       `json:"next,omitempty" doc:"The cursor of the next page. A page may be short, or empty, and still have one."`
}

// ListedTask is a task's result, with its votes if they were asked for.
type ListedTask struct {
	schemas.TaskResult
	Votes []query.Vote `json:"votes,omitzero"`
}

// Assignments are the tasks to give a worker, best first.
type Assignments struct {
	Tasks []query.Assignment `json:"tasks"`
}

type taskRequest struct {
	InProject
	Task string `path:"task"`
}

type tasksRequest struct {
	InProject
	Status   schemas.Status `query:"status" enum:"open,settled,escalate"`
	Disputed bool           `query:"disputed" doc:"Only gold that reliable workers contradict."`
	Votes    bool           `query:"votes" doc:"Add each task's votes. The limit is then at most 100."`
	Paging
}

type hardestRequest struct {
	InProject
	Limit int `query:"limit" default:"20" minimum:"1" maximum:"100"`
}

type workerRequest struct {
	InProject
	Worker string `path:"worker"`
}

type workersRequest struct {
	InProject
	Verdict schemas.Verdict `query:"verdict" enum:"too_early,reliable,weak,spammer,adversarial"`
	Paging
}

type nextRequest struct {
	InProject
	Worker string `path:"worker"`
	N      int    `query:"n" default:"10" minimum:"1" maximum:"1000"`
}

func (r *routes) addTasks() {
	crowdQuery(r, "tasks", "/v1/projects/{project}/tasks", "List tasks, in no set order", r.tasks)
	crowdQuery(r, "task", "/v1/projects/{project}/tasks/{task}", "Get a task's result and votes",
		func(in *taskRequest) (query.TaskDetail, error) { return r.Crowd.Task(in.Project, in.Task) })
	crowdQuery(r, "hardest-tasks", "/v1/projects/{project}/hardest-tasks", "List the most difficult tasks, with their votes",
		func(in *hardestRequest) (TaskList, error) {
			results, err := r.Crowd.HardestTasks(in.Project, in.Limit)
			if err != nil {
				return TaskList{}, err
			}
			return r.listTasks(query.TaskPage{Tasks: results}, true)
		})
}

func (r *routes) addWorkers() {
	crowdQuery(r, "workers", "/v1/projects/{project}/workers", "List workers, worst first",
		func(in *workersRequest) (query.WorkerPage, error) {
			return r.Crowd.Workers(in.Project, query.WorkerFilter{Verdict: in.Verdict, Cursor: in.Cursor, Limit: in.Limit})
		})
	crowdQuery(r, "worker", "/v1/projects/{project}/workers/{worker}", "Get a worker's verdict and its evidence",
		func(in *workerRequest) (query.WorkerDetail, error) { return r.Crowd.Worker(in.Project, in.Worker) })
	crowdQuery(r, "next-tasks", "/v1/projects/{project}/workers/{worker}/next", "List the open tasks on which a worker's next label is worth most",
		func(in *nextRequest) (Assignments, error) {
			tasks, err := r.Crowd.NextTasks(in.Project, in.Worker, in.N)
			return Assignments{tasks}, err
		})
}

func (r *routes) tasks(in *tasksRequest) (TaskList, error) {
	if in.Votes && in.Limit > maxTasksWithVotes {
		return TaskList{}, huma.Error422UnprocessableEntity("with votes, limit is at most 100")
	}
	page, err := r.Crowd.Tasks(in.Project, query.TaskFilter{Status: in.Status, Disputed: in.Disputed, Cursor: in.Cursor, Limit: in.Limit})
	if err != nil {
		return TaskList{}, err
	}
	return r.listTasks(page, in.Votes)
}

func (r *routes) listTasks(page query.TaskPage, withVotes bool) (TaskList, error) {
	list := TaskList{Tasks: make([]ListedTask, len(page.Tasks)), Next: page.Next}
	for i, result := range page.Tasks {
		if list.Tasks[i].TaskResult = result; !withVotes {
			continue
		}
		// A task whose last answer has just been retracted is listed with no votes.
		detail, err := r.Crowd.Task(result.Project, result.Task)
		if err != nil && !errors.Is(err, query.ErrUnknownTask) {
			return list, err
		}
		list.Tasks[i].Votes = detail.Votes
	}
	return list, nil
}
