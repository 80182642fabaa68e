package classes

// Krippendorff's alpha is 1 − observed/expected disagreement between pairs of votes on one
// task. Each function reports false where it is undefined: with no pairs, or one value only.

// NominalAlpha takes each class's votes on tasks with two or more, and the sum of the
// coincidences between different classes.
func NominalAlpha(paired []float64, disagreement float64) (float64, bool) {
	var all, same float64
	for _, votes := range paired {
		all, same = all+votes, same+votes*votes
	}
	return alpha(disagreement, all*all-same, all)
}

// OrdinalAlpha takes the same votes, for classes in order, and coincidences[a·K+b] in
// which each pair of classes is counted one way round only.
func OrdinalAlpha(paired, coincidences []float64) (float64, bool) {
	ranks, all := make([]float64, len(paired)), 0.0
	for k, votes := range paired {
		ranks[k], all = all+votes/2, all+votes
	}
	var observed, expected float64
	for a := range paired {
		for b := range paired {
			distance := (ranks[a] - ranks[b]) * (ranks[a] - ranks[b])
			observed += 2 * coincidences[a*len(paired)+b] * distance
			expected += paired[a] * paired[b] * distance
		}
	}
	return alpha(observed, expected, all)
}

// ListAlpha pools the yes/no questions of multi-label tasks. It takes each class's yeses among
// that many answers. Chance is reckoned class by class, so the many easy noes do not flatter it.
func ListAlpha(yeses []float64, answers, disagreement float64) (float64, bool) {
	expected := 0.0
	for _, yes := range yeses {
		expected += 2 * yes * (answers - yes)
	}
	return alpha(disagreement, expected, answers)
}

func alpha(observed, expected, votes float64) (float64, bool) {
	if expected <= 0 {
		return 0, false
	}
	return 1 - (votes-1)*observed/expected, true
}
