package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

type labelConverter struct{ flags LabelFlags }

func (c labelConverter) isHeader(cells []string) bool {
	n := namesOf(cells)
	if c.flags.recognise(n) != plainLabels {
		return true
	}
	has := func(field string, named ...string) bool {
		if len(named) > 0 && named[0] != "" {
			return n.hasAll(named)
		}
		return len(n.find(plainLabels.fields[field])) > 0
	}
	if c.flags.Layout == "wide" {
		return c.flags.TaskColumn != "" && has("task", c.flags.TaskColumn)
	}
	return has("task", c.flags.TaskColumn) && has("worker", c.flags.WorkerColumn) && has("label", c.flags.LabelColumn...)
}

// recognise takes a file with crowdstream's own three columns, or a stated layout, as it is.
func (f *LabelFlags) recognise(n *names) *format {
	if f.Layout != "" || n.hasAll([]string{"task", "worker", "label"}) {
		return plainLabels
	}
	format := recognise(n, labelFormats)
	if format.answerPrefix != "" && !slices.ContainsFunc(n.header, format.isAnswer) {
		return plainLabels // the columns have been renamed since the export
	}
	return format
}

func (f *format) isAnswer(column string) bool {
	column = strings.TrimSpace(column)
	return len(column) > len(f.answerPrefix) && strings.HasPrefix(schemas.LooseName(column), schemas.LooseName(f.answerPrefix)) &&
		strings.EqualFold(column[:len(f.answerPrefix)-1], f.answerPrefix[:len(f.answerPrefix)-1]) &&
		schemas.LooseName(column[len(f.answerPrefix)-1:len(f.answerPrefix)]) == ""
}

func newLabelReader(t *table, flags LabelFlags, out *sink[schemas.Label]) *labelReader {
	none := t.idColumn(absent)
	flags.Choices = strings.ReplaceAll(flags.Choices, `\n`, "\n")
	return &labelReader{
		flags: flags, table: t, report: t.report, format: plainLabels, out: out, known: len(t.header),
		task: none, worker: none, project: none, id: none, group: none,
		kind: absent, settings: absent, question: absent, time: t.timeColumn(absent, ""),
	}
}

func (c labelConverter) bind(t *table, out *sink[schemas.Label]) (func(*row) error, error) {
	flags := c.flags
	if flags.NoHeader && flags.Layout == "long" {
		flags.TaskColumn, flags.WorkerColumn = cmp.Or(flags.TaskColumn, "1"), cmp.Or(flags.WorkerColumn, "2")
		if len(flags.LabelColumn) == 0 {
			flags.LabelColumn = []string{"3"}
		}
	}
	n, err := t.columns()
	if err != nil {
		return nil, err
	}
	l := newLabelReader(t, flags, out)
	l.format = flags.recognise(n)
	t.report.Format = l.format.name
	if l.format == plainLabels {
		err = l.bindPlain(n)
	} else {
		err = l.bindPlatform(n)
	}
	if err != nil {
		return nil, err
	}
	return l.convert, l.survey()
}

// claimID binds a column of ids to its field.
func (l *labelReader) claimID(n *names, column *idColumn, field, flag, named string) error {
	index, err := n.claim(field, l.format.fields[field], flag, named)
	*column = l.table.idColumn(index)
	column.fallback = l.format.fallback(n, field, named != "")
	l.table.describe(field, index)
	return err
}

// claimOptional binds the fields that a file may leave out.
func (l *labelReader) claimOptional(n *names) error {
	const flag = "--ignore-column"
	timeAt, timeErr := n.claim("time", l.format.fields["time"], "--time-column", l.flags.TimeColumn)
	l.time = l.table.timeColumn(timeAt, l.format.dateOrder)
	l.time.fallback = l.format.fallback(n, "time", l.flags.TimeColumn != "")
	l.table.describe("time", timeAt)
	var kindErr, settingsErr error
	l.kind, kindErr = n.claim("kind", l.format.fields["kind"], flag, "")
	l.settings, settingsErr = n.claim("settings", l.format.fields["settings"], flag, "")
	l.table.describe("kind", l.kind)
	return cmp.Or(timeErr, kindErr, settingsErr,
		l.claimID(n, &l.project, "project", flag, ""), l.claimID(n, &l.id, "id", flag, ""), l.claimID(n, &l.group, "group", flag, ""))
}

// claimNamedAnswers binds the columns that --label-column names.
func (l *labelReader) claimNamedAnswers(n *names) error {
	for _, name := range l.flags.LabelColumn {
		if prefixed := l.format.answerPrefix + name; len(n.matching(prefixed)) > 0 {
			name = prefixed
		}
		index, err := n.claim("label", nil, "--label-column", cmp.Or(name, " "))
		if err != nil {
			return err
		}
		l.answers = append(l.answers, answerColumn{index: index, gold: absent, name: n.header[index]})
	}
	return nil
}

// nameQuestions reports the answers' columns, and leaves a lone question without a name, so
// that its project is the job's.
func (l *labelReader) nameQuestions() {
	for _, column := range l.answers {
		l.table.describe("label", column.index)
		l.table.describe("gold", column.gold)
	}
	if len(l.answers) == 1 && !l.format.namesQuestion {
		l.loneQuestion, l.answers[0].name = l.answers[0].name, ""
	}
}

func (l *labelReader) bindPlain(n *names) error {
	if err := l.claimNamedAnswers(n); err != nil {
		return err
	}
	if l.flags.Layout == "wide" {
		return l.bindWide(n)
	}
	fields := l.format.fields
	hasLabel := len(l.answers) > 0 || len(n.find(fields["label"])) > 0
	hasWorker := l.flags.WorkerColumn != "" || len(n.find(fields["worker"])) > 0
	hasTask := l.flags.TaskColumn != "" || len(n.find(fields["task"])) > 0
	kinds := n.find(fields["kind"])
	hasKinds := len(kinds) > 0 && (hasWorker || hasLabel || l.table.json || l.table.listsDeletions(kinds[0]))
	if !hasKinds && (!hasLabel || !hasWorker || !hasTask) {
		if l.flags.Layout == "" && (!hasWorker || !hasTask && !hasLabel) && len(l.answers) != 1 && l.recogniseWide(n) {
			return nil
		}
		return notRecognised(n, map[string]bool{"task": hasTask, "worker": hasWorker, "label": hasLabel})
	}
	if task := n.find(fields["task"]); hasKinds && l.flags.TaskColumn == "" && slices.Equal(task, n.find(fields["id"])) {
		// Beside kind, id is an annotation's, as in a file of retractions.
		err := cmp.Or(l.claimOptional(n), l.claimID(n, &l.worker, "worker", "--worker-column", l.flags.WorkerColumn), l.claimLabel(n, fields["label"]))
		l.nameQuestions()
		return err
	}
	return l.bindLong(n)
}

func (l *labelReader) bindLong(n *names) error {
	fields := l.format.fields
	l.table.expectFullRows()
	// A column named by a flag goes first, so that no alias takes it.
	claimTask := func() error { return l.claimID(n, &l.task, "task", "--task-column", l.flags.TaskColumn) }
	claimWorker := func() error { return l.claimID(n, &l.worker, "worker", "--worker-column", l.flags.WorkerColumn) }
	if l.flags.WorkerColumn != "" && l.flags.TaskColumn == "" {
		claimTask, claimWorker = claimWorker, claimTask
	}
	if err := cmp.Or(claimTask(), claimWorker(), l.claimLabel(n, fields["label"])); err != nil {
		return err
	}
	l.nameQuestions()
	l.claimQuestion(n)
	err := l.claimOptional(n)
	l.table.noteUnused(n)
	return err
}

func (l *labelReader) claimLabel(n *names, known aliases) error {
	if len(l.answers) > 0 {
		return nil
	}
	index, err := n.claim("label", known, "--label-column", "")
	if index != absent {
		l.answers = []answerColumn{{index: index, gold: absent, name: n.header[index]}}
	}
	return err
}

// claimQuestion takes a column named question unless it only restates the task, as its text would.
func (l *labelReader) claimQuestion(n *names) {
	found := n.find(l.format.fields["question"])
	if len(found) == 0 {
		return
	}
	tasks, questions := map[string]bool{}, map[string]bool{}
	for _, r := range l.table.sample {
		tasks[r.cell(l.task.index)], questions[r.cell(found[0])] = true, true
	}
	if l.table.varies(found[0], l.task.index) || len(questions)*2 <= len(tasks) {
		l.question = found[0]
		n.take(l.question)
		l.table.describe("question", l.question)
	}
}

func notRecognised(n *names, has map[string]bool) error {
	var missing []string
	for _, field := range []string{"task", "worker", "label"} {
		if found, wanted := has[field]; wanted && !found {
			missing = append(missing, field)
		}
	}
	err := fmt.Errorf("found no %s column among %s. Pass --%s-column NAME",
		strings.Join(missing, " or "), quoteAll(n.header), strings.Join(missing, "-column NAME --"))
	if _, wanted := has["worker"]; wanted {
		err = fmt.Errorf("%w; or --layout wide if each worker has a column; or --no-header and --layout if the first row is data", err)
	}
	return err
}

// bindLateKeys follows a JSON file whose later records have keys that the first lacked.
func (l *labelReader) bindLateKeys() {
	t := l.table
	label := absent
	columns := map[string]*int{
		"task": &l.task.index, "worker": &l.worker.index, "project": &l.project.index, "id": &l.id.index, "group": &l.group.index,
		"kind": &l.kind, "settings": &l.settings, "time": &l.time.index,
	}
	if len(l.answers) == 0 {
		columns["label"] = &label
	}
	for field, index := range columns {
		if *index == absent && l.wide == nil {
			*index = t.lateColumn(l.known, l.format.fields[field])
		}
	}
	if label != absent {
		l.answers = []answerColumn{{index: label, gold: absent}}
	}
	for i, name := range l.format.nestedColumns {
		if l.nested[i] == absent {
			l.nested[i] = t.lateColumn(l.known, aliases{name})
		}
	}
	for index := l.known; index < len(t.header); index++ {
		key := namesOf(t.header[index : index+1])
		if l.wide != nil && len(l.flags.LabelColumn) == 0 && len(key.find(slices.Concat(besideAnswers, l.flags.IgnoreColumn))) == 0 {
			l.answers = append(l.answers, answerColumn{index: index, gold: absent, name: t.header[index]})
		} else if l.format.jobNamesColumns {
			t.report.notef("not used: the key %s, which the first records lack", phrase.Quote(t.header[index]))
		}
	}
	l.known = len(t.header)
}
