package evaluate

import (
	"encoding/csv"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

func readLabels(t *testing.T, path string) []schemas.Label {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	labels := make([]schemas.Label, len(rows)-1)
	for i := range labels {
		labels[i].Project, labels[i].Stamp.Order = schemas.DefaultProject, uint64(i+1)
		for column, name := range rows[0] {
			require.NoError(t, labels[i].Set(name, rows[i+1][column]))
		}
	}
	return labels
}

// In this set a group of related workers outvotes the rest, unless it is known to be one.
func TestEvaluateScoresWhatInferMakesOfGroups(t *testing.T) {
	labels, truth := readLabels(t, "testdata/grouped.csv"), readLabels(t, "testdata/grouped-truth.csv")
	data, err := dataOf(t, labels, truth)
	require.NoError(t, err)
	job, err := vti.Infer(t.Context(), labels)
	require.NoError(t, err)
	inferred := data.scoreFit(job)
	require.Greater(t, inferred.Accuracy(), 0.9)

	outcome, err := data.fit(t.Context(), "vti", false)
	require.NoError(t, err)
	require.InDelta(t, inferred.Accuracy(), outcome.Accuracy(), 1e-9)
}
