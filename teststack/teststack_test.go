//go:build containers

package teststack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/teststack"
)

const tasks, views = 40, 100

// The binary reads both kinds of event, is killed, and carries on from its state in Redis.
func TestCrowdstreamEndToEnd(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "crowdstream")
	said, err := exec.Command("go", "build", "-pgo=off", "-o", binary, "../cmd/crowdstream").CombinedOutput()
	require.NoError(t, err, "%s", said)
	stack := teststack.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()

	send := func(pipeline, csv string) {
		cmd := exec.CommandContext(ctx, binary, "send", pipeline, "-", "--brokers", stack.Brokers)
		cmd.Stdin = strings.NewReader(csv)
		said, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", said)
	}
	serve := func() (kill func()) {
		cmd := exec.CommandContext(ctx, binary, "serve", "--brokers", stack.Brokers, "--redis", stack.RedisURL, "--listen", "127.0.0.1:0")
		cmd.Stderr = t.Output()
		require.NoError(t, cmd.Start())
		kill = func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		t.Cleanup(kill)
		return kill
	}

	send("labels", labelsBy("ann", "bo"))
	send("sessions", viewsCSV())
	kill := serve()
	awaitTasks(ctx, t, stack, 2)
	awaitScores(ctx, t, stack)
	kill()

	options, err := redis.ParseURL(stack.RedisURL)
	require.NoError(t, err)
	store := redis.NewClient(options)
	defer store.Close()
	require.Positive(t, store.DBSize(ctx).Val(), "keys in Redis")

	send("labels", labelsBy("cy"))
	serve()
	awaitTasks(ctx, t, stack, 3)
}

func class(task int) string { return []string{"cat", "dog"}[task%2] }

func labelsBy(workers ...string) string {
	rows := []string{"task,worker,label"}
	for _, worker := range workers {
		for task := range tasks {
			rows = append(rows, fmt.Sprintf("%d,%s,%s", task, worker, class(task)))
		}
	}
	return strings.Join(rows, "\n")
}

func viewsCSV() string {
	rows := []string{"session,user,video,video_length_s,played_s"}
	for view := range views {
		rows = append(rows, fmt.Sprintf("s%d,u%d,v%d,100,%d", view, view%7, view%11, view))
	}
	return strings.Join(rows, "\n")
}

// awaitTasks waits until every task has the right class from exactly that many labels.
func awaitTasks(ctx context.Context, t *testing.T, stack teststack.Stack, labels int) {
	type result struct {
		Task   int `json:",string"`
		Label  string
		Labels int
	}
	done := map[int]bool{}
	read(ctx, t, stack, "crowdstream.task-results", func(r result) bool {
		require.LessOrEqual(t, r.Labels, labels, "labels of task %d", r.Task)
		if r.Labels == labels && r.Label == class(r.Task) {
			done[r.Task] = true
		}
		return len(done) == tasks
	})
}

func awaitScores(ctx context.Context, t *testing.T, stack teststack.Stack) {
	scored := map[string]bool{}
	read(ctx, t, stack, "crowdstream.engagement-scores", func(score struct{ Session string }) bool {
		require.False(t, scored[score.Session], "%s is scored twice", score.Session)
		scored[score.Session] = true
		return len(scored) == views
	})
}

// read decodes a topic's committed records from the start until enough returns true.
func read[T any](ctx context.Context, t *testing.T, stack teststack.Stack, topic string, enough func(T) bool) {
	client, err := kgo.NewClient(kgo.SeedBrokers(stack.Brokers), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.MetadataMinAge(100*time.Millisecond))
	require.NoError(t, err)
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err(), "reading %s", topic)
		for record := range fetches.RecordsAll() {
			var value T
			require.NoError(t, json.Unmarshal(record.Value, &value))
			if enough(value) {
				return
			}
		}
	}
}
