package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

type sessionConverter struct{ flags SessionFlags }

func (c sessionConverter) isHeader(cells []string) bool {
	n := namesOf(cells)
	format := recognise(n, viewFormats)
	for _, field := range schemas.ViewFields[:schemas.RequiredViewFields] {
		if c.flags.Column[field] == "" && len(n.find(format.fields[field])) == 0 {
			return false
		}
	}
	return n.hasAll(slices.Collect(maps.Values(c.flags.Column)))
}

// sessionReader turns rows into views.
type sessionReader struct {
	table  *table
	format *format
	out    *sink[schemas.Session]
	// columns holds each field's column, and then its fallback.
	columns map[string][2]int
	known   int
	// latest is the greatest time so far.
	latest int64

	user, video, session, context idColumn
	kind                          int
	time                          *timeColumn
	measures                      []measureColumn
	numbers                       numbers
	event                         schemas.Session
}

type measureColumn struct {
	field           string
	index, fallback int
	// unit is in seconds, or zero for a count.
	unit   float64
	target *schemas.Measure
}

func (c sessionConverter) bind(t *table, out *sink[schemas.Session]) (func(*row) error, error) {
	n, err := t.columns()
	if err != nil {
		return nil, err
	}
	s := &sessionReader{table: t, format: recognise(n, viewFormats), out: out, columns: map[string][2]int{}, known: len(t.header)}
	t.report.Format = s.format.name
	if err := s.claimColumns(n, c.flags.Column); err != nil {
		return nil, err
	}
	s.time = t.timeColumn(s.columns["time"][0], "")
	s.prepare()
	var measured []int
	for _, measure := range s.measures {
		measured = append(measured, measure.index)
	}
	if s.numbers = t.numbers(measured, c.flags.Decimal); s.numbers.mark == decimalComma {
		t.report.notef("the decimal mark is a comma")
	}
	if len(s.format.signature) == 0 {
		t.noteUnused(n)
		t.expectFullRows()
	}
	return s.convert, nil
}

func (s *sessionReader) claimColumns(n *names, named map[string]string) error {
	for field := range named {
		if !slices.Contains(schemas.ViewFields, field) {
			return fmt.Errorf("--column: %q is not one of the fields %s", field, strings.Join(schemas.ViewFields, ", "))
		}
	}
	// Named columns go first, so that no alias takes one.
	for _, isNamed := range []bool{true, false} {
		for _, field := range schemas.ViewFields {
			if (named[field] != "") != isNamed {
				continue
			}
			index, err := n.claim(field, s.format.fields[field], "--column "+field+"=NAME", named[field])
			if err != nil {
				return err
			}
			s.columns[field] = [2]int{index, s.format.fallback(n, field, isNamed)}
		}
	}
	var missing []string
	for i, field := range schemas.ViewFields {
		if s.table.describe(field, s.columns[field][0]); i < schemas.RequiredViewFields && s.columns[field][0] == absent {
			missing = append(missing, field)
		}
	}
	if onlyErasures := s.columns["kind"][0] != absent && !slices.Contains(missing, "user"); len(missing) > 0 && !onlyErasures {
		return fmt.Errorf("found no column for %s; the columns are %s. Pass --column %s=NAME",
			strings.Join(missing, ", "), quoteAll(n.header), strings.Join(missing, "=NAME,"))
	}
	return nil
}

// prepare turns the map of columns into what convert reads for every row.
func (s *sessionReader) prepare() {
	for field, column := range map[string]*idColumn{"user": &s.user, "video": &s.video, "session": &s.session, "context": &s.context} {
		*column = s.table.idColumn(s.columns[field][0])
		column.fallback = s.columns[field][1]
	}
	s.kind, s.time.index, s.measures = s.columns["kind"][0], s.columns["time"][0], nil
	for _, field := range schemas.ViewFields {
		measure := measureColumn{field: field, index: s.columns[field][0], fallback: s.columns[field][1], target: s.event.Measure(field)}
		if measure.target == nil || measure.index == absent {
			continue
		}
		measure.unit = s.format.unitOf(field, s.table.header[measure.index])
		s.measures = append(s.measures, measure)
	}
}

func (s *sessionReader) bindLateKeys() {
	for field, columns := range s.columns {
		if columns[0] != absent {
			continue
		}
		if late := s.table.lateColumn(s.known, s.format.fields[field]); late != absent {
			s.columns[field] = [2]int{late, absent}
			s.prepare()
		}
	}
	s.known = len(s.table.header)
}

func (s *sessionReader) convert(r *row) (err error) {
	if len(s.table.header) > s.known {
		s.bindLateKeys()
	}
	event := &s.event
	*event = schemas.Session{}
	event.User, event.Video = s.user.read(r, "user", &err), s.video.read(r, "video", &err)
	event.ID, event.Context = s.session.read(r, "session", &err), s.context.read(r, "context", &err)
	if kind := r.cell(s.kind); kind != "" && err == nil {
		err = event.Set("kind", kind)
	}
	for i := 0; i < len(s.measures) && err == nil; i++ {
		err = s.readMeasure(r, &s.measures[i])
	}
	if err = cmp.Or(err, s.time.set(&event.Timing, r.cell(s.time.index)), event.Validate()); err != nil {
		return err
	}
	event.InRow(schemas.Stamp{Micros: s.latest, Order: uint64(r.number)})
	s.latest = max(s.latest, event.Stamp.Micros)
	s.out.add(event)
	return nil
}

func (s *sessionReader) readMeasure(r *row, column *measureColumn) error {
	text := cmp.Or(r.cell(column.index), r.cell(column.fallback))
	if text == "" {
		return nil
	}
	value, err := s.numbers.parse(column.field, text, column.unit)
	if err == nil {
		*column.target = schemas.Known(value)
	} else if schemas.MeansUnknown(text) {
		return nil
	}
	return err
}
