package evaluate

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/internal/shared"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

var setNames = []string{"bluebird", "cf", "dog", "face", "fact", "ms", "product", "rte", "sp", "trec", "web", "zc_all"}

// loadedSets spares each test the reading.
var loadedSets []*Data

func publicSets(t *testing.T) []*Data {
	t.Helper()
	for _, name := range setNames[len(loadedSets):] {
		var labels, truth []schemas.Label
		into := func(all *[]schemas.Label) func([]schemas.Label) error {
			return func(batch []schemas.Label) error { *all = append(*all, batch...); return nil }
		}
		_, err := input.Labels(t.Context(), input.Source{Path: shared.Path(t, "data/crowd/"+name+"/labels.csv")}, input.LabelFlags{}, into(&labels))
		require.NoError(t, err)
		_, err = input.Truth(t.Context(), input.Source{Path: shared.Path(t, "data/crowd/"+name+"/truth.csv")}, input.LabelFlags{}, into(&truth))
		require.NoError(t, err)
		data, err := dataOf(t, labels, truth)
		require.NoError(t, err)
		loadedSets = append(loadedSets, data)
	}
	return loadedSets
}

func dataOf(t *testing.T, labels, truth []schemas.Label) (*Data, error) {
	t.Helper()
	job := vti.NewJob(vti.Config{})
	require.Empty(t, job.Add(labels))
	return NewData(job, truth)
}

// withGold gives a random tenth of the truth as gold, and keeps the rest to score.
func (d *Data) withGold(seed uint64) *Data {
	variant := *d
	variant.truth, variant.gold = nil, nil
	for place, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(d.truth)) {
		if task := d.truth[i]; place%10 == 0 {
			variant.gold = append(variant.gold, schemas.Label{Kind: schemas.KindGold, Project: task.project, Task: task.task, Class: task.class})
		} else {
			variant.truth = append(variant.truth, task)
		}
	}
	return &variant
}

// figures are a score's, or their mean over several sets. Accuracy and used are percentages.
type figures struct{ accuracy, logLoss, ece, used float64 }

func figuresOf(score Score, used float64) figures {
	return figures{100 * score.Accuracy(), score.LogLoss(), score.ECE(), 100 * used}
}

func mean(all []figures) (m figures) {
	n := float64(len(all))
	for _, f := range all {
		m = figures{m.accuracy + f.accuracy/n, m.logLoss + f.logLoss/n, m.ece + f.ece/n, m.used + f.used/n}
	}
	return m
}

func fitted(t *testing.T, d *Data, method string) figures {
	t.Helper()
	outcome, err := d.fit(t.Context(), method, false)
	require.NoError(t, err)
	return figuresOf(outcome.Score, 1)
}

func eachSet(t *testing.T, measure func(*Data) figures) (all []figures) {
	t.Helper()
	for _, set := range publicSets(t) {
		all = append(all, measure(set))
	}
	return all
}

// peers returns other software's published figures, by set and then method.
func peers(t *testing.T) map[string]map[string]figures {
	t.Helper()
	file, err := os.Open(shared.Path(t, "data/crowd/peers.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	number := func(text string) float64 {
		value, _ := strconv.ParseFloat(text, 64) // some peers give no probabilities
		return value
	}
	bySet := map[string]map[string]figures{}
	for _, row := range rows[1:] {
		if bySet[row[0]] == nil {
			bySet[row[0]] = map[string]figures{}
		}
		bySet[row[0]][row[1]] = figures{accuracy: 100 * number(row[2]), logLoss: number(row[3]), ece: number(row[4])}
	}
	return bySet
}

func bestPeer(byMethod map[string]figures) (best float64) {
	for _, f := range byMethod {
		best = max(best, f.accuracy)
	}
	return best
}
