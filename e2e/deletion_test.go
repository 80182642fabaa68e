//go:build integration

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

func (d *deployment) postLabels(events ...string) {
	d.t.Helper()
	d.call(http.MethodPost, "/v1/labels", strings.Join(events, "\n"))
}

func (d *deployment) requireNotFound(path string) {
	d.t.Helper()
	_, err := d.instances[0].Call(d.t.Context(), http.MethodGet, path, nil)
	require.ErrorContains(d.t, err, "404 Not Found")
}

func TestDeletingOverHTTPHoldsThroughARestart(t *testing.T) {
	t.Parallel()
	d := newLocalDeployment(t)
	d.startAll(1)
	// Dated and named, so that only the deletion keeps them from being repeats when they come again.
	birds := each(40, `{"project":"birds","task":"t%[1]d","worker":"w","label":"duck","id":"a%[1]d","time":"2020-01-01T00:00:00Z"}`)
	d.postLabels(`{"kind":"settings","project":"birds","settings":{"classes":["duck"]}}`)
	d.postLabels(slices.Concat(birds, each(3, `{"project":"birds:colour","task":"c%d","worker":"w","label":"red"}`))...)
	d.postLabels(
		`{"kind":"gold","project":"birds:colour","task":"c0","label":"red"}`,
		`{"kind":"ban","project":"birds","worker":"w"}`,
		`{"kind":"retract","project":"birds","id":"a1"}`,
		`{"kind":"erase","project":"birds","worker":"erased"}`,
	)
	must(t, d.awaitIdle())

	d.call(http.MethodDelete, "/v1/projects/birds", "")
	d.call(http.MethodDelete, "/v1/projects/birds:colour/tasks/c0", "")
	for _, wait := range []func(){func() { must(t, d.awaitIdle()) }, func() { d.restartAfter(func() {}) }} {
		wait()
		d.requireNotFound("/v1/projects/birds")
		d.requireNotFound("/v1/projects/birds:colour/tasks/c0")
		require.NotContains(t, d.call(http.MethodGet, "/v1/projects", ""), `"birds"`)
		require.ElementsMatch(t, []string{"c1", "c2"}, d.current(schemas.TopicTaskResults))
		require.Equal(t, []string{"2"}, d.exported("workers", "labels"))
	}

	d.postLabels(birds...)
	d.postLabels(
		`{"project":"birds","task":"t0","worker":"new","label":"goose"}`,
		`{"project":"birds","task":"t0","worker":"erased","label":"duck","time":"2020-01-01T00:00:00Z"}`,
	)
	_, got := d.verify()
	require.Equal(t, 40, got.workers[name{"birds", "w"}].Labels, "the ban and the retraction are gone")
	require.Equal(t, 2, got.tasks[name{"birds", "t0"}].Labels, "the settings are gone, and the erasure is not")
}

func TestADeletionFallsBetweenThePostsAroundIt(t *testing.T) {
	t.Parallel()
	d := newLocalDeployment(t)
	d.startAll(1)
	for _, project := range each(20, "p%d") {
		d.postLabels(each(8, `{"project":"`+project+`","task":"before%d","worker":"w","label":"a","time":"2999-01-01T00:00:00Z"}`)...)
		d.call(http.MethodDelete, "/v1/projects/"+project, "")
		d.postLabels(each(8, `{"project":"`+project+`","task":"after%d","worker":"w","label":"a","time":"2020-01-01T00:00:00Z"}`)...)
	}
	_, got := d.verify()
	require.Len(t, got.tasks, 20*8)
	for task := range got.tasks {
		require.Contains(t, task.id, "after")
	}
}

func TestADeletionHoldsInABacklogAndThroughARebuild(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, 4)
	d.startAll(1)
	d.restartAfter(func() { // in a backlog, the deletions overtake what they remove
		for partition := 1; partition < d.shards; partition++ {
			d.produceTo(schemas.TopicLabels, partition, time.Now(), slices.Repeat(each(501, anAnswer), 20)...)
			d.produceTo(schemas.TopicLabels, partition, time.Now(), each(500, `{"project":"p","task":"t%d","worker":"w","label":"a"}`)...)
		}
		d.produceTo(schemas.TopicLabels, 0, time.Now(), append(each(500, `{"kind":"delete","task":"t%d"}`), `{"kind":"delete","project":"p"}`)...)
	})
	require.Equal(t, []string{"t500"}, d.current(schemas.TopicTaskResults))
	d.restartAfter(d.emptyRedis)
	require.Equal(t, []string{"w500"}, d.current(schemas.TopicWorkerResults))
	d.verify()
}

func TestAnErasedWorkersClassesLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	d := newLocalDeployment(t)
	d.startAll(1)
	d.postLabels(each(schemas.MaxClasses+104, `{"task":"t%[1]d","worker":"flood","label":"c%[1]d"}`)...)
	d.postLabels(`{"kind":"erase","worker":"flood"}`)
	must(t, d.awaitIdle())
	d.postLabels(each(20, `{"task":"new%d","worker":"w","label":"bird"}`)...)
	want := slices.Repeat([]string{"bird"}, 20)
	require.Equal(t, want, d.exported("tasks", "label"))
	d.restartAfter(func() {})
	require.Equal(t, want, d.exported("tasks", "label"))
}
