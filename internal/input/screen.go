package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// screen marks the rows of a table that are not data.
func (t *table) screen(r *row) error {
	if wellFormed := r.fault == nil; t.json || !wellFormed {
		return nil
	}
	first, before := r.cells[0], t.firstCell
	t.firstCell = first
	switch {
	case len(r.cells) > len(t.header) && slices.ContainsFunc(r.cells[len(t.header):], isFilled):
		r.fault = fmt.Errorf("the row has %d cells and the header has %d; a cell that holds the delimiter needs quotes",
			len(r.cells), len(t.header))
	case t.headerAt > 0 && t.repeatsHeader(r):
		r.fault = skip("repeats the header")
	case r.number == t.headerAt+1 && t.headerAt > 0 && !slices.ContainsFunc(r.cells, isNotRule):
		r.fault = skip("dashes under the header")
	case first != before && looksLikeTotals(r):
		last, err := t.atEnd()
		if last {
			r.fault = skip("a row of totals")
		}
		return err
	}
	return nil
}

func isNotRule(cell string) bool { return strings.Trim(cell, "-–—=: ") != "" }

func (t *table) repeatsHeader(r *row) bool {
	for i := len(t.header) - 1; i >= 0; i-- {
		if cell := r.cell(i); len(cell) < len(t.header[i]) || strings.Trim(cell, " \ufeff\"") != t.header[i] {
			return false
		}
	}
	return true
}

func looksLikeTotals(r *row) bool {
	first := r.cells[0]
	if len(first) < len("sum") || len(first) > len("grand total:") || !strings.ContainsRune("TSG", rune(first[0]&^0x20)) {
		return false
	}
	if last := first[len(first)-1]; '0' <= last && last <= '9' {
		return false // an id such as t17
	}
	for _, word := range []string{"total", "totals", "grand total", "sum"} {
		if strings.EqualFold(strings.TrimRight(first, ": "), word) {
			return !slices.ContainsFunc(r.cells[1:], func(cell string) bool { return strings.Trim(cell, "0123456789.,-+e ") != "" })
		}
	}
	return false
}

// atEnd reports whether only blank rows are left.
func (t *table) atEnd() (bool, error) {
	for {
		for len(t.ahead) > 0 && t.ahead[0].blank() {
			t.ahead = t.ahead[1:]
		}
		if len(t.ahead) > 0 {
			return false, nil
		}
		t.ahead = make([]row, 1)
		if err := t.rows.read(&t.ahead[0]); errors.Is(err, io.EOF) {
			t.ahead = nil
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
}
