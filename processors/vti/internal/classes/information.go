package classes

import "math"

// Information returns a function that tells how much a worker's answer is expected to say
// about a task whose likeliest classes have those probabilities: their mutual information, in bits.
func (p *Project) Information(counts *WorkerCounts) func(classes []int, probabilities []float64, multi bool) float64 {
	var w Worker
	p.Learn(&w, counts)
	answers := func(k, y int) float64 { return p.wideAnswers(float64(w.Skill), k, y) }
	if !p.Wide() {
		f := profile{counts: counts}
		f.measure(p)
		answers = f.answers
	}
	return func(classes []int, probabilities []float64, multi bool) (information float64) {
		total := 0.0
		for _, probability := range probabilities {
			total += probability
		}
		for i, y := range classes {
			if multi {
				yes, hit, alarm := probabilities[i], float64(w.sensitivity), p.lists.alarm(&w, y)
				information += entropy(mix(alarm, hit, yes)) - mix(entropy(alarm), entropy(hit), yes)
				continue
			}
			overall := 0.0
			for i, k := range classes {
				given := answers(k, y)
				overall += probabilities[i] / total * given
				information -= probabilities[i] / total * surprisal(given)
			}
			information += surprisal(overall)
		}
		return float64(w.Weight) * max(0, information)
	}
}

// surprisal is one outcome's term in an entropy.
func surprisal(p float64) float64 { return -p * math.Log2(p) }

func entropy(yes float64) float64 { return surprisal(yes) + surprisal(1-yes) }
