package model

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

func TestVerdicts(t *testing.T) {
	for want, record := range map[string]struct{ answers, accuracy, chance float64 }{
		"too_early": {9, 1, 0.5}, "reliable": {12, 1, 0.5}, "weak": {200, 0.66, 0.5}, "spammer": {2000, 0.9, 0.9}, "adversarial": {30, 0.1, 0.5},
	} {
		periods := []sums.Period{{Answers: int64(record.answers), Right: int64(record.answers * record.accuracy)}}
		require.EqualValues(t, want, judge(Performance{Accuracy: record.accuracy, Chance: record.chance, Questions: 1}, periods).verdict)
	}
}
