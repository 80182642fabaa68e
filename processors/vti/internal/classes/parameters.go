package classes

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// parameters carries sums to the mathematics, and implements model.Parameters.
type parameters struct {
	snapshot *model.Snapshot
	project  *Project
	// size is the number of classes in the model, which needs two.
	size int
	// singleMass is the posterior mass of all single-label tasks.
	singleMass float64
	// cells gives the index of each class of a narrow project, in the order of a matrix's rows.
	cells []cellIndex
}

type cellIndex struct {
	cell  uint32
	index int
}

func (k Kind) Learn(from *model.Snapshot, copies *sums.Worker) model.Parameters {
	p, totals := &parameters{snapshot: from, size: max(len(from.Classes), 2)}, &from.Totals
	terms := totals.Terms[:]
	counts := &Counts{
		Classes: make([]ClassCounts, p.size), Ordered: from.Settings.Ordered,
		Mass: sums.Real(terms[termMass]), Right: sums.Real(terms[termRight]),
		Shared: sums.Real(terms[termShared]), Pairs: sums.Real(terms[termPairs]),
		GoldVotes: float64(terms[termGoldVotes]), GoldRight: float64(terms[termGoldRight]),
		Lists: listCounts(terms), ListTasks: float64(terms[termListTasks]),
	}
	for i := range counts.GoldLoss {
		counts.GoldLoss[i] = sums.Real(terms[termGoldLoss+i])
	}
	for index, class := range totals.Classes {
		terms := class.Terms
		counts.Classes[index] = ClassCounts{float64(terms[classVotes]), sums.Real(terms[classMass]), sums.Real(terms[classListMass])}
		p.singleMass += counts.Classes[index].Mass
	}
	if p.size <= MaxNarrow {
		for index := range from.Classes {
			p.cells = append(p.cells, cellIndex{cellOf(&from.Classes[index].Spelling), index})
		}
		slices.SortFunc(p.cells, func(a, b cellIndex) int { return cmp.Compare(a.cell, b.cell) })
		counts.Confusion = make([]float64, p.size*p.size)
		p.spread(counts.Confusion, totals.Matrices[matrixPool])
		if copies != nil {
			p.discount(counts, copies)
		}
	}
	p.project = NewProject(k.Tuning, counts)
	return p
}

// spread writes a matrix in the model's numbering, and returns a bit for each column it used.
func (p *parameters) spread(to []float64, matrix sums.Cells) (columns uint32) {
	if len(p.cells) == 0 {
		return 0
	}
	column, row := 0, 0
	for i, cell := range matrix {
		if i > 0 && cell.Column != matrix[i-1].Column {
			row = 0
		}
		column, row = p.seek(column, cell.Column), p.seek(row, cell.Row)
		if y, k := p.cells[column], p.cells[row]; y.cell == cell.Column && k.cell == cell.Row {
			to[y.index*p.size+k.index] = sums.Real(max(cell.Amount, 0))
			columns |= 1 << y.index
		}
	}
	return columns
}

// seek moves on from a place in cells to where a class would be, or to the last.
func (p *parameters) seek(at int, cell uint32) int {
	for at < len(p.cells)-1 && p.cells[at].cell < cell {
		at++
	}
	return at
}

// discount takes the copies out of the crowd's counts, and leaves their originals in.
func (p *parameters) discount(counts *Counts, copies *sums.Worker) {
	copied := p.countsOf(copies)
	answered, _ := p.margins(&copied)
	for k := range counts.Classes {
		counts.Classes[k].Votes = max(0, counts.Classes[k].Votes-answered[k])
	}
	for i, mass := range copied.Confusion {
		counts.Confusion[i] = max(0, counts.Confusion[i]-mass)
	}
	counts.Mass = max(0, counts.Mass-copied.Mass)
	counts.Right = min(max(0, counts.Right-copied.Right), counts.Mass)
}

func (p *parameters) countsOf(sum *sums.Worker) WorkerCounts {
	counts := WorkerCounts{Mass: sums.Real(sum.Terms[termMass]), Right: sums.Real(sum.Terms[termRight]), Lists: listCounts(sum.Terms[:])}
	for term := range counts.Overlap {
		counts.Overlap[term] = sums.Real(sum.Terms[termOverlap+term])
	}
	if p.size <= MaxNarrow {
		counts.Confusion = make([]float64, p.size*p.size)
		counts.Answered = p.spread(counts.Confusion, sum.Cells)
	}
	return counts
}

// margins returns the mass of each answer and of each true class in a narrow project.
func (p *parameters) margins(counts *WorkerCounts) (answered, truths [MaxNarrow]float64) {
	for set := counts.Answered; set != 0; set &= set - 1 {
		y := bits.TrailingZeros32(set)
		for k, mass := range counts.Confusion[y*p.size:][:p.size] {
			answered[y] += mass
			truths[k] += mass
		}
	}
	return answered, truths
}

func (p *parameters) Worker(sum *sums.Worker, copied bool) any {
	w, counts := new(Worker), p.countsOf(sum)
	if counts.Answered == 0 && p.size <= MaxNarrow {
		counts.Answered = 1<<p.size - 1 // a newcomer stands for many, so its whole table pays
	}
	p.project.Learn(w, &counts)
	if copied {
		// Near copies could talk their way back to independence, by outvoting everyone else.
		w.Redundancy = 1
	}
	return w
}

// Weight compares the log odds that two workers' votes give, as if each had one accuracy. A
// group's many votes add only what they do not share.
func (p *parameters) Weight(worker any, grouped bool) float64 {
	const least, most = 0.01, 0.999
	evidence := func(w *Worker) float64 {
		skill := min(float64(w.Skill), most)
		return float64(w.Weight) * log(1+float64(p.size)*skill/(1-skill))
	}
	w := worker.(*Worker)
	weight := max(evidence(w), least) / max(evidence(p.snapshot.Newcomer.Parameters.(*Worker)), least)
	if grouped {
		weight *= 1 - float64(w.Redundancy)
	}
	return weight
}

func mostlyLists(sum *sums.Worker) bool { return 2*sum.Terms[termListAnswers] > sum.Answers }

// Performance describes the worker by whichever shape of answer it has given more of.
func (p *parameters) Performance(sum *sums.Worker) model.Performance {
	counts := p.countsOf(sum)
	performance := model.Performance{Questions: 1, Variety: 0.5, Shared: counts.Overlap[Shared], Noise: counts.Overlap[Noise]}
	if counts.Mass > 0 {
		performance.Accuracy = counts.Right / counts.Mass
	}
	if counts.Mass > 0 && !p.project.Wide() {
		answered, truths := p.margins(&counts)
		performance.Variety = 1
		for k := range p.size {
			performance.Chance += answered[k] * truths[k] / (counts.Mass * counts.Mass)
			performance.Variety -= answered[k] * answered[k] / (counts.Mass * counts.Mass)
		}
	}
	if mostlyLists(sum) {
		performance.Questions = float64(p.size)
		performance.Accuracy, performance.Chance = p.project.ListAccuracy(counts.Lists)
	}
	return performance
}

func (p *parameters) Temperature() float64 {
	totals := &p.snapshot.Totals
	return p.project.TypicalTemperature(float64(totals.Labels) / float64(max(totals.Voted, 1)))
}

func (p *parameters) Structure() uint64 { return uint64(flagsOf(false, p.project.Wide())) }
