package batch

import (
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/schemas"
)

// table holds a project's answers, task by task. Plain ones take three eighths of their usual room.
// Grades are not kept.
type table struct {
	rows []row
	// details are by row, or nil if every answer is plain.
	details []detail
}

type row struct {
	worker, order uint32
	class         answers.Class
	terms         [answers.Terms]int16
	form          answers.Form
	standing      answers.Standing
}

type detail struct {
	origin      answers.Origin
	group, size uint32
}

// isPlain reports whether an answer is one class, with a row number and no time, id or group.
func isPlain(a *answers.Answer) bool {
	plain := answers.Origin{Stamp: schemas.Stamp{Order: a.Stamp.Order & math.MaxUint32}}
	return a.Origin == plain && a.Stamp.Order != 0 && a.Form == answers.Single && a.Group == 0
}

func newTable(size int, plain bool) table {
	t := table{rows: make([]row, size)}
	if !plain {
		t.details = make([]detail, size)
	}
	return t
}

func (t *table) set(at int, a *answers.Answer) {
	r := &t.rows[at]
	r.worker, r.order, r.class = a.Worker, uint32(a.Stamp.Order), a.Class
	r.terms, r.form, r.standing = a.Terms, a.Form, a.Standing
	if t.details != nil {
		t.details[at] = detail{a.Origin, a.Group, a.Size}
	}
}

// store writes some answers from a row on.
func (t *table) store(from int, some []answers.Answer) {
	for i := range some {
		t.set(from+i, &some[i])
	}
}

// load returns the answers of some rows, in room's memory if that is enough.
func (t *table) load(from, size int, room []answers.Answer) []answers.Answer {
	loaded := slices.Grow(room[:0], size)[:size]
	for i := range loaded {
		a, r := &loaded[i], &t.rows[from+i]
		*a = answers.Answer{}
		a.Worker, a.Stamp.Order, a.Class = r.worker, uint64(r.order), r.class
		a.Terms, a.Form, a.Standing = r.terms, r.form, r.standing
		if t.details != nil {
			d := &t.details[from+i]
			a.Origin, a.Group, a.Size = d.origin, d.group, d.size
		}
	}
	return loaded
}
