package classes

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func TestFastMathMatchesTheStandardLibrary(t *testing.T) {
	for x := 0.0; x > -40; x -= 0.0137 {
		require.InEpsilon(t, math.Exp(x), exp(x), 3e-7)
		require.InDelta(t, x, log(math.Exp(x)), 1e-7)
		require.InDelta(t, -x, log(math.Exp(-x)), 1e-7)
	}
	require.Less(t, exp(-1e300), 1e-17)
}

// plainConfusion is a worker's π[k][y], as docs/vti.md writes it, from n[y·K+k].
func plainConfusion(p *Project, n []float64) (pi [][]float64) {
	classes, all, right, chance := p.classes, floats.Sum(n), 0.0, 0.0
	habit, rows := make([]float64, classes), make([]float64, classes)
	for i, count := range n {
		rows[i%classes] += count
	}
	for k := range classes {
		right += n[k*classes+k]
		habit[k] = (floats.Sum(n[k*classes:][:classes]) + 10*p.votes[k]) / (all + 10)
		chance += habit[k] * (rows[k] + 5*p.share[k]) / (all + 5)
	}
	r := (right + 5*p.accuracy) / (all + 5)
	skill := max(0, (r-chance)/(1-chance))
	for k := range classes {
		hit := habit[k] + skill*(1-habit[k])
		if r < chance {
			hit = habit[k] * r / chance
		}
		pi = append(pi, make([]float64, classes))
		for y := range classes {
			miss := (habit[y]/(1-habit[k]) + p.errors[y*classes+k]) / 2
			mean, even := (1-hit)*miss, (1-r)*miss
			if y == k {
				mean, even = hit, r
			}
			pi[k][y] = (1-0.6*skill)*(n[y*classes+k]+8*mean)/(rows[k]+8) + 0.6*skill*even
		}
	}
	return pi
}

func TestInferenceMatchesThePlainFormulas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		classes := rapid.IntRange(2, 6).Draw(t, "classes")
		matrix := rapid.SliceOfN(rapid.Float64Range(0, 200), classes*classes, classes*classes)
		counts := Counts{Confusion: matrix.Draw(t, "pool"), Mass: 100, Right: 90}
		for range classes {
			counts.Classes = append(counts.Classes, ClassCounts{Votes: rapid.Float64Range(50, 100).Draw(t, "votes"), Mass: 20})
		}
		p := NewProject(DefaultTuning, &counts)
		var fit Fit
		want := append([]float64(nil), p.Prior...)
		for range rapid.IntRange(2, 6).Draw(t, "votes") {
			worker := WorkerCounts{Confusion: matrix.Draw(t, "worker"), Answered: 1<<classes - 1}
			worker.Overlap[Shared] = rapid.Float64Range(0, 20).Draw(t, "shared")
			vote := Vote{Worker: &Worker{}, Class: rapid.IntRange(0, classes-1).Draw(t, "class")}
			p.Learn(vote.Worker, &worker)
			fit.Votes = append(fit.Votes, vote)
			for k, row := range plainConfusion(p, worker.Confusion) {
				require.InDelta(t, 1, floats.Sum(row), 1e-9)
				want[k] *= math.Pow(row[vote.Class], 10/(10+worker.Overlap[Shared]))
			}
		}
		floats.Scale(1/floats.Sum(want), want)
		p.Infer(&fit)
		require.InDeltaSlice(t, want, fit.Posterior, 1e-4)

		var report Report
		fit.Report(&report, classes)
		require.InDelta(t, floats.Max(want), want[report.Likeliest[0].Class], 1e-4)
		require.Less(t, report.Confidence, floats.Max(want)+1e-4, "tempering only lowers confidence")
	})
}
