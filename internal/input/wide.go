package input

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// wideLayout is a table with a row for each task and a column for each worker, or the reverse.
type wideLayout struct {
	rowPerWorker bool
	// numbered says that the rows have no ids. A blank row then keeps its number.
	numbered bool
}

// name gives an event the id at the head of its column.
func (w *wideLayout) name(event *schemas.Label, column string) {
	if w.rowPerWorker {
		event.Task = column
	} else {
		event.Worker = column
	}
}

// besideAnswers are the columns of a wide table that are nobody's answers.
var besideAnswers = append(aliases{"id label time timestamp date majority majority_vote consensus final final_label agreement"}, truthAliases...)

// bindWide takes every column but the ids for a worker's, as --layout wide says to.
func (l *labelReader) bindWide(n *names) error {
	if err := l.claimRowIDs(n); err != nil {
		return err
	}
	return l.claimWideAnswers(n, l.wideCandidates(n))
}

// recogniseWide binds a table whose columns evidently hold the same classes. A long table
// with unknown column names must not pass for one.
func (l *labelReader) recogniseWide(n *names) bool {
	t := l.table
	if t.headerAt > 0 && l.flags.TaskColumn == "" && len(l.answers) == 0 && isMatrix(t.above, t.sample) {
		t.dropHeader()
		l.known, n = len(t.header), namesOf(t.header)
		l.wide = &wideLayout{numbered: true}
		return l.claimWideAnswers(n, n.untaken()) == nil
	}
	if t.flags.NoHeader || l.claimRowIDs(n) != nil {
		return false
	}
	ids := t.values(max(l.task.index, l.worker.index))
	if l.project.index == absent && countDistinct(ids)*10 < len(ids)*9 {
		return false
	}
	columns := l.wideCandidates(n)
	if len(l.answers) == 0 {
		var ok bool
		if columns, ok = t.sharingClasses(columns); !ok || (l.wide.numbered && t.headerIsData(columns)) {
			return false
		}
	}
	return l.claimWideAnswers(n, columns) == nil
}

func (l *labelReader) claimRowIDs(n *names) error {
	l.wide = &wideLayout{}
	if err := l.claimID(n, &l.project, "project", "--ignore-column", ""); err != nil {
		return err
	}
	hasTask := l.flags.TaskColumn != "" || len(n.find(l.format.fields["task"])) > 0
	if l.flags.WorkerColumn != "" || (!hasTask && len(n.find(l.format.fields["worker"])) == 1) {
		l.wide.rowPerWorker = true
		return l.claimID(n, &l.worker, "worker", "--worker-column", l.flags.WorkerColumn)
	}
	if hasTask {
		return l.claimID(n, &l.task, "task", "--task-column", l.flags.TaskColumn)
	}
	if free := n.untaken(); len(free) > 1 && l.table.holdsRowIDs(free[0], free[1:]) {
		n.take(free[0])
		l.task = l.table.idColumn(free[0])
		l.table.describe("task", free[0])
		return nil
	}
	l.wide.numbered = true
	l.report.notef("tasks are numbered by row")
	return nil
}

// holdsRowIDs reports whether a column has no name, or values that are all different and
// mostly not answers.
func (t *table) holdsRowIDs(column int, others []int) bool {
	ids := t.values(column)
	if t.header[column] == "" || len(ids) == 0 {
		return len(ids) > 0
	}
	answers := map[string]bool{}
	for _, other := range others {
		for _, value := range t.values(other) {
			answers[value] = true
		}
	}
	shared := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !answers[id] })
	sameStem := !t.flags.NoHeader && stem(t.header[column]) != "" && stem(t.header[column]) == stem(t.header[others[0]])
	return countDistinct(ids) == len(ids) && len(shared)*2 < len(ids) && !sameStem
}

func (l *labelReader) wideCandidates(n *names) []int {
	beside := n.find(aliases{strings.Join(besideAnswers, " ")})
	return slices.DeleteFunc(n.untaken(), func(column int) bool {
		_, isBeside := slices.BinarySearch(beside, column)
		return isBeside || (n.header[column] == "" && len(l.table.values(column)) == 0)
	})
}

func (l *labelReader) claimWideAnswers(n *names, columns []int) error {
	if len(l.answers) == 0 {
		seen := map[string]bool{}
		for _, column := range columns {
			name := cmp.Or(n.header[column], strconv.Itoa(column+1))
			if seen[name] { // columns of one name are still different workers
				name += " " + strconv.Itoa(column+1)
			}
			seen[name] = true
			n.take(column)
			l.answers = append(l.answers, answerColumn{index: column, gold: absent, name: name})
		}
	}
	if len(l.answers) == 0 {
		return errors.New("the table has no column of answers")
	}
	var names []string
	gaps := false
	for _, column := range l.answers {
		names = append(names, column.name)
		gaps = gaps || slices.ContainsFunc(l.table.values(column.index), schemas.MeansUnknown)
	}
	heads := "workers "
	if l.report.Format = "wide table"; l.wide.rowPerWorker {
		heads = "tasks "
	}
	l.report.columns = append(l.report.columns, heads+quoteAll(names))
	if gaps && len(l.flags.Missing) == 0 {
		l.report.notef("cells such as NA are read as a class; if they mean no answer, pass --missing NA")
	}
	l.table.noteUnused(n)
	return nil
}
