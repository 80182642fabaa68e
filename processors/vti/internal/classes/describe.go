package classes

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// These are the methods of model.Parameters that only reports use.

func (p *parameters) Prior() (prior schemas.Probabilities) {
	for _, k := range p.project.Commonest {
		if k < len(p.snapshot.Classes) {
			prior = append(prior, schemas.ClassProbability{Class: p.snapshot.Classes[k].Name, Probability: p.project.Prior[k]})
		}
	}
	return prior
}

func (p *parameters) Share(class int) float64 {
	totals := &p.snapshot.Totals
	tasks := float64(totals.Terms[termListTasks]) + p.singleMass
	return min(1, sums.Real(totals.Classes[class].Terms[classMass]+totals.Classes[class].Terms[classListMass])/max(tasks, 1))
}

// Agreement is over whichever shape of task has more votes that can be paired.
func (p *parameters) Agreement() (float64, bool) {
	totals := &p.snapshot.Totals
	paired, yeses, all := make([]float64, p.size), make([]float64, p.size), int64(0)
	for k, class := range totals.Classes {
		paired[k], yeses[k] = float64(class.Terms[classPaired]), float64(class.Terms[classListPaired])
		all += class.Terms[classPaired]
	}
	switch {
	case totals.Terms[termListPaired] > all:
		return ListAlpha(yeses, float64(totals.Terms[termListPaired]), sums.Real(totals.Terms[termListDisagreement]))
	case p.snapshot.Settings.Ordered && !p.project.Wide():
		coincidences := make([]float64, p.size*p.size)
		p.spread(coincidences, totals.Matrices[matrixCoincidences])
		return OrdinalAlpha(paired, coincidences)
	default:
		return NominalAlpha(paired, sums.Real(totals.Terms[termDisagreement]))
	}
}

func (p *parameters) Evidence(sum *sums.Worker) (weight float64, classes []string, matrix [][]float64) {
	weight = float64(p.Worker(sum, false).(*Worker).Weight)
	counts, named := p.countsOf(sum), len(p.snapshot.Classes)
	if lists := counts.Lists; mostlyLists(sum) {
		noes := lists.Answers*float64(named) - lists.Hits - lists.Misses - lists.FalseAlarms
		return weight, []string{"no", "yes"}, [][]float64{{max(0, noes), lists.FalseAlarms}, {lists.Misses, lists.Hits}}
	}
	classes, matrix = []string{}, [][]float64{}
	for k := 0; k < named && !p.project.Wide(); k++ {
		row := make([]float64, named)
		for y := range row {
			row[y] = counts.Confusion[y*p.size+k]
		}
		classes = append(classes, p.snapshot.Classes[k].Name)
		matrix = append(matrix, row)
	}
	return weight, classes, matrix
}

func (p *parameters) Information(sum *sums.Worker) func(*model.View, *model.Result) float64 {
	counts := p.countsOf(sum)
	information := p.project.Information(&counts)
	return func(view *model.View, result *model.Result) float64 {
		var classes []int
		var probabilities []float64
		for _, share := range result.Probabilities[:min(len(result.Probabilities), Likeliest)] {
			if k := view.Index(share.Class); k != None {
				classes = append(classes, k)
				probabilities = append(probabilities, float64(share.Amount)/model.Million)
			}
		}
		return information(classes, probabilities, result.Multi)
	}
}
