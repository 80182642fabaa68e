package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

func (l *labelReader) bindPlatform(n *names) error {
	f := l.format
	for _, name := range slices.Sorted(maps.Keys(f.skip)) {
		if found := n.matching(name); len(found) > 0 {
			l.skips = append(l.skips, skipColumn{found[0], f.skip[name]})
		}
	}
	err := cmp.Or(
		l.claimID(n, &l.task, "task", "--task-column", l.flags.TaskColumn),
		l.claimID(n, &l.worker, "worker", "--worker-column", l.flags.WorkerColumn),
		l.claimOptional(n),
	)
	if err != nil {
		return err
	}
	hasTask, hasWorker := f.fields["task"] == nil || l.task.index != absent, f.fields["worker"] == nil || l.worker.index != absent
	if !hasTask || !hasWorker {
		return fmt.Errorf("%s export: %w", f.name, notRecognised(n, map[string]bool{"task": hasTask, "worker": hasWorker}))
	}
	if f.nested == nil {
		return l.bindQuestionColumns(n)
	}
	for _, name := range f.nestedColumns {
		l.nested = append(l.nested, append(slices.Clone(n.matching(name)), absent)[0])
	}
	return nil
}

func (l *labelReader) bindQuestionColumns(n *names) error {
	if err := l.claimNamedAnswers(n); err != nil {
		return err
	}
	if len(l.answers) == 0 {
		for _, index := range l.questionColumns(n) {
			l.answers = append(l.answers, answerColumn{index: index, gold: absent, name: n.header[index]})
		}
	}
	if len(l.answers) == 0 {
		return fmt.Errorf("%s export: nothing shows which of the columns %s holds the answers; pass --label-column",
			l.format.name, quoteAll(n.of(n.untaken())))
	}
	for i := range l.answers {
		column := &l.answers[i]
		n.take(column.index)
		if l.format.answerPrefix != "" && l.format.isAnswer(column.name) {
			column.name = column.name[len(l.format.answerPrefix):]
		}
		if column.gold = l.goldColumn(n, column.name); column.gold != absent {
			n.take(column.gold)
		}
	}
	l.nameQuestions()
	if l.format.jobNamesColumns {
		if unused := l.jobColumns(n); len(unused) > 0 {
			l.report.notef("not used: %s", quoteAll(n.of(unused)))
		}
	}
	return nil
}

func (l *labelReader) goldColumn(n *names, question string) int {
	if f := l.format; f.goldPrefix+f.goldSuffix != "" {
		if found := n.matching(f.goldPrefix + question + f.goldSuffix); len(found) > 0 {
			return found[0]
		}
	}
	return absent
}

// questionColumns finds the answers. Where nothing marks them they are the columns that
// have gold, or that differ between two rows of a task, as the task's own data cannot.
func (l *labelReader) questionColumns(n *names) []int {
	if !l.format.jobNamesColumns {
		return slices.DeleteFunc(n.untaken(), func(index int) bool { return !l.format.isAnswer(n.header[index]) })
	}
	candidates := l.jobColumns(n)
	// A lone column that is not different for every task must be the answers, all unanimous.
	if len(candidates) == 1 && countDistinct(l.table.values(candidates[0])) != countDistinct(l.table.values(l.task.index)) {
		return candidates
	}
	return slices.DeleteFunc(candidates, func(index int) bool {
		return l.goldColumn(n, n.header[index]) == absent && !l.table.varies(index, l.task.index)
	})
}

// jobColumns returns the free columns that are the job's and not the platform's.
func (l *labelReader) jobColumns(n *names) []int {
	metadata := namesOf(l.format.metadata)
	return slices.DeleteFunc(n.untaken(), func(index int) bool {
		name := n.header[index]
		return name == "" || name[0] == '_' || len(metadata.matching(name)) > 0 ||
			strings.HasSuffix(schemas.LooseName(name), "gold") || strings.HasSuffix(schemas.LooseName(name), "goldreason")
	})
}
