package engagement_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestMinibatchesRestartsAndEvictionChangeNothing(t *testing.T) {
	eachModel(t, func(t *testing.T, model engagement.Model) {
		views := audience(1, 6000)
		views[3000] = schemas.Session{User: views[2999].User, Erase: true}
		views[3001].User, views[4000] = views[2999].User, views[10]
		views = inOrder(views...)
		want := newFile(t, model).score(views...)

		c := newCluster(t, engagement.Config{Shards: 1, Model: model, ResidentUsers: 20}, 1)
		for i, rest := 0, views; len(rest) > 0; i++ {
			size := min([]int{1, 7, 700, 1, 128, 33}[i%6], len(rest))
			c.Send(rest[:size]...)
			if rest = rest[size:]; i%5 == 0 {
				c.Restart()
			}
		}
		require.True(t, slices.Equal(want, c.scores))
		require.EqualValues(t, 5998, c.Instances[0].Stats().Views)
		require.EqualValues(t, 1, c.Instances[0].Stats().Repeats)
	})
}

func TestRestartingManyShardsChangesOnlyRounding(t *testing.T) {
	config, views := engagement.Config{Shards: 8}, audience(2, 8000)
	steady, restarted := newCluster(t, config, 2), newCluster(t, config, 2)
	for some := range slices.Chunk(views, 1000) {
		steady.Send(some...)
		restarted.Send(some...)
		restarted.Restart()
	}
	for i, score := range steady.scores {
		require.InDelta(t, score.Predicted, restarted.scores[i].Predicted, 1e-4)
	}
}

// lagged streams views through instances that hear of each other's work only after every round.
// Shard s takes a minibatch of 1 + s·skew times the usual size, so some run far ahead.
func lagged(t *testing.T, views []schemas.Session, instances, round, skew int) []schemas.Score {
	const shards = 8
	c, queues := newCluster(t, engagement.Config{Shards: shards}, instances), make([][]schemas.Session, shards)
	for _, view := range views {
		shard := schemas.PartitionOf(view.User, shards)
		queues[shard] = append(queues[shard], view)
	}
	for len(c.scores) < len(views) {
		effects := make([]processors.Effects, shards)
		for shard, queue := range queues {
			size := min(round/shards*(1+shard*skew), len(queue))
			require.NoError(t, c.Instances[shard%instances].Step(processors.Minibatch[schemas.Session]{Shard: shard, Events: queue[:size]}, &effects[shard]))
			queues[shard], c.scores = queue[size:], append(c.scores, effects[shard].Scores...)
		}
		for shard := range shards {
			for i, instance := range c.Instances {
				if i != shard%instances {
					require.NoError(t, instance.Merge(shard, effects[shard].Shared))
				}
			}
		}
	}
	for _, instance := range c.Instances {
		require.EqualValues(t, len(views), instance.Stats().Views)
	}
	return c.scores
}

func TestAccuracyAcrossShards(t *testing.T) {
	simulated := func(hot float64) func(testing.TB) []schemas.Session {
		return func(testing.TB) []schemas.Session {
			return simulator.NewAudience(simulator.AudienceConfig{Seed: 3, HotShare: hot}).Take(200_000)
		}
	}
	for name, feed := range map[string]func(testing.TB) []schemas.Session{"kuairand": kuairand, "simulated": simulated(0), "hot video": simulated(1.0 / 3)} {
		t.Run(name, func(t *testing.T) {
			views := feed(t)
			alone := rmse(newFile(t, engagement.ModelDefault).score(views...))
			for _, run := range []struct {
				round, skew int
				tolerance   float64
			}{{4000, 0, 0.005}, {2000, 3, 0.005}, {20_000, 0, 0.01}} {
				got := rmse(lagged(t, views, 2, run.round, run.skew))
				t.Logf("%s, rounds of up to %d views, skew %d: %+.2f%%", name, run.round+run.round*run.skew*7/2, run.skew, 100*(got/alone-1))
				require.InEpsilon(t, alone, got, run.tolerance)
			}
		})
	}
}

// Summed gradient steps would overshoot eightfold here.
func TestAccuracyWithAHotVideoOnEightStaleInstances(t *testing.T) {
	views := simulator.NewAudience(simulator.AudienceConfig{Seed: 4, HotShare: 1.0 / 3}).Take(200_000)
	require.InEpsilon(t, rmse(newFile(t, engagement.ModelDefault).score(views...)), rmse(lagged(t, views, 8, 8000, 0)), 0.015)
}

func TestRepeatedSessionsAreIgnored(t *testing.T) {
	c, views := newCluster(t, engagement.Config{Shards: 4}, 2), audience(4, 1000)
	c.Send(append(views, views[:10]...)...)
	c.Restart()
	c.stream(views, 300)
	require.Len(t, c.scores, 1000)

	c.Send(slices.Repeat([]schemas.Session{view("u", "v", 10, 5)}, 3)...)
	require.Len(t, c.scores, 1003, "views with no id all count")
	for _, instance := range c.Instances {
		require.EqualValues(t, 1003, instance.Stats().Views)
		require.EqualValues(t, 1010, instance.Stats().Repeats)
	}
}

func TestEraseLeavesNoTraceOfTheUser(t *testing.T) {
	for _, resident := range []int{1, 1000} {
		c, candidate := newCluster(t, engagement.Config{Shards: 2, ResidentUsers: resident}, 2), engagement.Candidate{Video: "v1"}
		c.Send(view("private person", "v1", 10, 10))
		c.stream(audience(5, 1000), 100)
		require.NotEqual(t, predict(t, c.Instances[0], "stranger", candidate), predict(t, c.Instances[0], "private person", candidate))

		c.Send(schemas.Session{User: "private person", Erase: true}, schemas.Session{User: "never seen", Erase: true})
		for i, instance := range c.Instances {
			require.Equal(t, predict(t, instance, "stranger", candidate), predict(t, instance, "private person", candidate))
			require.NotContains(t, fmt.Sprintf("%s", c.Archives[i].Entries()), "private person")
		}
	}
}

// countingArchive counts reads of users.
type countingArchive struct {
	processortest.Archive
	gets int
}

func (a *countingArchive) Get(table string, keys []string) ([][]byte, error) {
	if table == "users" {
		a.gets++
	}
	return a.Archive.Get(table, keys)
}

func TestUsersAreFetchedOnceAMinibatchAndOnlyAfterEviction(t *testing.T) {
	for resident, want := range map[int]int{1000: 0, 10: 9} {
		processor, archive := create(t, engagement.Config{ResidentUsers: resident}), &countingArchive{}
		require.NoError(t, processor.Open(0, archive))
		for some := range slices.Chunk(audience(6, 1000), 100) {
			var effects processors.Effects
			require.NoError(t, processor.Step(processors.Minibatch[schemas.Session]{Events: some}, &effects))
			archive.Apply(effects.Entries)
		}
		require.Equal(t, want, archive.gets)
	}
}

func TestOpenDropsUncommittedChanges(t *testing.T) {
	views := audience(7, 3000)
	c := newCluster(t, engagement.Config{Shards: 1}, 1)
	c.Send(views[:1000]...)
	lost := slices.Concat(views[1000:2000], []schemas.Session{view("u1", "lost video", 10, 10)})
	require.NoError(t, c.Instances[0].Step(processors.Minibatch[schemas.Session]{Events: lost}, &processors.Effects{}))
	require.NoError(t, c.Instances[0].Open(0, c.Archives[0]))
	c.Send(views[1000:]...)
	whole := newFile(t, engagement.ModelDefault)
	require.True(t, slices.Equal(whole.score(views...), c.scores))
	require.ElementsMatch(t, slices.Collect(whole.Videos()), slices.Collect(c.Instances[0].Videos()))
	require.Equal(t, whole.Stats(), c.Instances[0].Stats())
}

func TestStateOfAnotherModelIsRefused(t *testing.T) {
	c := newCluster(t, engagement.Config{Shards: 1, Model: engagement.ModelPaper}, 1)
	c.Send(audience(8, 10)...)
	other := create(t, engagement.Config{})
	for _, err := range []error{other.Open(0, c.Archives[0]), other.Mirror(0, c.Archives[0]), other.Merge(0, c.Archives[0].Entries())} {
		require.ErrorContains(t, err, `learned by model "paper", not "default"`)
	}
}

func FuzzStoredEntries(f *testing.F) {
	c := newCluster(f, engagement.Config{Shards: 1}, 1)
	views := audience(9, 20)
	c.Send(views[:2]...)
	for _, entry := range c.Archives[0].Entries() {
		f.Add(entry.Table, entry.Key, entry.Value)
		f.Add(entry.Table, entry.Key, entry.Value[1:])
		f.Add(entry.Table, entry.Key, slices.Repeat([]byte{0xff}, len(entry.Value)))
	}
	f.Fuzz(func(t *testing.T, table, key string, value []byte) {
		archive, processor := &processortest.Archive{}, create(t, engagement.Config{})
		archive.Apply(append(c.Archives[0].Entries(), schemas.Entry{Table: table, Key: key, Value: value}))
		err := processor.Open(0, archive)
		if err == nil {
			err = processor.Step(processors.Minibatch[schemas.Session]{Events: views}, &processors.Effects{})
		}
		if err != nil {
			require.Regexp(t, "damaged|learned by model", err.Error())
		}
	})
}

func TestShardsAndQueriesRunSideBySide(t *testing.T) {
	const shards = 4
	processor, views := create(t, engagement.Config{Shards: shards, ResidentUsers: 40}), audience(10, 8000)
	var group sync.WaitGroup
	check := func(_ any, err error) {
		if err != nil {
			t.Error(err)
		}
	}
	for shard := range shards {
		archive := &processortest.Archive{}
		require.NoError(t, processor.Open(shard, archive))
		own := slices.DeleteFunc(slices.Clone(views), func(v schemas.Session) bool { return schemas.PartitionOf(v.User, shards) != shard })
		group.Go(func() {
			for some := range slices.Chunk(own, 100) {
				var effects processors.Effects
				check(nil, processor.Step(processors.Minibatch[schemas.Session]{Shard: shard, Events: some}, &effects))
				archive.Apply(append(effects.Entries, effects.Shared...))
			}
			check(nil, processor.Open(shard, archive))
		})
	}
	for _, view := range views[:200] {
		check(processor.Score(view.User, []engagement.Candidate{{Video: view.Video, Context: view.Context}}))
		check(processor.Top(view.User, "tv", 3))
		processor.Stats()
		processor.Coefficients()
	}
	group.Wait()
	require.EqualValues(t, len(views), processor.Stats().Views)
}

// The shards overlap differently each time, but never by more than a draft.
func TestAccuracyOfShardsSideBySide(t *testing.T) {
	const shards = 4
	views := simulator.NewAudience(simulator.AudienceConfig{Seed: 3, HotShare: 1.0 / 3}).Take(200_000)
	processor, archives := create(t, engagement.Config{Shards: shards}), make([]processors.Memory, shards)
	scores := make([][]schemas.Score, shards)
	for shard := range shards {
		require.NoError(t, processor.Open(shard, &archives[shard]))
	}
	for round := range slices.Chunk(views, 4000) {
		var group errgroup.Group
		for shard, own := range route(round, shards) {
			group.Go(func() error {
				var effects processors.Effects
				err := processor.Step(processors.Minibatch[schemas.Session]{Shard: shard, Events: own}, &effects)
				archives[shard].Apply(append(effects.Entries, effects.Shared...))
				scores[shard] = append(scores[shard], effects.Scores...)
				return err
			})
		}
		require.NoError(t, group.Wait())
	}
	alone, got := rmse(newFile(t, engagement.ModelDefault).score(views...)), rmse(slices.Concat(scores...))
	t.Logf("%+.2f%%", 100*(got/alone-1))
	require.InEpsilon(t, alone, got, 0.005)

	// No merge was lost: every view is counted, and the stored parts pool to what memory holds.
	restored, learned := create(t, engagement.Config{Shards: shards}), uint64(0)
	for shard := range shards {
		require.NoError(t, restored.Mirror(shard, &archives[shard]))
	}
	for video := range processor.Videos() {
		learned += video.Views
		candidate := engagement.Candidate{Video: video.ID, Context: "tv"}
		require.InDelta(t, predict(t, processor, "u1", candidate)[0].Predicted, predict(t, restored, "u1", candidate)[0].Predicted, 1e-4)
	}
	require.EqualValues(t, len(views), learned)
}
