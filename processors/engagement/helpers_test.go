package engagement_test

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/shared"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/schemas"
)

var models = []engagement.Model{engagement.ModelDefault, engagement.ModelPaper, engagement.ModelQoSOnly}

func eachModel(t *testing.T, check func(*testing.T, engagement.Model)) {
	for _, model := range models {
		t.Run(string(model), func(t *testing.T) { check(t, model) })
	}
}

// audience is dense: few users and videos for its views.
func audience(seed uint64, views int) []schemas.Session {
	return simulator.NewAudience(simulator.AudienceConfig{Seed: seed, Users: 300, Videos: 100}).Take(views)
}

func kuairand(t testing.TB) []schemas.Session {
	file, err := os.Open(shared.Path(t, "data/kuairand/sessions.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	views := make([]schemas.Session, len(rows)-1)
	for i, row := range rows[1:] {
		for column, name := range rows[0] {
			if err := views[i].Set(name, row[column]); err != nil {
				t.Fatal(err)
			}
		}
	}
	return views
}

func edited(views []schemas.Session, edit func(*schemas.Session)) []schemas.Session {
	views = slices.Clone(views)
	for i := range views {
		edit(&views[i])
	}
	return views
}

// inOrder stamps events a millisecond apart, as Kafka would.
func inOrder(events ...schemas.Session) []schemas.Session {
	for i := range events {
		events[i].Arrived(schemas.Stamp{Micros: today.UnixMicro() + int64(i)*1000, Order: uint64(i)})
	}
	return events
}

var today = time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)

func view(user, video string, length, played float64) schemas.Session {
	return schemas.Session{User: user, Video: video, Length: schemas.Known(length), Played: schemas.Known(played)}
}

func create(t testing.TB, config engagement.Config) *engagement.Processor {
	processor, err := engagement.New(config)
	require.NoError(t, err)
	return processor
}

// file is a processor driven as the score command drives it.
type file struct {
	*engagement.Processor
	t   testing.TB
	run *processors.Run[schemas.Session]
}

func newFile(t testing.TB, model engagement.Model) file {
	processor := create(t, engagement.Config{Model: model})
	run, err := processors.Start[schemas.Session](processor)
	require.NoError(t, err)
	return file{processor, t, run}
}

func (f file) score(views ...schemas.Session) []schemas.Score {
	effects, err := f.run.Step(views)
	require.NoError(f.t, err)
	return slices.Clone(effects.Scores)
}

func trained(t testing.TB, model engagement.Model, views []schemas.Session) file {
	f := newFile(t, model)
	f.score(views...)
	return f
}

// cluster keeps the scores of a simulated stream.
type cluster struct {
	*processortest.Cluster[schemas.Session, *schemas.Session, *engagement.Processor]
	scores []schemas.Score
}

func newCluster(t testing.TB, config engagement.Config, instances int) *cluster {
	c := &cluster{Cluster: processortest.NewCluster[schemas.Session](t, config.Shards, instances, func() *engagement.Processor { return create(t, config) })}
	c.Observe = func(effects *processors.Effects) {
		c.scores = append(c.scores, effects.Scores...)
		keys := map[[2]string]bool{}
		for _, entry := range slices.Concat(effects.Entries, effects.Shared) {
			if keys[[2]string{entry.Table, entry.Key}] {
				t.Fatalf("entry %q of %s comes twice", entry.Key, entry.Table)
			}
			keys[[2]string{entry.Table, entry.Key}] = true
		}
	}
	return c
}

func (c *cluster) stream(views []schemas.Session, minibatch int) {
	for some := range slices.Chunk(views, minibatch) {
		c.Send(some...)
	}
}

func predict(t require.TestingT, p *engagement.Processor, user string, candidates ...engagement.Candidate) []engagement.Prediction {
	predictions, err := p.Score(user, candidates)
	require.NoError(t, err)
	return predictions
}

func rmse(scores []schemas.Score) float64 {
	var sum float64
	for _, score := range scores {
		sum += (score.Observed - score.Predicted) * (score.Observed - score.Predicted)
	}
	return math.Sqrt(sum / float64(len(scores)))
}

func coverage(scores []schemas.Score) float64 {
	var inside float64
	for _, score := range scores {
		if score.PredictedLow <= score.Observed && score.Observed <= score.PredictedHigh {
			inside++
		}
	}
	return inside / float64(len(scores))
}

func requireInRange(t require.TestingT, scores []schemas.Score) {
	for _, s := range scores {
		ordered := 0 <= s.PredictedLow && s.PredictedLow <= s.Predicted && s.Predicted <= s.PredictedHigh && s.PredictedHigh <= 1.2
		if !ordered || !(1 <= s.Interest && s.Interest <= 10 && 0 <= s.PredictedSmooth && s.PredictedSmooth <= 1.2 && 0 <= s.Observed && s.Observed <= 1.2) {
			require.Failf(t, "a score is out of range", "%+v", s)
		}
	}
}
