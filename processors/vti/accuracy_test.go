package vti_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestStreamsAreAsAccurateAsAFile(t *testing.T) {
	var file, one, eight figures
	for i, name := range publicSets {
		j := publicSet(t, name)
		file.addShare(j.score(infer(t, j.labels)), len(publicSets))
		for shards, mean := range map[int]*figures{1: &one, 8: &eight} {
			s, labels := newStream(t, shards, min(shards, 2), 0), shuffled(j.labels, uint64(i+shards))
			s.Observe = nil
			minibatch := max(len(labels)/20, 500)
			s.feed(labels[:len(labels)/2], minibatch)
			s.Restart()
			s.feed(labels[len(labels)/2:], minibatch)
			s.Settle()
			mean.addShare(j.score(resultsOf(t, s.Instances[0].Reader)), len(publicSets))
		}
	}
	t.Logf("accuracy, log-loss and ECE: file %.3f, 1 shard %.3f, 8 shards %.3f", file, one, eight)
	for _, mean := range []figures{file, one, eight} {
		require.InDelta(t, file.accuracy, mean.accuracy, 0.2)
		require.True(t, mean.accuracy >= 84.5 && mean.logLoss <= 0.47 && mean.ece <= 0.07, mean)
	}
}

// This set improves by many small moves, so it shows whether sweeps stop too soon.
func TestSweepsRunUntilASlowProjectConverges(t *testing.T) {
	j := publicSet(t, "zc_all")
	for seed, minibatch := range []int{2000, 700, 30_000} {
		s := newStream(t, 1, 1, 0)
		s.feed(shuffled(j.labels, uint64(seed)), minibatch)
		s.Settle()
		require.Greater(t, j.score(s.tasks).accuracy, 90.5, "minibatches of %d", minibatch)
	}
}

// withGold gives every tenth truth to the model, and leaves the rest to score.
func (j job) withGold() job {
	gilded := job{slices.Clone(j.labels), maps.Clone(j.truth)}
	for i, task := range slices.Sorted(maps.Keys(j.truth)) {
		if i%10 == 0 {
			gilded.labels = append(gilded.labels, schemas.Label{Kind: schemas.KindGold, Project: project, Task: task, Class: j.truth[task]})
			delete(gilded.truth, task)
		}
	}
	return gilded
}

func TestGoldCorrectsTheTemperature(t *testing.T) {
	j, _ := simulate(simulator.CrowdConfig{Tasks: 4000})
	without := j.score(infer(t, j.labels))
	j = j.withGold()
	s := newStream(t, 2, 2, 0)
	s.feed(j.labels[:20_000], 5000)
	s.Settle()
	s.feed(j.labels[20_000:], 5000)
	s.say()
	t.Logf("simulated ECE: %.3f without gold, %.3f with", without.ece, j.score(s.tasks).ece)
	require.Less(t, j.score(s.tasks).ece, min(0.04, without.ece/2))
}

func TestAHostileCrowdIsSortedOut(t *testing.T) {
	for _, classes := range []int{2, 4} {
		j, crowd := simulate(simulator.CrowdConfig{
			Seed: 1, Tasks: 3000, Workers: 200, Classes: classes, LabelsPerTask: 10,
			Mix: simulator.CrowdMix{Experts: 0.15, Ordinary: 0.35, Spammers: 0.4, Adversaries: 0.1},
		})
		s := newStream(t, 4, 2, 0)
		s.feed(j.labels, 2000)
		s.say()
		want := map[simulator.WorkerKind]schemas.Verdict{simulator.WorkerSpammer: schemas.VerdictSpammer, simulator.WorkerAdversary: schemas.VerdictAdversarial}
		var judged, right, good, accused float64
		for _, worker := range crowd.Workers() {
			result := s.workers[worker.Name]
			if result.Labels >= 50 {
				if judged++; result.Verdict == cmp.Or(want[worker.Kind], schemas.VerdictReliable) {
					right++
				}
			}
			if want[worker.Kind] == "" {
				if good++; result.Verdict == schemas.VerdictSpammer || result.Verdict == schemas.VerdictAdversarial || result.Declined {
					accused++
				}
			}
		}
		t.Logf("%d classes: %.0f of %.0f verdicts right, %.0f of %.0f good workers accused", classes, right, judged, accused, good)
		require.GreaterOrEqual(t, right/judged, 0.9)
		require.Less(t, accused/good, 0.02)
	}
}

func TestAnAdversarysAnswerCountsInverted(t *testing.T) {
	j, crowd := simulate(simulator.CrowdConfig{Tasks: 1000, Workers: 20, EvenWork: true, Mix: simulator.CrowdMix{Experts: 0.8, Adversaries: 0.2}})
	at := slices.IndexFunc(crowd.Workers(), func(w simulator.CrowdWorker) bool { return w.Kind == simulator.WorkerAdversary })
	j.labels = append(j.labels, schemas.Label{Project: project, Task: "lone", Worker: crowd.Workers()[at].Name, Class: "dog"})
	require.Equal(t, "cat", infer(t, j.labels)["lone"].Label)
}

func ranks(values []float64) []float64 {
	sorted, ranks := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, value := range values {
		at, _ := slices.BinarySearch(sorted, value)
		ranks[i] = float64(at)
	}
	return ranks
}

func TestDifficultyFollowsTheTruth(t *testing.T) {
	for _, classes := range []int{2, 3, 100} {
		j, crowd := simulate(simulator.CrowdConfig{Tasks: 2000, Classes: classes, LabelsPerTask: 10})
		var estimated, actual []float64
		for name, result := range infer(t, j.labels) {
			task, _ := crowd.Truth(name)
			estimated, actual = append(estimated, result.Difficulty), append(actual, task.Difficulty)
		}
		spearman := stat.Correlation(ranks(estimated), ranks(actual), nil)
		t.Logf("%d classes: Spearman %.2f", classes, spearman)
		require.GreaterOrEqual(t, spearman, 0.5)
	}
}

func TestAWorkerWhoTurnsBadIsNoticed(t *testing.T) {
	j, crowd := simulate(simulator.CrowdConfig{Tasks: 4000, Workers: 20, EvenWork: true, Mix: simulator.CrowdMix{Ordinary: 1}})
	random := rand.New(rand.NewPCG(1, 1))
	for i := len(j.labels) * 92 / 100; i < len(j.labels); i++ {
		if j.labels[i].Worker == "w3" {
			j.labels[i].Class = crowd.Classes()[random.IntN(3)]
		}
	}
	s := newStream(t, 8, 2, 0)
	s.feed(shuffled(j.labels, 1), 5000)
	s.say()
	for name, result := range s.workers {
		require.Equal(t, name == "w3", result.Declined, result)
		require.Equal(t, name != "w3", result.Verdict == schemas.VerdictReliable, result)
	}
}

// withCopies enters a worker three more times. A share of the copies' answers is of a random class.
func (j job) withCopies(worker, group string, noise float64) []schemas.Label {
	labels, random := slices.Clone(j.labels), rand.New(rand.NewPCG(2, 2))
	for i, label := range j.labels {
		for copies := 1; copies <= 3 && label.Worker == worker; copies++ {
			twin := label
			labels[i].Group, twin.Group, twin.Worker = group, group, worker+"#"+strconv.Itoa(copies)
			if random.Float64() < noise {
				twin.Class = j.labels[random.IntN(len(j.labels))].Class
			}
			labels = append(labels, twin)
		}
	}
	return labels
}

func changedShare(before, after map[string]schemas.TaskResult) (share float64) {
	for task, result := range before {
		if after[task].Label != result.Label {
			share += 1 / float64(len(before))
		}
	}
	return share
}

func TestCopiesOfTheBusiestWorkerChangeFewLabels(t *testing.T) {
	var missed []string
	for _, name := range []string{"bluebird", "cf", "dog", "face", "ms", "product", "rte", "sp", "web", "zc_all"} {
		j, labels := publicSet(t, name), map[string]int{}
		for _, label := range j.labels {
			labels[label.Worker]++
		}
		busiest := slices.MaxFunc(slices.Sorted(maps.Keys(labels)), func(a, b string) int { return labels[a] - labels[b] })
		changed := changedShare(infer(t, j.labels), infer(t, j.withCopies(busiest, "", 0)))
		t.Logf("%s: %.2f%% changed", name, 100*changed)
		if changed >= 0.01 {
			missed = append(missed, name)
		}
	}
	// face is full of near ties: copying a worker with four labels already changes half a percent.
	require.Subset(t, []string{"face"}, missed)
}

func TestRelatedWorkersCountForWhatTheyAdd(t *testing.T) {
	j, _ := simulate(simulator.CrowdConfig{Tasks: 1500, Workers: 4, LabelsPerTask: 4, Mix: simulator.CrowdMix{Ordinary: 1}})
	alone := infer(t, j.labels)
	for name, labels := range map[string][]schemas.Label{
		"declared copies": j.withCopies("w0", "llm", 0), "undeclared copies": j.withCopies("w0", "", 0),
		"declared variants": j.withCopies("w0", "llm", 0.2), "undeclared variants": j.withCopies("w0", "", 0.05),
	} {
		s := newStream(t, 2, 2, 0)
		s.feed(shuffled(labels, 1), 1000)
		s.say()
		t.Logf("%s: %.1f%% changed, accuracy %.1f against %.1f", name, 100*changedShare(alone, s.tasks), j.score(s.tasks).accuracy, j.score(alone).accuracy)
		assert.InDelta(t, j.score(alone).accuracy, j.score(s.tasks).accuracy, 1.5, name)
		assert.InDelta(t, j.score(alone).logLoss, j.score(s.tasks).logLoss, 0.1, name)
	}

	// Workers who merely share a group, and err apart, keep their say.
	grouped := slices.Clone(j.labels)
	for i := range grouped {
		if grouped[i].Worker != "w3" {
			grouped[i].Group = "team"
		}
	}
	require.InDelta(t, j.score(alone).logLoss, j.score(infer(t, grouped)).logLoss, 0.03)
}

func TestDeclaringAScaleOrderedHelps(t *testing.T) {
	// Thirty tasks are too few to learn from the crowd that its errors are mostly near misses.
	scale, random := []string{"1", "2", "3", "4", "5", "6", "7"}, rand.New(rand.NewPCG(3, 3))
	var loss [2]float64
	for range 20 {
		j := job{truth: map[string]string{}}
		for task := range 30 {
			name, class := strconv.Itoa(task), random.IntN(len(scale))
			j.truth[name] = scale[class]
			for worker := range 4 {
				given := min(max(int(float64(class)+0.5+random.NormFloat64()), 0), len(scale)-1)
				j.labels = append(j.labels, schemas.Label{Project: project, Task: name, Worker: strconv.Itoa(worker), Class: scale[given]})
			}
		}
		for i := range loss {
			settings := schemas.Label{Kind: schemas.KindSettings, Project: project, Settings: &schemas.ProjectSettings{Classes: scale, Ordered: i == 1}}
			loss[i] += j.score(infer(t, append(j.labels, settings))).logLoss / 20
		}
	}
	t.Logf("simulated log-loss: %.3f unordered, %.3f ordered", loss[0], loss[1])
	require.Less(t, loss[1], loss[0]-0.02)
}

func TestFlawlessWorkersAreNotTakenForCopies(t *testing.T) {
	for _, others := range [][]float64{{0.5, 0.5}, {0.8}, {0.8, 0.8}, {0.8, 0.5, 0, 0}} {
		for _, tasks := range []int{40, 400} {
			j, random := job{truth: map[string]string{}}, rand.New(rand.NewPCG(uint64(tasks), 4))
			for task := range tasks {
				name, class := strconv.Itoa(task), random.IntN(2)
				j.truth[name] = strconv.Itoa(class)
				for worker, accuracy := range append([]float64{1, 1, 1}, others...) {
					given := class
					if random.Float64() >= accuracy {
						given = 1 - class
					}
					j.labels = append(j.labels, schemas.Label{Project: project, Task: name, Worker: strconv.Itoa(worker), Class: strconv.Itoa(given)})
				}
			}
			s := newStream(t, 4, 2, 0)
			s.feed(j.labels, 50)
			s.say()
			assert.InDelta(t, 100, j.score(s.tasks).accuracy, 1e-6, "a stream of %d tasks with %v", tasks, others)
			assert.InDelta(t, 100, j.score(infer(t, j.labels)).accuracy, 1e-6, "a file of %d tasks with %v", tasks, others)
		}
	}
}
