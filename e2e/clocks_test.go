//go:build integration

package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestNoClockOutranksWhatArrivesLater(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, 4)
	d.startAll(1)
	const fast, slow = time.Minute, -time.Minute
	localTime := time.Now().UTC().Add(2 * time.Hour).Format("2006-01-02T15:04:05")
	for partition, first := range []struct {
		skew   time.Duration
		events []string
	}{
		{0, []string{`{"task":"a","worker":"w","label":"wrong","time":"2072-01-02T10:00:00Z"}`, `{"kind":"ban","worker":"w","time":"2072-01-02"}`}},
		{0, []string{`{"task":"b","worker":"w","label":"wrong","time":"` + localTime + `"}`, `{"kind":"erase","worker":"back","time":"2072-01-02"}`}},
		{fast, []string{`{"task":"c","worker":"w","label":"wrong"}`, `{"task":"erased","worker":"gone","label":"wrong"}`}},
		{0, []string{`{"task":"retracted","worker":"w","label":"wrong","time":20270102100000}`,
			`{"kind":"settings","settings":{"classes":["wrong","other"]},"time":"2072-01-02"}`}},
	} {
		d.produceTo(schemas.TopicLabels, partition, time.Now().Add(first.skew), first.events...)
	}
	must(t, d.awaitIdle())
	d.call(http.MethodPut, "/v1/projects/default", `{"max_labels":7}`)
	d.call(http.MethodPost, "/v1/labels", `{"task":"a","worker":"w","label":"right"} {"task":"d","worker":"back","label":"right"}`)
	d.produceTo(schemas.TopicLabels, 0, time.Now().Add(slow),
		`{"task":"b","worker":"w","label":"right"}`, `{"task":"c","worker":"w","label":"right"}`, `{"kind":"unban","worker":"w"}`,
		`{"kind":"retract","task":"retracted","worker":"w"}`, `{"kind":"erase","worker":"gone"}`)

	check := func(when string) {
		require.ElementsMatch(t, []string{"a", "b", "c", "d"}, d.exported("tasks", "task"), when)
		require.Equal(t, []string{"right", "right", "right", "right"}, d.exported("tasks", "label"), when)
		require.Contains(t, d.call(http.MethodGet, "/v1/projects/default", ""), `"max_labels":7`, when)
	}
	check("at first")
	d.restartAfter(d.reset)
	check("after a reset")
}

func TestInputFromBeforeTheBrokersClockCanBeErased(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, 2)
	_, err := kadm.NewClient(d.producer()).CreateTopics(t.Context(), 2, -1, nil, schemas.TopicLabels.In(d.name), schemas.TopicSessions.In(d.name))
	must(t, err)
	ahead := time.Now().Add(50 * time.Minute)
	d.produceTo(schemas.TopicSessions, 1, ahead, each(500, aView)...)
	d.produceTo(schemas.TopicLabels, 1, ahead, each(500, anAnswer)...)
	d.startAll(1)
	d.produceTo(schemas.TopicSessions, 1, time.Now(), each(501, aView)...)
	d.produceTo(schemas.TopicLabels, 1, time.Now(), each(501, anAnswer)...)
	d.eraseAllButOne()
	d.requireOneLeft("at first")
	d.restartAfter(d.reset)
	d.requireOneLeft("after a reset")
}

func TestAReplayOfDeadLettersUndoesNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, 4)
	d.startAll(1)
	d.produceTo(schemas.TopicLabels, 0, time.Now(), `{"kind":"settings","settings":{"classes":["cat","dog"]}}`)
	must(t, d.awaitIdle())
	mistaken := each(9, `{"task":"t%[1]d","worker":"w%[1]d","label":"cta"}`)
	d.produceTo(schemas.TopicLabels, 0, time.Now(), append(mistaken, each(9, anAnswer)...)...)
	d.produceTo(schemas.TopicLabels, 0, time.Now(), `{"kind":"erase","worker":"w8"}`, `{"kind":"settings","settings":{}}`)
	must(t, d.awaitIdle())
	require.Regexp(t, `sent 8 dead letters(?s:.*)left 1 of workers`, d.command("dead-letters", "replay"))
	require.Equal(t, slices.Repeat([]string{"cat"}, 8), d.exported("tasks", "label"))
}
