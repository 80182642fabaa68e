package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

// labelReader turns rows into label events.
type labelReader struct {
	flags  LabelFlags
	table  *table
	report *Report
	format *format
	out    *sink[schemas.Label]

	task, worker, project, id, group idColumn
	kind, settings, question         int
	time                             *timeColumn
	skips                            []skipColumn
	answers                          []answerColumn
	nested                           []int
	// known is how many columns there were when these were bound.
	known int
	// wide is set for a table with a column for each worker or task.
	wide *wideLayout
	// truth makes every answer gold.
	truth bool

	questions
	// row is the row being read, and shared is what all its events have in common.
	row    *row
	shared schemas.Label
	cells  []string
	// latest is the greatest time so far. A row with none takes it, and so follows the rows above.
	latest int64
}

type skipColumn struct {
	index  int
	values []string
}

// answerColumn holds the answers to a question, or in a wide table those of a worker.
type answerColumn struct {
	index, gold int
	name        string
}

func (l *labelReader) convert(r *row) error {
	if len(l.table.header) > l.known {
		l.bindLateKeys()
	}
	for _, column := range l.skips {
		cell := strings.TrimSpace(r.cell(column.index))
		if slices.ContainsFunc(column.values, func(value string) bool { return strings.EqualFold(value, cell) }) {
			return skip(l.table.header[column.index] + " is " + cell)
		}
	}
	if err := l.readShared(r); err != nil {
		return err
	}
	switch kind := l.shared.Kind; {
	case l.truth && kind != schemas.KindGold:
		return skip("kind is " + kind.String())
	case kind == schemas.KindSettings:
		return l.emitSettings(r.cell(l.settings))
	case kind != schemas.KindLabel && kind != schemas.KindGold:
		event := l.shared
		event.Project = schemas.QuestionProject(event.Project, strings.TrimSpace(r.cell(l.question)))
		if event.Deletes() {
			return l.emitDeletion(r, &event)
		}
		return l.emit(&event)
	case l.format.nested != nil:
		l.cells = l.cells[:0]
		for _, column := range l.nested {
			l.cells = append(l.cells, strings.TrimSpace(r.cell(column)))
		}
		return l.format.nested(l, l.cells)
	}
	return l.readAnswers(r)
}

func (l *labelReader) readShared(r *row) (err error) {
	event := &l.shared
	l.row, *event = r, schemas.Label{}
	event.Task, event.Worker = l.task.read(r, "task", &err), l.worker.read(r, "worker", &err)
	event.ID, event.Group = l.id.read(r, "id", &err), l.group.read(r, "group", &err)
	event.Project = l.jobOf(l.project.read(r, "project", &err))
	if l.wide != nil && l.wide.numbered {
		event.Task = strconv.Itoa(r.number - l.table.headerAt)
	}
	if l.truth && l.kind == absent {
		event.Kind = schemas.KindGold
	}
	if kind := r.cell(l.kind); kind != "" && err == nil {
		if err = event.Set("kind", kind); err != nil {
			err = fmt.Errorf("%w; if the column means something else, pass --ignore-column kind", err)
		}
	}
	if err != nil {
		return err
	}
	return l.time.set(&event.Timing, cmp.Or(r.cell(l.time.index), r.cell(l.time.fallback)))
}

// jobOf lets --project rename a platform's job, but not a project that a row states.
func (l *labelReader) jobOf(stated string) string {
	if stated = strings.TrimSpace(stated); len(l.format.signature) > 0 {
		return cmp.Or(l.flags.Project, stated)
	}
	return cmp.Or(stated, l.flags.Project)
}

func (l *labelReader) readAnswers(r *row) error {
	if len(l.answers) == 0 {
		return errors.New("label is missing or empty")
	}
	// A lone empty label is a fault in a plain file. Elsewhere it is a question left unanswered.
	required := len(l.answers) == 1 && l.format == plainLabels && l.wide == nil && !l.truth
	for i := range l.answers {
		column := &l.answers[i]
		cell, question := strings.TrimSpace(r.cell(column.index)), column.name
		if (cell == "" && !required) || slices.Contains(l.flags.Missing, cell) {
			continue
		}
		if l.wide != nil {
			question = ""
			l.wide.name(&l.shared, column.name)
		}
		if l.question != absent {
			question = schemas.QuestionProject(strings.TrimSpace(r.cell(l.question)), question)
		}
		if err := l.report.record(r, l.readCell(question, cell, l.shared.Kind)); err != nil {
			return err
		}
		if gold := strings.TrimSpace(r.cell(column.gold)); gold != "" {
			if err := l.report.record(r, l.readCell(question, gold, schemas.KindGold)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCell reads one answer: a class, classes with a separator, or a JSON list of them.
func (l *labelReader) readCell(question, cell string, kind schemas.Kind) error {
	if cell == "" {
		return l.answer(question, answer{kind: kind})
	}
	separator := cmp.Or(l.flags.Choices, l.format.separator)
	if len(cell) > maxColumns && listsTooMany(cell, separator) {
		return fmt.Errorf("label lists more than %d classes; the limit is %d", maxColumns, schemas.MaxChoices)
	}
	if (cell[0] == '[' || cell[0] == '{') && (l.row.nested || !l.table.json) {
		if strings.HasPrefix(cell, "['") && !strings.Contains(cell, `"`) {
			cell = strings.ReplaceAll(cell, "'", `"`) // a list as Python prints it
		}
		if isNested(cell) {
			return l.readNestedCell(question, cell, kind)
		}
	}
	switch {
	case separator != "" && (l.flags.Choices != "" || strings.Contains(cell, separator)):
		return l.answer(question, answer{kind: kind, list: true, choices: slices.DeleteFunc(strings.Split(cell, separator), isBlank)})
	case l.row.multiline && l.format == plainLabels && strings.ContainsAny(cell, "\r\n") && !l.surveying:
		return fmt.Errorf("label %s runs over %d lines; if a quote is stray, the rows inside it are lost", phrase.Quote(cell), lineBreaks(cell)+1)
	case cell[0] == '#':
		if err := checkFormulaError("label", cell); err != nil {
			return err
		}
	}
	return l.answer(question, answer{kind: kind, class: cell})
}

// listsTooMany finds a list that would take far more memory than its text.
func listsTooMany(cell, separator string) bool {
	count := 0
	_ = jx.DecodeBytes(bytesOf(cell)).Arr(func(d *jx.Decoder) error { // other text has no items
		count++
		return d.Skip()
	})
	return count > maxColumns || (separator != "" && strings.Count(cell, separator) >= maxColumns)
}

func (l *labelReader) emitSettings(settings string) error {
	var event schemas.Label
	if settings != "" && !isObject(settings) {
		return errors.New("settings is not a JSON object")
	}
	if err := event.DecodeJSON([]byte(`{"kind":"settings","settings":` + cmp.Or(settings, "null") + `}`)); err != nil {
		return err
	}
	event.Project, event.ID, event.Timing = l.shared.Project, l.shared.ID, l.shared.Timing
	return l.emit(&event)
}

func (l *labelReader) emit(event *schemas.Label) error {
	if l.surveying {
		return nil
	}
	if err := event.Validate(); err != nil {
		return err
	}
	event.InRow(schemas.Stamp{Micros: l.latest, Order: uint64(l.row.number)})
	l.latest = max(l.latest, event.Stamp.Micros)
	l.out.add(event)
	return nil
}
