package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const evaluatedLabels = "task,worker,label\n" +
	"1,a,Yes\n1,b,yes\n1,c,no\n2,a,no\n2,b,no\n2,c,no\n3,a,yes\n3,b,yes\n3,c,yes\n4,a,no\n4,b,yes\n"

func TestEvaluateLabelsScoresOnlyWhatNoMethodWasTold(t *testing.T) {
	truth := tempFile(t, "truth.csv", "task,label\n1,no\n1,YES\n2,yes\n3,no\n4,no\n9,no\n")
	got := run(t, evaluatedLabels, "evaluate", "labels", "-", "--truth", truth,
		"--gold", tempFile(t, "gold.csv", "task,label\n3,yes\n"), "--min-labels", "1", "--max-labels", "1")
	require.Equal(t, exitOK, got.code, got.err)
	assert.Contains(t, got.out, "Scored on 3 tasks of known truth. Left out: 1 task given as gold. Left out: 1 task with no labels.")
	assert.Regexp(t, `mv +50\.00%`, got.out, "one right, one wrong and one tie")
	assert.Regexp(t, `confidence 0.9, 1 to 1 labels +27\.3%`, got.out, "one label for each task but the gold")
}

func TestEvaluateLabelsWritesOnePageForAnExport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	got := run(t, "task,label\n1,cat\n2,dog\n", "evaluate", "labels", exports+"label-studio.json", "--truth", "-", "--report", path)
	require.Equal(t, exitOK, got.code, got.err)
	assert.Regexp(t, `vti +100\.00%`, got.out)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, chart := range []string{"Calibration", "against iterations", "against budget", "against labels per task", "against tasks per worker"} {
		assert.Contains(t, string(page), chart+"</figcaption>")
	}
}

func TestEvaluateLabelsNamesWhatIsWrongWithTheTruth(t *testing.T) {
	for says, truth := range map[string]string{
		"same task ids":  "task,label\n01,yes\n",
		"share no class": "task,label\n1,1\n2,0\n",
	} {
		got := run(t, evaluatedLabels, "evaluate", "labels", "-", "--truth", tempFile(t, "truth.csv", truth))
		assert.Equal(t, outcome{exitFailure, "", got.err}, got)
		assert.Contains(t, got.err, says)
	}
	truth := tempFile(t, "truth.csv", "task,label\n1,yes\n")
	for says, flags := range map[string][]string{
		"also gold":           {"--truth", truth, "--gold", truth},
		"would overwrite":     {"--truth", truth, "--report", truth},
		"cannot both be":      {"--truth", "-"},
		"a list of classes":   {"--truth", truth, "--choices", "|"},
		"missing flags: --tr": nil,
	} {
		got := run(t, evaluatedLabels, append([]string{"evaluate", "labels", "-"}, flags...)...)
		assert.NotEqual(t, exitOK, got.code, says)
		assert.Contains(t, got.err, says)
	}
}
