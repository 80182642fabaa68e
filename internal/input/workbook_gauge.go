package input

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/xuri/excelize/v2"
)

const (
	// maxRowElements allows each of a row's cells a value, a formula and some rich text.
	maxRowElements = 8 * maxColumns
	// Styles and the list of sheets are parsed whole. Excel allows 65,490 styles.
	maxOutlineBytes    = 32 << 20
	maxOutlineElements = 1 << 20
	// A number format is parsed for every cell. Excel allows 255 characters.
	maxFormatBytes = 4 << 10
	// Shared strings differ from each other and are there for cells, so a large table that shrinks
	// this much, or that has many more strings than the sheets have room to use, holds no data.
	maxStringsRatio = 200
	spareStrings    = 1 << 18
)

// workbookGauge holds a workbook's parts to the limits, without building anything.
type workbookGauge struct {
	// strings has the size of each shared string, which counts towards the rows that use it.
	strings    []int32
	maxStrings int
	outline    extent
}

// extent is the size of a stretch of XML.
type extent struct{ bytes, elements int }

func (e *extent) add(t *tag) {
	e.bytes += len(t.text) + len(t.markup)
	if t.opens {
		e.elements++
	}
}

func (e *extent) exceedsRow() bool { return e.bytes > maxRowBytes || e.elements > maxRowElements }

func newWorkbookGauge(sheets []*zip.File) *workbookGauge {
	g := &workbookGauge{maxStrings: spareStrings}
	for _, sheet := range sheets {
		g.maxStrings += int(sheet.UncompressedSize64) / len(`<c t="s"><v>0</v></c>`) //nolint:gosec // at most maxUnzippedBytes
	}
	return g
}

func (g *workbookGauge) measure(kind string, part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// excelize reads rows from whichever part the workbook points to.
	rows := &sheetGauge{strings: g.strings}
	visit := g.visitOutline
	switch kind {
	case sheetPart:
		return eachTag(content, rows.visit)
	case stringsPart:
		visit = g.stringsVisitor(part.UncompressedSize64 > maxStringsRatio*part.CompressedSize64)
	}
	return eachTag(content, func(t *tag) error { return cmp.Or(visit(t), rows.visit(t)) })
}

func (g *workbookGauge) visitOutline(t *tag) error {
	g.outline.add(t)
	switch {
	case g.outline.bytes > maxOutlineBytes || g.outline.elements > maxOutlineElements:
		return fmt.Errorf("the styles and lists of sheets pass the limit of %d MiB or %d elements", maxOutlineBytes>>20, maxOutlineElements)
	case string(t.name) == "numFmt" && len(t.markup) > maxFormatBytes:
		return fmt.Errorf("a number format is longer than the limit of %d KiB", maxFormatBytes>>10)
	}
	return nil
}

func (g *workbookGauge) stringsVisitor(repetitive bool) func(*tag) error {
	var table, current extent
	inString := false
	return func(t *tag) error {
		table.add(t)
		current.add(t)
		if string(t.name) == "si" && t.opens && inString {
			return errors.New("one shared string is inside another")
		} else if string(t.name) == "si" {
			inString = !t.closes
		}
		switch {
		case current.exceedsRow():
			return errLongText
		case repetitive && table.bytes > 2*maxRowBytes:
			return fmt.Errorf("the shared strings unzip to more than the limit of %d times their size", maxStringsRatio)
		case len(g.strings) > g.maxStrings:
			return fmt.Errorf("there are more shared strings than the limit of %d for sheets of this size", g.maxStrings)
		case string(t.name) == "si" && t.closes:
			g.strings = append(g.strings, int32(current.bytes)) //nolint:gosec // at most maxRowBytes
			current = extent{}
		}
		return nil
	}
}

// sheetGauge measures rows as excelize sees them: one lasts until another has a higher number.
type sheetGauge struct {
	strings      []int32
	rows, number int
	row          extent
	cells        int
	// inRows is false for what comes before and after the rows, which is not kept.
	inRows, sharesString bool
}

func (s *sheetGauge) visit(t *tag) error {
	switch name := string(t.name); {
	case name == "row" && t.opens:
		s.startRow(t.number("r"))
	case name == "c" && t.opens:
		s.cells++
		s.inRows = true
		s.sharesString = bytes.Contains(t.markup, []byte(`"s"`)) || bytes.Contains(t.markup, []byte(`'s'`))
	case name == "v" && t.closes && s.sharesString:
		if index := atoi(stringOf(bytes.TrimSpace(t.text))); index >= 0 && index < len(s.strings) {
			s.row.bytes += int(s.strings[index])
		}
	case name == "sheetData":
		s.inRows = false
	}
	if s.inRows {
		s.row.add(t)
	}
	switch {
	case s.cells > maxColumns:
		return fmt.Errorf("row %d %w", s.number, errTooWide)
	case s.row.exceedsRow():
		return fmt.Errorf("row %d is longer than the limit of %d MiB or %d XML elements", s.number, maxRowBytes>>20, maxRowElements)
	case s.rows > excelize.TotalRows:
		return fmt.Errorf("the sheet has more rows than the limit of %d", excelize.TotalRows)
	}
	return nil
}

func (s *sheetGauge) startRow(number int) {
	s.rows++
	s.inRows = true
	if number == 0 || number > s.number {
		s.number = max(number, s.number+1)
		s.row = extent{}
		s.cells = 0
	}
}
