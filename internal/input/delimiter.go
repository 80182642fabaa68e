package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var delimiterNames = map[byte]string{',': "CSV", '\t': "TSV", ';': "CSV with semicolons", '|': "CSV with bars"}

// excelHint is a first line that tells Excel the delimiter.
var excelHint = regexp.MustCompile(`^"?sep=([^\w"])"?[,;\t]*(\r\n|\r|\n)`)

func (t *table) openDelimited(text *text, isHeader func([]string) bool) error {
	named := t.flags.Delimiter
	if hint := excelHint.FindStringSubmatch(text.rest); hint != nil {
		named = cmp.Or(named, hint[1])
		text.skip(len(hint[0]))
	}
	switch {
	case named == "":
		t.delimiter = chooseDelimiter(text.rest, isHeader)
	case named == "tab" || named == `\t`:
		t.delimiter = '\t'
	case len(named) == 1 && !strings.ContainsAny(named, "\"\r\n"):
		t.delimiter = named[0]
	default:
		return fmt.Errorf("--delimiter %q is neither one ASCII character nor the word tab", named)
	}
	t.rows, t.report.unit = newDelimited(text, t.delimiter), "line"
	t.report.container = cmp.Or(delimiterNames[t.delimiter], "delimited text")
	return t.start(isHeader)
}

// chooseDelimiter prefers one that shows a known header, then one that splits the most rows
// evenly, then one that makes the most columns.
func chooseDelimiter(head string, isHeader func([]string) bool) byte {
	best, bestScore := byte(','), []int{0, 0, 0}
	for _, delimiter := range []byte(",\t;|") {
		rows := newDelimited(&text{rest: head, eof: true}, delimiter)
		var r row
		known, even, widest, widths := 0, 0, 0, map[int]int{}
		for range maxTitleRows {
			if rows.read(&r) != nil {
				break
			}
			if len(r.cells) < 2 {
				continue
			}
			if known == 0 && isHeader(r.cells) {
				known = 1
			}
			widths[len(r.cells)]++
			even, widest = max(even, widths[len(r.cells)]), max(widest, len(r.cells))
		}
		if score := []int{known, even, widest}; slices.Compare(score, bestScore) > 0 {
			best, bestScore = delimiter, score
		}
	}
	return best
}
