package evaluate

import (
	"math"

	"github.com/crowdstream/crowdstream/schemas"
)

const (
	calibrationBins = 10
	// leastProbability keeps the log-loss of a certain, wrong answer finite.
	leastProbability = 1e-6
)

// Score sums up how results compare with the truth.
type Score struct {
	tasks, loss float64
	// bins divide the tasks by confidence.
	bins [calibrationBins]bin
}

type bin struct{ tasks, confidence, right float64 }

// Accuracy is the share of right labels. A tie counts as a fair draw among the tied classes.
func (s *Score) Accuracy() (accuracy float64) {
	for _, b := range s.bins {
		accuracy += b.right
	}
	return accuracy / s.tasks
}

// LogLoss is the mean of −ln p(true class).
func (s *Score) LogLoss() float64 { return s.loss / s.tasks }

// ECE is the expected calibration error: the gap between confidence and accuracy within each
// bin, averaged over tasks.
func (s *Score) ECE() (gap float64) {
	for _, b := range s.bins {
		gap += math.Abs(b.confidence - b.right)
	}
	return gap / s.tasks
}

// score compares each known task's result with its truth.
func (d *Data) score(resultOf func(taskID) schemas.Probabilities) Score {
	var score Score
	keys := classKeys{}
	for _, task := range d.truth {
		score.add(resultOf(task.taskID), d.classes[task.project], func(class string) bool { return keys.of(class) == task.class })
	}
	return score
}

// add scores one result. The classes that it does not list share what probability is left.
func (s *Score) add(listed schemas.Probabilities, classes int, isTrue func(class string) bool) {
	const tie = 1e-9
	confidence, rest := listed[0].Probability, 1.0
	var tied, right float64
	truth := -1.0
	for _, class := range listed {
		rest -= class.Probability
		leads := class.Probability > confidence-tie
		if leads {
			tied++
		}
		if isTrue(class.Class) {
			if truth = class.Probability; leads {
				right = 1
			}
		}
	}
	if truth < 0 {
		truth = rest / float64(max(1, classes-len(listed)))
	}
	b := &s.bins[min(int(confidence*calibrationBins+tie), calibrationBins-1)]
	b.tasks, b.confidence, b.right = b.tasks+1, b.confidence+confidence, b.right+right/tied
	s.tasks, s.loss = s.tasks+1, s.loss-math.Log(max(truth, leastProbability))
}
