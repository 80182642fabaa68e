package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

var errOpenQuote = errors.New("a quote is opened and not closed")

// delimited reads CSV and its relatives. encoding/csv would drop blank lines, which can be
// tasks, know nothing of lines that end in CR alone, and copy every row.
type delimited struct {
	*text
	delimiter byte
	// ends marks the bytes that end an unquoted cell.
	ends [256]bool
}

func newDelimited(text *text, delimiter byte) *delimited {
	d := &delimited{text: text, delimiter: delimiter}
	d.ends[delimiter], d.ends['\n'], d.ends['\r'] = true, true, true
	return d
}

func (d *delimited) read(r *row) error {
	for {
		if d.rest == "" && d.eof {
			return io.EOF
		}
		*r = row{cells: r.cells[:0], number: d.line}
		end := d.split(r)
		if len(r.cells) > maxColumns {
			return fmt.Errorf("line %d %w", r.number, errTooWide)
		}
		// The byte after the row must be in the window too, as it may be the LF of a CRLF.
		if end+1 < len(d.rest) || d.eof {
			d.consume(r, end)
			return nil
		}
		if r.fault != nil && len(d.rest) >= maxRowBytes && strings.ContainsAny(d.rest, "\r\n") {
			d.consume(r, end)
			return nil
		}
		if err := d.fill(); err != nil {
			return err
		}
	}
}

func (d *delimited) consume(r *row, end int) {
	if r.fault != nil { // give up one line, not every row that the quote would swallow
		if end = strings.IndexAny(d.rest, "\r\n"); end < 0 {
			end = len(d.rest)
		}
	} else if r.multiline {
		d.line += lineBreaks(d.rest[:end])
	}
	if strings.HasPrefix(d.rest[end:], "\r\n") {
		end++
	}
	d.rest = d.rest[min(end+1, len(d.rest)):]
	d.line++
}

// split appends the cells of the window's first row, and returns where it stopped.
func (d *delimited) split(r *row) int {
	s := d.rest
	for at := 0; ; at++ {
		start, quoted := at, false
		if at = d.skipSpaces(at); at < len(s) && s[at] == '"' {
			if at, quoted = d.splitQuoted(r, at); r.fault != nil {
				return at
			}
		}
		if !quoted {
			for at < len(s) && !d.ends[s[at]] {
				at++
			}
			r.cells = append(r.cells, s[start:at])
		}
		if at == len(s) || s[at] != d.delimiter || len(r.cells) > maxColumns {
			return at
		}
	}
}

// splitQuoted appends the cell that opens at a quote. Text such as `"Hi" she said` only
// starts with one, and is left to be read as it stands.
func (d *delimited) splitQuoted(r *row, open int) (end int, quoted bool) {
	s, escaped := d.rest, false
	at := open + 1
	for ; ; at += 2 {
		next := strings.IndexByte(s[at:], '"')
		if next < 0 {
			r.fault = errOpenQuote
			return len(s), false
		}
		if at += next; at+1 == len(s) || s[at+1] != '"' {
			break
		}
		escaped = true
	}
	cell := s[open+1 : at]
	multiline := strings.IndexByte(cell, '\n') >= 0 || strings.IndexByte(cell, '\r') >= 0
	if end = d.skipSpaces(at + 1); end < len(s) && !d.ends[s[end]] {
		if multiline {
			r.fault = errOpenQuote
			return end, false
		}
		return open, false
	}
	if escaped {
		cell = strings.ReplaceAll(cell, `""`, `"`)
	}
	r.cells, r.multiline = append(r.cells, cell), r.multiline || multiline
	return end, true
}

func (d *delimited) skipSpaces(at int) int {
	for at < len(d.rest) && d.rest[at] == ' ' && d.delimiter != ' ' {
		at++
	}
	return at
}
