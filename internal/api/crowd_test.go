package api

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

func simulatedLabels(project string, tasks int) []schemas.Label {
	return slices.Collect(simulator.NewCrowd(simulator.CrowdConfig{Seed: 1, Project: project, Tasks: tasks, Workers: 20, LabelsPerTask: 5}).All())
}

func TestAnyIDCanBeAskedFor(t *testing.T) {
	l := startLocal(t)
	rewritten := []string{".", "..", "/"}
	ids := append([]string{"鳥/a.b.jpg", "https://images.example//a/../b.png?x=1&y#z", "<script>", "100%", "a b+c", "w/next", "007", "-"}, rewritten...)
	var labels []schemas.Label
	for _, id := range ids {
		labels = append(labels, schemas.Label{Project: id, Task: id, Worker: id, Class: "duck"})
	}
	post(l, "/v1/labels", labels)
	for _, id := range ids {
		paths := func(kind string) []string {
			byQuery := fmt.Sprintf("/v1/projects/-/%ss/-?%s", kind, url.Values{"project": {id}, kind: {id}}.Encode())
			if slices.Contains(rewritten, id) {
				return []string{byQuery}
			}
			return []string{byQuery, fmt.Sprintf("/v1/projects/%s/%ss/%[1]s", url.PathEscape(id), kind)}
		}
		for _, path := range paths("task") {
			if task := get[query.TaskDetail](l, path); task.Task != id || len(task.Votes) != 1 || task.Votes[0].Worker != id {
				t.Errorf("%s: got %+v", path, task)
			}
		}
		for _, path := range paths("worker") {
			testkit.Until(l.T, time.Minute, path+" is found", func() bool { status, _ := l.call(http.MethodGet, path, ""); return status == http.StatusOK })
			if worker := get[query.WorkerDetail](l, path); worker.Worker != id || worker.Project != id {
				t.Errorf("%s: got %+v", path, worker)
			}
		}
	}
	l.expect("GET /v1/projects/%E9%B3%A5%2Fa.b.jpg/tasks/%E9%B3%A5/a.b.jpg", "", http.StatusOK, "duck")
	l.expect("GET /v1/projects/7", "", http.StatusNotFound, `\"7\"`)
}

func TestListsPageThroughEverythingOnce(t *testing.T) {
	l := startLocal(t)
	post(l, "/v1/labels", slices.Concat(simulatedLabels("birds", 300), simulatedLabels("Seabirds", 2), simulatedLabels("cars", 2)))
	count := func(path string) int {
		seen := map[string]bool{}
		for cursor := ""; ; {
			page := get[struct {
				Projects, Tasks, Workers []map[string]any
				Next                     string
			}](l, path+"&cursor="+url.QueryEscape(cursor))
			for _, item := range slices.Concat(page.Projects, page.Tasks, page.Workers) {
				if key := fmt.Sprint(item["project"], item["task"], item["worker"]); seen[key] {
					t.Errorf("%s lists %s twice", path, key)
				} else {
					seen[key] = true
				}
			}
			if cursor = page.Next; cursor == "" {
				return len(seen)
			}
		}
	}
	summary := get[query.ProjectSummary](l, "/v1/projects/birds")
	for path, want := range map[string]int{
		"?limit=1": 3, "?limit=1&search=BIRD": 2,
		"/birds/tasks?limit=70": 300, "/birds/tasks?limit=7&status=open": summary.Tasks.Open, "/birds/tasks?disputed=true": 0,
		"/birds/workers?limit=3": 20, "/birds/workers?limit=3&verdict=reliable": summary.Workers.Reliable,
	} {
		if got := count("/v1/projects" + path); got != want {
			t.Errorf("%s lists %d, want %d", path, got, want)
		}
	}
	hardest := get[TaskList](l, "/v1/projects/birds/hardest-tasks?limit=5").Tasks
	if len(hardest) != 5 || len(hardest[4].Votes) != 5 || hardest[0].Difficulty < hardest[4].Difficulty {
		t.Errorf("hardest tasks: %+v", hardest)
	}
	if next := get[Assignments](l, "/v1/projects/birds/workers/newcomer/next?n=3").Tasks; len(next) != 3 || next[0].Status != schemas.StatusOpen {
		t.Errorf("next tasks: %+v", next)
	}
	if lines := strings.Count(l.expect("GET /v1/export/tasks?project=birds", "", http.StatusOK, "project,task,"), "\n"); lines != 301 {
		t.Errorf("the export has %d lines, want 301", lines)
	}
	l.expect("GET /v1/export/workers?project=boats", "", http.StatusNotFound, "boats")
	l.expect("GET /v1/projects/birds/tasks?cursor=nonsense", "", http.StatusUnprocessableEntity, "cursor")
	l.expect("GET /v1/projects/birds/tasks?status=done", "", http.StatusUnprocessableEntity, "escalate")
}

func TestSettingsApplyAndRefusalsAreListed(t *testing.T) {
	l := startLocal(t)
	l.expect("PUT /v1/projects/stars", `{"classes":[1,2,3],"ordered":true,"min_labels":3}`, http.StatusOK, `"classes":["1","2","3"]`)
	l.settle()
	if got := get[query.ProjectSummary](l, "/v1/projects/stars").Settings; len(got.Classes) != 3 || !got.Ordered || got.MinLabels != 3 {
		t.Errorf("settings: %+v", got)
	}
	for body, want := range map[string]string{
		`{"clases":["a"]}`: "clases", `{"min_labels":"two"}`: "min_labels cannot be a JSON string", `{"target_confidence":90}`: "under 1", `null`: "missing",
	} {
		l.expect("PUT /v1/projects/stars", body, http.StatusUnprocessableEntity, want)
	}
	l.expect("PUT /v1/projects/stars", `{},"project":"other"`, http.StatusBadRequest, "malformed JSON")

	l.expect("GET /v1/dead-letters", "", http.StatusOK, `"dead_letters":[]`)
	post(l, "/v1/labels", []schemas.Label{{Project: "stars", Task: "t", Worker: "w", Class: "seven"}})
	builder := kafka.Builder{Topic: schemas.TopicSessions.In("crowdstream")}
	builder.Add(kafka.Record{Millis: 1, Value: []byte(strings.Repeat("鳥", 5000))})
	publisher, err := l.service.Kafka.Publisher(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, publisher.Publish(t.Context(), builder.Take()))
	l.settle()
	letters := get[DeadLetters](l, "/v1/dead-letters").DeadLetters
	if len(letters) != 2 || !letters[0].Truncated || len(letters[0].Value) > 4096 || !strings.Contains(letters[1].Reason, "seven") {
		t.Errorf("dead letters: %.200v", letters)
	}
}
