package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/query"
)

// InProject is the part of a request that names a project.
type InProject struct {
	Project string `path:"project" maxLength:"512"`
}

// Paging is the part of a request that picks a page of a list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next field of the page before."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

// ProjectPage is a page of projects, by name.
type ProjectPage struct {
	Projects []ListedProject `json:"projects"`
	Total    int             `json:"total" doc:"The projects that match, on all pages."`
	Next     string          `json:"next,omitempty" doc:"The cursor of the next page."`
}

// ListedProject is a project's counts.
type ListedProject struct {
	Project string             `json:"project"`
	Labels  int                `json:"labels"`
	Tasks   query.TaskCounts   `json:"tasks"`
	Workers query.WorkerCounts `json:"workers"`
}

type projectsRequest struct {
	Search string `query:"search" doc:"Only names that hold this text, in any case."`
	Paging
}

func (r *routes) addProjects() {
	crowdQuery(r, "projects", "/v1/projects", "List projects", r.projects)
	crowdQuery(r, "project", "/v1/projects/{project}", "Get a project's settings, progress and distributions",
		func(in *InProject) (query.ProjectSummary, error) { return r.Crowd.Project(in.Project) })
	put := operation(http.MethodPut, "/v1/projects/{project}", "set-project", "Crowd", "Replace a project's settings")
	route(r, put, r.putSettings)
	r.describeBody(put, jsonBody("A field that is left out returns to its default.", settingsSchema()))
}

func (r *routes) projects(in *projectsRequest) (ProjectPage, error) {
	search := strings.ToLower(strings.TrimSpace(in.Search))
	names, err := r.Crowd.Projects()
	if err != nil {
		return ProjectPage{}, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(strings.ToLower(name), search) })
	page := ProjectPage{Projects: []ListedProject{}, Total: len(names)}
	first, _ := slices.BinarySearch(names, in.Cursor)
	if names = names[first:]; len(names) > in.Limit {
		names, page.Next = names[:in.Limit], names[in.Limit]
	}
	for _, name := range names {
		summary, err := r.Crowd.Project(name)
		if errors.Is(err, query.ErrUnknownProject) {
			continue
		} else if err != nil {
			return page, err
		}
		page.Projects = append(page.Projects, ListedProject{name, summary.Labels, summary.Tasks, summary.Workers})
	}
	return page, nil
}
