package schemas

import (
	"math"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNumbersAreWrittenToSixPlaces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := float64(rapid.Int64Range(100, 1e13).Draw(t, "millionths")) / 1e6
		want := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', 6, 64), "0"), ".")
		if got := string(AppendNumber(nil, x)); got != want {
			t.Fatalf("%v was written as %s", x, got)
		}
	})
}

func TestKeysEscapeTheProjectAsAPathDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		project := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z]*[ -~][a-z]*`)).Draw(t, "project")
		if got := string(AppendKey(nil, project, "t")); got != url.PathEscape(project)+"/t" {
			t.Fatalf("%q has the key %s", project, got)
		}
	})
}

func TestShortDecimalsAreReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[0-9]{0,12}[.e]?[0-9]{0,12}\.?`).Draw(t, "text")
		want, err := strconv.ParseFloat(text, 64)
		if got, short := shortDecimal(text); short && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
			t.Fatalf("%q was read as %v", text, got)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	var buf []byte
	task := TaskResult{
		Project: DefaultProject, Task: "t195878", Label: "cat", Confidence: 0.912345, Difficulty: 0.31, Labels: 5, Status: StatusOpen,
		Probabilities: Probabilities{{"cat", 0.912345}, {"dog", 0.087621}, {"bird", 3.4e-5}}, Version: 33,
	}
	b.Run("task", func(b *testing.B) {
		for b.Loop() {
			buf = task.AppendJSON(AppendKey(buf[:0], task.Project, task.Task))
		}
	})
	score := Score{"s500000", "u17783", "v1972", 6.543211, 0.712345, 0.312349, 1.012345, 0.745678, 1}
	b.Run("score", func(b *testing.B) {
		for b.Loop() {
			buf = score.AppendJSON(buf[:0])
		}
	})
}
