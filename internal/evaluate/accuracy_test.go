package evaluate

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/report"
	"github.com/crowdstream/crowdstream/processors/baselines"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

var thorough = flag.Bool("thorough", false, "print the tables of docs/accuracy-labels.md, which takes minutes")

// majorityAccuracy is majority vote's mean accuracy with every label.
const majorityAccuracy = 79.98

func needThorough(t *testing.T) {
	t.Helper()
	if !*thorough {
		t.Skip("skipped: slow, so only make accuracy runs it")
	}
}

func show(t *testing.T, table report.Table) {
	t.Helper()
	if *thorough {
		page := report.Report{Sections: []report.Section{{Title: t.Name(), Tables: []report.Table{table}}}}
		require.NoError(t, page.WriteText(os.Stdout))
	}
}

func (f figures) cells(name string) []string {
	return []string{name, report.Number(f.accuracy, 2), report.Number(f.logLoss, 3), report.Number(f.ece, 3)}
}

func showSets(t *testing.T, all []figures) {
	t.Helper()
	table, others := report.Table{Columns: []string{"set", "accuracy", "log-loss", "ECE", "best peer"}}, peers(t)
	for i, name := range setNames {
		table.Add(append(all[i].cells(name), report.Number(bestPeer(others[name]), 2))...)
	}
	table.Add(mean(all).cells("mean")...)
	show(t, table)
}

// overSeeds returns the mean over the sets for each seed: of one seed, or ten if thorough.
func overSeeds(t *testing.T, measure func(d *Data, seed uint64) figures) (means []figures) {
	t.Helper()
	for seed := uint64(1); seed == 1 || (*thorough && seed <= 10); seed++ {
		means = append(means, mean(eachSet(t, func(d *Data) figures { return measure(d, seed) })))
	}
	return means
}

func TestPublicSetsWithoutGold(t *testing.T) {
	all, others := eachSet(t, func(d *Data) figures { return fitted(t, d, methodVTI) }), peers(t)
	showSets(t, all)
	for i, name := range setNames {
		assert.Greater(t, all[i].accuracy, bestPeer(others[name])-2.5, name)
	}
	assert.Greater(t, mean(all).accuracy, 85.0)
	assert.Less(t, mean(all).logLoss, 0.445)
	assert.Less(t, mean(all).ece, 0.065)
}

func TestPublicSetsWithATenthAsGold(t *testing.T) {
	means := overSeeds(t, func(d *Data, seed uint64) figures { return fitted(t, d.withGold(seed), methodVTI) })
	table := report.Table{Columns: []string{"draw", "accuracy", "log-loss", "ECE"}}
	for seed, m := range means {
		table.Add(m.cells(fmt.Sprint(seed + 1))...)
		assert.Less(t, m.ece, 0.05)
	}
	table.Add(mean(means).cells("mean")...)
	show(t, table)
}

func TestPublicSetsWithAStoppingRule(t *testing.T) {
	table := report.Table{Columns: []string{"confidence, labels", "accuracy", "log-loss", "ECE", "labels used", "accuracy by order"}}
	replayed := func(rule *schemas.StoppingRule) figures {
		means := overSeeds(t, func(d *Data, seed uint64) figures {
			budget, err := d.replay(t.Context(), rule, seed)
			require.NoError(t, err)
			return figuresOf(budget.Score, budget.Used)
		})
		var accuracies []float64
		for _, m := range means {
			accuracies = append(accuracies, m.accuracy)
		}
		name := fmt.Sprintf("%g, at least %d", rule.TargetConfidence, rule.MinLabels)
		if rule.MaxLabels < math.MaxInt32 {
			name += fmt.Sprintf(", at most %d", rule.MaxLabels)
		}
		table.Add(append(mean(means).cells(name), report.Number(mean(means).used, 1), fmt.Sprintf("%.2f to %.2f", slices.Min(accuracies), slices.Max(accuracies)))...)
		return mean(means)
	}
	// One order's accuracy strays about half a point from the mean, and its budget up to one.
	accuracySlack, budgetSlack := 0.7, 1.0
	if *thorough {
		accuracySlack, budgetSlack = 0, 0
	}
	cheap := replayed(confidenceRule(0.73))
	assert.Greater(t, cheap.accuracy, majorityAccuracy-accuracySlack)
	assert.Less(t, cheap.used, 35+budgetSlack)
	if *thorough {
		replayed(confidenceRule(0.85))
		assert.Greater(t, replayed(&vti.DefaultStoppingRule).accuracy, 83.0)
	}
	show(t, table)
}

func TestPublicSetsWithFewLabels(t *testing.T) {
	table := report.Table{Columns: []string{"labels a task", "accuracy", "log-loss", "ECE", "mv's accuracy"}}
	for most := 1; most == 1 || (*thorough && most <= 3); most++ {
		var ours, majority []figures
		for i, set := range publicSets(t) {
			few := set.withLabelsPerTask(most)
			ours, majority = append(ours, fitted(t, few, methodVTI)), append(majority, fitted(t, few, methodMajority))
			if most == 1 {
				assert.Greater(t, ours[i].accuracy, majority[i].accuracy-3, setNames[i])
			}
		}
		assert.Greater(t, mean(ours).accuracy, mean(majority).accuracy)
		table.Add(append(mean(ours).cells(fmt.Sprint(most)), report.Number(mean(majority).accuracy, 2))...)
	}
	show(t, table)
}

// This checks the scoring as much as the method.
func TestPublicSetsGiveCrowdKitsMajorityVote(t *testing.T) {
	others := peers(t)
	for i, got := range eachSet(t, func(d *Data) figures { return fitted(t, d, methodMajority) }) {
		want := others[setNames[i]]["MV"]
		assert.InDelta(t, want.accuracy, got.accuracy, 0.1, setNames[i])
		assert.InDelta(t, want.logLoss, got.logLoss, 0.003, setNames[i])
		assert.InDelta(t, want.ece, got.ece, 0.003, setNames[i])
	}
}

func TestPublicSetsWithEveryBaseline(t *testing.T) {
	needThorough(t)
	table, others := report.Table{Columns: []string{"method", "accuracy", "log-loss", "ECE", "sets", "vti's accuracy there"}}, peers(t)
	ours := eachSet(t, func(d *Data) figures { return fitted(t, d, methodVTI) })
	for _, method := range baselines.Names()[1:] {
		var taken, beside []figures
		for i, got := range eachSet(t, func(d *Data) figures { return fitted(t, d, method) }) {
			if !math.IsNaN(got.accuracy) {
				taken, beside = append(taken, got), append(beside, ours[i])
			}
			if method == "dawid-skene" {
				assert.InDelta(t, others[setNames[i]]["DS100"].accuracy, got.accuracy, 0.2, setNames[i])
			}
		}
		assert.Greater(t, mean(beside).accuracy, mean(taken).accuracy+2, method)
		table.Add(append(mean(taken).cells(method), fmt.Sprint(len(taken)), report.Number(mean(beside).accuracy, 2))...)
	}
	show(t, table)
}

// Each set is scored with the constants that did best on the other eleven, among random
// draws from wide ranges. The defaults are not one of the draws.
func TestPublicSetsLeftOutInTurn(t *testing.T) {
	needThorough(t)
	const draws = 60
	random := rand.New(rand.NewPCG(1, 1))
	var byDraw [][]figures
	var accuracies []float64
	for range draws {
		tuning := drawTuning(random)
		all := eachSet(t, func(d *Data) figures {
			tuned := *d
			tuned.tuning = tuning
			return fitted(t, &tuned, methodVTI)
		})
		byDraw, accuracies = append(byDraw, all), append(accuracies, mean(all).accuracy)
	}
	leftOut := make([]figures, len(setNames))
	for set := range leftOut {
		best := math.Inf(-1)
		for _, all := range byDraw {
			rest := mean(slices.Concat(all[:set], all[set+1:]))
			if merit := rest.accuracy/100 - rest.logLoss; merit > best {
				best, leftOut[set] = merit, all[set]
			}
		}
	}
	showSets(t, leftOut)
	slices.Sort(accuracies)
	t.Logf("mean accuracy of the draws: least %.2f, median %.2f, greatest %.2f", accuracies[0], accuracies[draws/2], accuracies[draws-1])
	assert.Greater(t, mean(leftOut).accuracy, 84.5)
}

func drawTuning(random *rand.Rand) vti.Tuning {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	tuning := vti.DefaultTuning
	tuning.RowPrior, tuning.SkillPrior, tuning.HabitPrior = between(2, 32), between(2, 20), between(3, 40)
	tuning.EvenPull, tuning.PoolShare, tuning.VoteShare = random.Float64(), random.Float64(), random.Float64()
	tuning.WeightPrior, tuning.NoiseSigmas = between(3, 40), between(0.5, 6)
	tuning.TemperatureBase, tuning.TemperatureShared, tuning.Floor = between(0.1, 1.5), between(1.5, 15), between(0.005, 0.1)
	return tuning
}
