package e2e

import (
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/local"
	"github.com/crowdstream/crowdstream/state/redis"
)

// Only crowdstream can decode its state, so these checks read it through the processors.

func (d *deployment) openStore() state.Store {
	d.t.Helper()
	if d.store != nil {
		return d.store
	}
	var err error
	if d.stateFile != "" {
		d.store, err = local.Open(d.stateFile, d.name)
	} else {
		d.store, err = redis.Open(d.t.Context(), redis.Config{URL: d.redisURL}, d.name)
	}
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, d.store.Close()) })
	return d.store
}

// checkCounts finds a label that was applied twice, which its stamp would hide from the results.
func (d *deployment) checkCounts(store state.Store, want *expected, found findings) {
	handled := map[schemas.Topic]int64{}
	for _, pipeline := range []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions} {
		for shard := range d.shards {
			head, err := store.Shard(pipeline, shard).Head(d.t.Context())
			must(d.t, err)
			if count := head.Checkpoint.Events + head.Checkpoint.DeadLetters; count > 0 {
				handled[pipeline] += count
			}
		}
	}
	compare(found, "each record is handled once", handled, want.records)
}

func (d *deployment) checkCrowd(store state.Store, want *expected, got *outputs, found findings) {
	archives := make([]processors.Archive, d.shards)
	for shard := range archives {
		archives[shard] = store.Shard(schemas.TopicLabels, shard)
	}
	tasks, workers := map[name]string{}, map[name]string{}
	if err := vti.Audit(archives,
		func(r schemas.TaskResult) { tasks[name{r.Project, r.Task}] = string(r.AppendJSON(nil)) },
		func(r schemas.WorkerResult) { workers[name{r.Project, r.Worker}] = string(r.AppendJSON(nil)) },
	); err != nil {
		found.add("worker statistics are the sum over tasks", "%v", err)
		return
	}
	value := func(r result) string { return r.value }
	compare(found, "each task's last output is its state", mapValues(got.tasks, value), tasks)
	compare(found, "each worker's last output is its state", mapValues(got.workers, value), workers)

	crowd, answers := vti.New(vti.Config{Shards: d.shards}), map[pair]string{}
	for shard, archive := range archives {
		must(d.t, crowd.Mirror(shard, archive))
	}
	for answer, err := range crowd.Answers("") {
		must(d.t, err)
		answers[pair{name{answer.Project, answer.Task}, answer.Worker}] = answer.Class + strings.Join(slices.Sorted(slices.Values(answer.Choices)), "|")
	}
	compare(found, "each worker's latest answer stands", answers, want.answers)
}

func (d *deployment) engagementIn(store state.Store) *engagement.Processor {
	model, err := engagement.New(engagement.Config{Shards: d.shards})
	must(d.t, err)
	for shard := range d.shards {
		must(d.t, model.Mirror(shard, store.Shard(schemas.TopicSessions, shard)))
	}
	return model
}

func (d *deployment) checkEngagement(store state.Store, want *expected, found findings) {
	model := d.engagementIn(store)
	stats := model.Stats()
	var erasable uint64
	for _, count := range want.erasedViews {
		erasable += uint64(count)
	}
	if stats.Views+stats.Erased != want.distinct || stats.Erased > erasable || stats.Repeats != want.repeats {
		found.add("the regression learns each view once", "it has %d views, %d erased and %d repeats; want %d, of which %d may be erased, and %d",
			stats.Views, stats.Erased, stats.Repeats, want.distinct, erasable, want.repeats)
	}
	for user, err := range model.Users() {
		must(d.t, err)
		if want.erasedUsers[user.ID] {
			found.add("erased users are gone", "%s is stored", user.ID)
		}
	}
}

// checkErased looks for erased workers in the keys of workers' sums and results. The audit has
// shown that the tasks and the journals name no others.
func (d *deployment) checkErased(store state.Store, want *expected, found findings) {
	for shard := range d.shards {
		for worker := range want.erasedWorkers {
			for _, table := range []string{"worker/" + worker.project, "verdict/" + worker.project} {
				stored, err := store.Shard(schemas.TopicLabels, shard).Get(table, []string{worker.id})
				must(d.t, err)
				if want.erasedWorkers[worker] && stored[0] != nil {
					found.add("erased workers are gone", "%s is in table %s of shard %d", worker.id, table, shard)
				}
			}
		}
	}
}
