package classes

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// The Terms that a project's sum and a worker's both have. All but termListAnswers are in units.
const (
	// termMass is the posterior mass under votes on single-label tasks, and termRight that on the classes they name.
	termMass = iota
	termRight
	// These compare multi-label answers with their tasks' posteriors. The rest of answers × classes
	// is agreement on no, so a class found later needs no recount.
	termListAnswers
	termHits
	termMisses
	termFalseAlarms
	commonTerms
)

// termOverlap starts a worker's Overlap. A worker's Cells are its confusion matrix.
const termOverlap = commonTerms

// The other Terms of a project's sum.
const (
	termShared = commonTerms + iota
	termPairs
	// termGoldVotes counts the votes on single-label gold tasks, and termGoldRight those that match.
	termGoldVotes
	termGoldRight
	termListTasks
	// termListPaired counts the multi-label votes on tasks with two or more. The disagreements
	// sum Krippendorff's coincidences of different values.
	termListPaired
	termDisagreement
	termListDisagreement
	// termGoldLoss starts one for each temperature.
	termGoldLoss
)

// The Matrices of a project's sum: the confusion of all votes, and termDisagreement by pair of classes.
const (
	matrixPool = iota
	matrixCoincidences
)

// The Terms of a class's sum.
const (
	// classVotes and classMass are over single-label tasks, and classListMass over multi-label ones.
	classVotes = iota
	classMass
	classListMass
	// These count the votes on tasks with two or more, for agreement.
	classPaired
	classListPaired
)

// cellOf returns how a class is known in a matrix.
func cellOf(class *answers.Spelling) uint32 { return uint32(class.Hash >> 32) }

// rowsOf returns shares as a column of a matrix.
func rowsOf(shares []model.Share, catalog *answers.Catalog, rows []sums.Cell) []sums.Cell {
	for _, share := range shares {
		cell, at := sums.Cell{Row: cellOf(&catalog.Classes[share.Class]), Amount: int64(share.Amount)}, len(rows)
		rows = append(rows, cell)
		for ; at > 0 && rows[at-1].Row > cell.Row; at-- {
			rows[at] = rows[at-1]
		}
		rows[at] = cell
	}
	return rows
}

func massOf(shares []model.Share) (mass int64) {
	for _, share := range shares {
		mass += int64(share.Amount)
	}
	return mass
}

func (Kind) AddTask(to *sums.Project, t *model.Task, catalog *answers.Catalog, sign int64) {
	for i, amount := range t.Belief.Terms {
		if i < beliefGoldLoss {
			to.Terms[termShared+i] += sign * amount
		} else if i < beliefGoldLoss+Temperatures {
			to.Terms[termGoldLoss+i-beliefGoldLoss] += sign * amount
		}
	}
	if isMulti(t) {
		addListTask(to, t, sign)
		return
	}
	posterior, votes := t.Belief.Shares, t.Votes.Answers
	if gold := t.Gold(); gold != nil {
		to.Terms[termGoldVotes] += sign * votes
		to.Terms[termGoldRight] += sign * int64(model.AmountOf(t.Votes.Classes, gold.Class))
	}
	to.Terms[termMass] += sign * votes * massOf(posterior)
	for _, share := range posterior {
		to.Class(uint32(share.Class)).Terms[classMass] += sign * int64(share.Amount)
	}
	paired := sums.Count(votes > 1, sign)
	for _, named := range t.Votes.Classes {
		class, count := to.Class(uint32(named.Class)), int64(named.Amount)
		class.Terms[classVotes] += sign * count
		class.Terms[classPaired] += paired * count
		to.Terms[termDisagreement] += paired * coincidences(count, votes-count, votes)
		to.Terms[termRight] += sign * count * int64(model.AmountOf(posterior, named.Class))
	}
	if len(posterior) > 0 && t.Belief.Flags&wideFlag == 0 {
		addMatrices(to, t, catalog, sign)
	}
}

func addMatrices(to *sums.Project, t *model.Task, catalog *answers.Catalog, sign int64) {
	var posteriorRoom, votesRoom [MaxNarrow]sums.Cell
	posterior, votes := rowsOf(t.Belief.Shares, catalog, posteriorRoom[:0]), rowsOf(t.Votes.Classes, catalog, votesRoom[:0])
	for i, named := range votes {
		to.Matrices[matrixPool].AddColumn(named.Row, posterior, sign*named.Amount)
		if i > 0 {
			to.Matrices[matrixCoincidences].AddColumn(named.Row, votes[:i], sign*coincidences(named.Amount, 1, t.Votes.Answers))
		}
	}
}

func addListTask(to *sums.Project, t *model.Task, sign int64) {
	votes := t.Votes.Answers
	paired := sums.Count(votes > 1, sign)
	to.Terms[termListTasks] += sign
	to.Terms[termListPaired] += paired * votes
	for _, named := range t.Votes.Classes {
		count := int64(named.Amount)
		to.Class(uint32(named.Class)).Terms[classListPaired] += paired * count
		to.Terms[termListDisagreement] += paired * 2 * coincidences(count, votes-count, votes)
	}
	var hits int64
	for _, share := range t.Belief.Shares {
		to.Class(uint32(share.Class)).Terms[classListMass] += sign * int64(share.Amount)
		hits += int64(model.AmountOf(t.Votes.Classes, share.Class)) * int64(share.Amount)
	}
	addLists(to.Terms[:], votes, hits, massOf(t.Belief.Shares), massOf(t.Votes.Classes), sign)
}

func (Kind) AddAnswers(to *sums.Workers, t *model.Task, catalog *answers.Catalog, sign int64) {
	posterior, mass := t.Belief.Shares, massOf(t.Belief.Shares)
	if len(posterior) == 0 && t.Belief.Flags&multiFlag == 0 {
		return // the task has yet to be inferred
	}
	var room [MaxNarrow]sums.Cell
	var rows []sums.Cell
	if t.Belief.Flags == 0 {
		rows = rowsOf(posterior, catalog, room[:0])
	}
	for i := range t.Answers {
		a := &t.Answers[i]
		if !a.Evidence() {
			continue
		}
		var hits int64
		for _, class := range t.Named(a) {
			hits += int64(model.AmountOf(posterior, class))
		}
		switch w := to.At(a.Worker); {
		case t.Belief.Flags&multiFlag != 0:
			addLists(w.Terms[:], 1, hits, mass, int64(len(t.Named(a))), sign)
		case a.Form == answers.Single:
			w.Terms[termMass] += sign * mass
			w.Terms[termRight] += sign * hits
			for term, amount := range a.Terms {
				w.Terms[termOverlap+term] += sign * unpack(amount)
			}
			w.Cells.AddColumn(cellOf(&catalog.Classes[a.Class]), rows, sign)
		}
	}
}

func addLists(terms []int64, answers, hits, mass, named, sign int64) {
	terms[termListAnswers] += sign * answers
	terms[termHits] += sign * hits
	terms[termMisses] += sign * (answers*mass - hits)
	terms[termFalseAlarms] += sign * (named*sums.Unit - hits)
}

func listCounts(terms []int64) ListCounts {
	return ListCounts{
		Answers: float64(terms[termListAnswers]), Hits: sums.Real(terms[termHits]),
		Misses: sums.Real(terms[termMisses]), FalseAlarms: sums.Real(terms[termFalseAlarms]),
	}
}

// coincidences is Krippendorff's weight, in units, for the pairs between two sets of a task's votes.
func coincidences(these, those, votes int64) int64 {
	return int64(float64(these*those)*sums.Unit/float64(max(votes-1, 1)) + 0.5)
}
