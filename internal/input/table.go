package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxColumns bounds the width of a table.
	maxColumns = 1 << 16
	// The header is among the first maxTitleRows rows.
	maxTitleRows = 50
	// The sample decides what a table is.
	sampleRows  = 4096
	sampleBytes = 32 << 20
	// Cells point into the text around them, so this much of a file ends a sample or a batch.
	heldBytes = 64 << 20
)

var errTooWide = fmt.Errorf("has more than %d columns", maxColumns)

// row is a row of text or of a sheet, or a JSON record.
type row struct {
	cells []string
	// number is the line, the sheet's row, or the record's place in a JSON array.
	number int
	// line, size and the count of keys are a JSON record's.
	line, size, keys int
	// fault says why the row is malformed or to be skipped.
	fault error
	// multiline and nested say that some cell holds a line break, or a JSON array or object.
	multiline, nested bool
}

// cell returns nothing for a column that the table or the row lacks.
func (r *row) cell(column int) string {
	if uint(column) < uint(len(r.cells)) {
		return r.cells[column]
	}
	return ""
}

func (r *row) filled() int {
	count := 0
	for _, cell := range r.cells {
		if !isBlank(cell) {
			count++
		}
	}
	return count
}

func (r *row) blank() bool {
	return r.fault == nil && r.size == 0 && !slices.ContainsFunc(r.cells, isFilled)
}

func isBlank(cell string) bool  { return strings.TrimSpace(cell) == "" }
func isFilled(cell string) bool { return !isBlank(cell) }

// table is a file as a header and rows.
type table struct {
	rows interface {
		// read fills in the next row, reusing its cells, or returns io.EOF.
		read(r *row) error
		// consumed counts the bytes of the rows read so far.
		consumed() int
	}
	close  func()
	flags  FileFlags
	report *Report

	header []string
	// headerAt is the header's row number.
	headerAt int
	// sample is the first rows under the header, blank ones included.
	sample []row
	// ahead is what has been read and not yet returned by next.
	ahead   []row
	current row
	// firstCell is that of the row before.
	firstCell string
	// above is the rows above the header, and the header's own.
	above []row

	delimiter byte
	// fullWidth is how many cells a row should have, if the table is one that always fills them.
	fullWidth int
	// typed says that the format has numbers of its own, whose decimal mark is a point.
	typed, json, sheet, date1904 bool
}

func (t *table) readSample() error {
	const cellOverhead = 16
	for size := 0; len(t.sample) < sampleRows && size < sampleBytes && t.rows.consumed() < heldBytes; {
		var r row
		if err := t.rows.read(&r); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		size += r.size
		for _, cell := range r.cells {
			size += len(cell) + cellOverhead
		}
		t.sample = append(t.sample, r)
	}
	if t.ahead = t.sample; !slices.ContainsFunc(t.sample, func(r row) bool { return !r.blank() }) {
		return errors.New("the file is empty")
	}
	return nil
}

// expectFullRows has short rows reported. They are read, since people leave off empty cells,
// but they may have lost a cell or been cut off.
func (t *table) expectFullRows() {
	for i, name := range t.header {
		if name != "" && t.delimiter != 0 {
			t.fullWidth = i + 1
		}
	}
}

// next returns the next row that is not blank. The row lasts until the next call.
func (t *table) next() (*row, error) {
	r := &t.current
	for {
		if len(t.ahead) > 0 {
			*r, t.ahead = t.ahead[0], t.ahead[1:]
			r.cells = slices.Clone(r.cells) // the next read reuses them, and the sample must stay
		} else if err := t.rows.read(r); err != nil {
			return nil, err
		}
		if !r.blank() {
			return r, t.screen(r)
		}
	}
}

// values returns the filled cells of a column in the sample.
func (t *table) values(column int) []string {
	var values []string
	for i := range t.sample {
		if cell := strings.TrimSpace(t.sample[i].cell(column)); cell != "" && t.sample[i].fault == nil {
			values = append(values, cell)
		}
	}
	return values
}
