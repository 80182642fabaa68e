package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// emitDeletion refuses a row that may have been meant to remove less than it would.
func (l *labelReader) emitDeletion(r *row, event *schemas.Label) error {
	for _, column := range l.answers {
		if cell := strings.TrimSpace(r.cell(column.index)); cell != "" && !slices.Contains(l.flags.Missing, cell) {
			event.Class = cell
		}
	}
	if err := event.Validate(); err != nil {
		return err
	}
	if event.DeletesProject() && !l.hasOnlyProject(r) {
		return fmt.Errorf("%w, none of them empty; a table that has a task column cannot delete a project", schemas.ErrNotOnlyProject)
	}
	return l.emit(event)
}

// hasOnlyProject reports whether a kind, a project and a time fill all of a record's keys, or a table's columns.
func (l *labelReader) hasOnlyProject(r *row) bool {
	fields := len(l.table.header)
	if l.table.json {
		fields = r.keys
	}
	for _, column := range []int{l.kind, l.project.index, l.time.index} {
		if isFilled(r.cell(column)) {
			fields--
		}
	}
	return fields == 0
}

// listsDeletions recognises a table that needs no column of workers or labels.
func (t *table) listsDeletions(kind int) bool {
	return slices.ContainsFunc(t.values(kind), func(value string) bool { return strings.EqualFold(value, schemas.KindDelete.String()) })
}
