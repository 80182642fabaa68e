//go:build chaos

package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/schemas"
)

var usualRun = flag.Int("usual-run", 2_000_000, "the events in a usual run, half labels and half views")

func TestMemoryWithAFixedWorkingSet(t *testing.T) {
	crowd := simulator.NewCrowd(simulator.CrowdConfig{Seed: 1, Tasks: 50_000, Workers: 500})
	answers, random := slices.Collect(crowd.All()), rand.New(rand.NewPCG(1, 1))
	audience := simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Users: 20_000, Videos: 2000})
	soak(newDeployment(t, 4), func(i int) (schemas.Label, schemas.Session) {
		answer := answers[i%len(answers)]
		if random.IntN(10) == 0 {
			answer.Class = crowd.Classes()[random.IntN(len(crowd.Classes()))]
		}
		return answer, audience.Next()
	})
}

func TestMemoryWithEndlessTasksAndUsers(t *testing.T) {
	const viewsPerUser = 10
	crowd := simulator.NewCrowd(simulator.CrowdConfig{Seed: 1, Workers: 500})
	audience := simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Videos: 2000})
	soak(newDeployment(t, 4, "--resident-tasks", "50000", "--resident-users", "20000"), func(i int) (schemas.Label, schemas.Session) {
		answer, _ := crowd.Next()
		view := audience.Next()
		view.User = "u" + strconv.Itoa(i/viewsPerUser)
		return answer, view
	})
}

// soak feeds one instance ten usual runs, and holds each one's peak resident size to the first's.
// A run is one transaction, and so arrives as a backlog. Otherwise the peak would depend on whether
// the instance happened to fall behind and fill its minibatches.
//
// The filters of views' names grow by design, until long after the last run, so their size is taken off.
func soak(d *deployment, next func(i int) (schemas.Label, schemas.Session)) {
	const runs, megabyte, filterBytesPerView = 10, 1 << 20, 2
	t := d.t
	t.Parallel()
	d.startAll(1)
	instance, pairs := d.instances[0], *usualRun/2
	producer := d.producer(kgo.TransactionalID("soak-"+d.name), kgo.TransactionTimeout(5*time.Minute))
	var peaks []float64
	for run := range runs {
		instance.ResetPeak()
		var label schemas.Label
		var view schemas.Session
		must(t, producer.BeginTransaction())
		must(t, harness.Produce(t.Context(), producer, 2*pairs, func(i int) *kgo.Record {
			if i%2 == 1 {
				return &kgo.Record{Topic: schemas.TopicSessions.In(d.name), Key: []byte(view.User), Value: view.AppendJSON(nil)}
			}
			label, view = next(run*pairs + i/2)
			return &kgo.Record{Topic: schemas.TopicLabels.In(d.name), Key: []byte(label.Task), Value: label.AppendJSON(nil)}
		}))
		must(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
		must(t, d.awaitIdle())
		filters := float64((run+1)*pairs*filterBytesPerView) / megabyte
		peaks = append(peaks, instance.PeakResident()/megabyte-filters)
		t.Logf("run %2d: a peak of %.0f MB beside %.0f MB of filters, and %.0f MB in all when idle",
			run+1, peaks[run], filters, instance.Resident()/megabyte)
	}
	pipelines, err := instance.Status(t.Context())
	must(t, err)
	for _, pipeline := range pipelines {
		if pipeline.Events != int64(runs*pairs) {
			t.Errorf("%d %s were applied; want %d", pipeline.Events, pipeline.Name, runs*pairs)
		}
	}
	growth := 100 * (slices.Max(peaks)/peaks[0] - 1)
	t.Logf("the highest peak is %.1f%% above the first", growth)
	if !(growth <= 10) {
		t.Error("memory grew by over 10%")
	}
}
