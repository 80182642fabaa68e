package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

// absent is the index of a column that the table lacks.
const absent = -1

type aliases = schemas.Aliases

// names finds columns in a header.
type names struct {
	header      []string
	taken       []bool
	byLooseName map[string][]int
}

func namesOf(header []string) *names {
	n := &names{header: header, taken: make([]bool, len(header)), byLooseName: make(map[string][]int, len(header))}
	for i, name := range header {
		loose := schemas.LooseName(name)
		n.byLooseName[loose] = append(n.byLooseName[loose], i)
	}
	return n
}

// matching returns the free columns of a name. It prefers the name as it is spelled, to tell _id from id.
func (n *names) matching(name string) []int {
	if name == "" {
		return nil
	}
	loose := slices.DeleteFunc(slices.Clone(n.byLooseName[schemas.LooseName(name)]), func(i int) bool { return n.taken[i] })
	exact := slices.DeleteFunc(slices.Clone(loose), func(i int) bool { return !strings.EqualFold(n.header[i], name) })
	if len(exact) > 0 || schemas.LooseName(name) == "" {
		return exact
	}
	return loose
}

// find returns the columns that have the likeliest of the aliases.
func (n *names) find(field aliases) []int {
	for _, tier := range field {
		var found []int
		for name := range strings.FieldsSeq(tier) {
			found = append(found, n.matching(name)...)
		}
		if slices.Sort(found); len(found) > 0 {
			return slices.Compact(found)
		}
	}
	return nil
}

func (n *names) hasAll(required []string) bool {
	return !slices.ContainsFunc(required, func(name string) bool { return len(n.matching(name)) == 0 })
}

func (n *names) take(column int) { n.taken[column] = true }

// untaken returns the columns still free, in order.
func (n *names) untaken() []int {
	var columns []int
	for column, taken := range n.taken {
		if !taken {
			columns = append(columns, column)
		}
	}
	return columns
}

func (n *names) of(columns []int) []string {
	var names []string
	for _, column := range columns {
		names = append(names, n.header[column])
	}
	return names
}

// claim takes the column that a flag names, or else the one with an alias, or returns absent.
func (n *names) claim(field string, known aliases, flag, named string) (int, error) {
	found := n.find(known)
	if named != "" {
		if found = n.matching(named); len(found) == 0 {
			return absent, fmt.Errorf("%s: there is no column %q; the columns are %s", flag, named, quoteAll(n.header))
		}
	}
	switch {
	case len(found) == 0:
		return absent, nil
	case len(found) > 1 && strings.EqualFold(n.header[found[0]], n.header[found[1]]):
		return absent, fmt.Errorf("two columns are named %s; rename one", phrase.Quote(n.header[found[0]]))
	case len(found) > 1:
		return absent, fmt.Errorf("the %s could be any of the columns %s; choose with %s", field, quoteAll(n.of(found)), flag)
	}
	n.take(found[0])
	return found[0], nil
}

// columns returns the table's columns, less those that --ignore-column names.
func (t *table) columns() (*names, error) {
	n := namesOf(t.header)
	for _, name := range t.flags.IgnoreColumn {
		found := n.matching(name)
		if len(found) == 0 && !t.json {
			return nil, fmt.Errorf("--ignore-column: there is no column %q; the columns are %s", name, quoteAll(t.header))
		}
		for _, column := range found {
			n.take(column)
		}
	}
	return n, nil
}

// lateColumn finds a key that no JSON record had shown when the first known columns were bound.
func (t *table) lateColumn(known int, field aliases) int {
	found := namesOf(t.header[known:]).find(field)
	if len(found) == 0 || len(namesOf(t.flags.IgnoreColumn).matching(t.header[known+found[0]])) > 0 {
		return absent
	}
	return known + found[0]
}

// describe tells the report which column holds a field.
func (t *table) describe(field string, column int) {
	switch {
	case column == absent:
	case t.header[column] == field:
		t.report.columns = append(t.report.columns, field)
	default:
		t.report.columns = append(t.report.columns, field+" from "+phrase.Quote(t.header[column]))
	}
}

func (t *table) noteUnused(n *names) {
	if unused := slices.DeleteFunc(n.of(n.untaken()), isBlank); len(unused) > 0 {
		t.report.notef("not used: %s", quoteAll(unused))
	}
}

// varies reports whether, in the sample, two rows with the same key differ in a column.
func (t *table) varies(column, key int) bool {
	first := map[string]string{}
	for i := range t.sample {
		r := &t.sample[i]
		if r.fault != nil || isBlank(r.cell(key)) {
			continue
		}
		cell := strings.TrimSpace(r.cell(column))
		if before, seen := first[r.cell(key)]; seen && before != cell {
			return true
		}
		first[r.cell(key)] = cell
	}
	return false
}
