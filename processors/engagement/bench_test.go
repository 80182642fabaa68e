package engagement_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/schemas"
)

// BenchmarkStep learns two million views from scratch, with 20 for each user and 100 for each video,
// and encodes their entries. Shards step side by side, so run it with -cpu 1,2 -benchtime 3x.
func BenchmarkStep(b *testing.B) {
	const views = 2_000_000
	all := simulator.NewAudience(simulator.AudienceConfig{Users: views / 20, Videos: views / 100}).Take(views)
	for _, shards := range []int{4, 32} {
		b.Run(fmt.Sprintf("shards=%d", shards), func(b *testing.B) {
			routed, effects := route(all, shards), make([]processors.Effects, shards)
			b.ResetTimer()
			for range b.N { // b.Loop would do all of its first result's work before -cpu takes effect
				processor := create(b, engagement.Config{Shards: shards})
				var group errgroup.Group
				for shard, views := range routed {
					group.Go(func() error { return stepAll(processor, shard, views, &effects[shard]) })
				}
				require.NoError(b, group.Wait())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/views, "ns/view")
		})
	}
}

// route gives each shard its views, with their strings side by side as a decoder leaves them.
func route(views []schemas.Session, shards int) [][]schemas.Session {
	routed := make([][]schemas.Session, shards)
	for _, view := range views {
		shard := schemas.PartitionOf(view.User, shards)
		routed[shard] = append(routed[shard], view)
	}
	for _, own := range routed {
		for i := range own {
			v := &own[i]
			text := v.ID + v.User + v.Video
			v.ID, v.User, v.Video = text[:len(v.ID)], text[len(v.ID):][:len(v.User)], text[len(text)-len(v.Video):]
		}
	}
	return routed
}

// stepAll commits only the names of views, which are all that steps read back.
func stepAll(processor *engagement.Processor, shard int, views []schemas.Session, effects *processors.Effects) error {
	archive := &processors.Memory{}
	if err := processor.Open(shard, archive); err != nil {
		return err
	}
	for some := range slices.Chunk(views, 28_000) {
		effects.Reset()
		if err := processor.Step(processors.Minibatch[schemas.Session]{Shard: shard, Events: some}, effects); err != nil {
			return err
		}
		archive.Apply(slices.DeleteFunc(effects.Entries, func(e schemas.Entry) bool { return e.Table != "views" }))
	}
	return nil
}

func BenchmarkQueries(b *testing.B) {
	const videos = 100_000
	views := simulator.NewAudience(simulator.AudienceConfig{Videos: videos}).Take(3 * videos)
	candidates := make([]engagement.Candidate, 1000)
	for i := range videos {
		views[i].Video = "v" + strconv.Itoa(i)
		candidates[i/100] = engagement.Candidate{Video: views[i].Video, Context: "tv", StartupDelay: new(1.0), BufferCount: new(1.0), BufferSeconds: new(2.0)}
	}
	f := trained(b, engagement.ModelDefault, views)
	b.Run("score 1000", func(b *testing.B) {
		for b.Loop() {
			predict(b, f.Processor, "u1", candidates...)
		}
	})
	b.Run("top 10 of 100000", func(b *testing.B) {
		for b.Loop() {
			_, err := f.Top("u1", "tv", 10)
			require.NoError(b, err)
		}
	})
}
