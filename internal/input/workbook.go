package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Limits on a workbook, which is a zip archive and cannot be streamed.
const (
	maxWorkbookBytes = 256 << 20
	maxUnzippedBytes = 1 << 30
)

// shownAsMeant matches the cells whose display says more than their stored number does: a
// boolean, an id padded with zeros, or a duration, which is stored in days.
var shownAsMeant = regexp.MustCompile(`^(TRUE|FALSE|0\d+|\d+:\d\d(:\d\d)?)$`)

func (t *table) openWorkbook(in io.Reader, isHeader func([]string) bool) (err error) {
	defer recoverDamage(&err)
	data, err := io.ReadAll(io.LimitReader(in, maxWorkbookBytes+1))
	if err != nil {
		return err
	}
	if len(data) > maxWorkbookBytes {
		return fmt.Errorf("the workbook is larger than the limit of %d MiB; save it as CSV", maxWorkbookBytes>>20)
	}
	screened, err := screenWorkbook(data)
	if err != nil {
		return err
	}
	book, err := excelize.OpenReader(screened, excelize.Options{UnzipSizeLimit: maxUnzippedBytes})
	if err != nil {
		return unreadableWorkbook(err)
	}
	t.close = func() { _ = book.Close() }
	name, err := chooseSheet(book, t.flags.Sheet, isHeader)
	if err != nil {
		return err
	}
	rows, err := openSheet(book, name)
	if err != nil {
		return err
	}
	t.close = func() { rows.close(); _ = book.Close() }
	properties, err := book.GetWorkbookProps()
	t.date1904 = err == nil && properties.Date1904 != nil && *properties.Date1904
	t.rows, t.typed, t.sheet = rows, true, true
	t.report.container, t.report.unit = fmt.Sprintf("sheet %q", name), "row"
	return t.start(isHeader)
}

// recoverDamage makes an error of excelize's panics, which a damaged workbook can cause.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the workbook is damaged: %v", cause)
	}
}

// chooseSheet takes the one sheet with a known header, or else the one with any table.
func chooseSheet(book *excelize.File, named string, isHeader func([]string) bool) (string, error) {
	all := book.GetSheetList()
	if at := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, named) }); at >= 0 {
		return all[at], nil
	}
	switch {
	case len(all) == 0:
		return "", errors.New("the file is a zip archive, not an .xlsx workbook; unzip it first")
	case named != "":
		return "", fmt.Errorf("there is no sheet %q; the sheets are %s", named, quoteAll(all))
	case len(all) == 1:
		return all[0], nil
	}
	var known, filled []string
	for _, name := range all {
		rows, err := openSheet(book, name)
		if err != nil {
			continue // a chart has no rows
		}
		var r row
		hasHeader, hasTable := false, false
		for i := 0; i < maxTitleRows && rows.read(&r) == nil; i++ {
			hasHeader, hasTable = hasHeader || isHeader(r.cells), hasTable || r.filled() > 1
		}
		rows.close()
		if hasHeader {
			known = append(known, name)
		} else if hasTable {
			filled = append(filled, name)
		}
	}
	if len(known) == 0 {
		known = filled
	}
	if len(known) > 1 {
		return "", fmt.Errorf("the sheets %s all hold tables; choose one with --sheet", quoteAll(known))
	}
	return append(known, all[0])[0], nil
}

// sheetRows reads stored values, since a display format rounds numbers and drops seconds.
// It reads the displayed ones beside them, for as long as that may matter.
type sheetRows struct {
	stored, shown *excelize.Rows
	needsShown    bool
	number, size  int
}

func openSheet(book *excelize.File, name string) (*sheetRows, error) {
	stored, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	shown, err := book.Rows(name)
	return &sheetRows{stored: stored, shown: shown}, err
}

func (s *sheetRows) read(r *row) (err error) {
	defer recoverDamage(&err)
	if !s.stored.Next() {
		if err := s.stored.Error(); err != nil {
			return err
		}
		return io.EOF
	}
	s.number++
	*r = row{number: s.number}
	if r.cells, err = s.stored.Columns(excelize.Options{RawCellValue: true}); err != nil {
		return err
	}
	for _, cell := range r.cells {
		s.size += len(cell)
	}
	if (s.number > sampleRows && !s.needsShown) || !s.shown.Next() {
		return nil
	}
	shown, err := s.shown.Columns()
	for i, cell := range shown[:min(len(shown), len(r.cells))] {
		isDate := strings.Contains(cell, ":") && !strings.HasPrefix(r.cells[i], "0.") && !strings.Contains(r.cells[i], "E-")
		if cell != r.cells[i] && !isDate && shownAsMeant.MatchString(cell) {
			r.cells[i], s.needsShown = cell, true
		}
	}
	return err
}

func (s *sheetRows) consumed() int { return s.size }

func (s *sheetRows) close() {
	_, _ = s.stored.Close(), s.shown.Close()
}
