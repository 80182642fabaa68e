package api

import (
	"context"
	"net/http"
	"path"

	"github.com/danielgtaylor/huma/v2"

	"github.com/crowdstream/crowdstream/schemas"
)

type deleteProjectRequest struct {
	exchange
	InProject
}

func (r *routes) addDeletions() {
	project := operation(http.MethodDelete, "/v1/projects/{project}", "delete-project", "Crowd", "Delete a project's tasks, workers, settings and bans")
	route(r, project, func(ctx context.Context, in *deleteProjectRequest) (Receipt, error) {
		if in.request.ContentLength != 0 { // it may name a task
			return Receipt{}, huma.Error422UnprocessableEntity("this deletes the whole project, and takes no body; nothing was sent")
		}
		return r.sendDeletion(ctx, in.Project, "")
	})
	task := operation(http.MethodDelete, "/v1/projects/{project}/tasks/{task}", "delete-task", "Crowd", "Delete a task, with its answers and gold")
	route(r, task, func(ctx context.Context, in *taskRequest) (Receipt, error) {
		if in.Task == "" {
			return Receipt{}, huma.Error422UnprocessableEntity("task is missing or empty; nothing was sent")
		}
		return r.sendDeletion(ctx, in.Project, in.Task)
	})
}

// exactDeletions refuses a path that the router would redirect: P/tasks/.. would become P.
func exactDeletions(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if written := r.URL.EscapedPath(); r.Method == http.MethodDelete && path.Clean(written) != written {
			writeProblem(w, huma.Error400BadRequest(`the path has an empty id, "." or ".."; nothing was sent`))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sendDeletion does not look for what it deletes, which Kafka may have and the model not yet.
func (r *routes) sendDeletion(ctx context.Context, project, task string) (Receipt, error) {
	if project == "" {
		return Receipt{}, huma.Error422UnprocessableEntity("project is missing or empty; nothing was sent")
	}
	event := schemas.Label{Kind: schemas.KindDelete, Project: project, Task: task}
	if err := event.Validate(); err != nil {
		return Receipt{}, huma.Error422UnprocessableEntity(err.Error() + "; nothing was sent")
	}
	return Receipt{Accepted: 1}, send(ctx, r.Labels, []schemas.Label{event})
}
