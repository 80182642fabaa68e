package input

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// sharingClasses keeps the columns that hold workers' answers and drops those of free text,
// such as the item itself. It fails if any column is neither.
func (t *table) sharingClasses(columns []int) (kept []int, ok bool) {
	shares := sharedValues(t.sample, columns)
	stems := map[string]int{}
	for _, column := range columns {
		stems[stem(t.header[column])]++
	}
	delete(stems, "")
	known := func(field string) (found bool) {
		for name := range stems {
			found = found || len(namesOf([]string{name}).find(plainLabels.fields[field])) > 0
		}
		return found
	}
	if known("worker") && known("label") { // worker_1, label_1, worker_2, label_2
		return nil, false
	}
	filled, numbered := 0, len(stems) > 0 && slices.Max(slices.Collect(maps.Values(stems))) > 1
	for i, column := range columns {
		values := t.values(column)
		switch {
		case len(values) == 0:
			kept = append(kept, column)
		case shares[i] >= 0.5 || stems[stem(t.header[column])] > 1:
			kept, filled = append(kept, column), filled+1
		case shares[i] > 0.2 || (!numbered && countDistinct(values)*10 < len(values)*9):
			return nil, false
		}
	}
	return kept, filled >= 2
}

// sharedValues returns, for each column, the share of its cells whose class another column has too.
func sharedValues(rows []row, columns []int) []float64 {
	const several = -1
	owner := map[string]int{}
	counts := make([]map[string]int, len(columns))
	for i, column := range columns {
		counts[i] = map[string]int{}
		for _, r := range rows {
			class := strings.ToLower(schemas.ClassName(r.cell(column)))
			if class == "" {
				continue
			}
			if first, seen := owner[class]; !seen {
				owner[class] = i
			} else if first != i {
				owner[class] = several
			}
			counts[i][class]++
		}
	}
	shares := make([]float64, len(columns))
	for i := range columns {
		shared, total := 0, 0
		for class, count := range counts[i] {
			if total += count; owner[class] == several {
				shared += count
			}
		}
		if shares[i] = 1; total > 0 {
			shares[i] = float64(shared) / float64(total)
		}
	}
	return shares
}

// isMatrix reports whether a table is all answers, with no header and no ids.
func isMatrix(above, below []row) bool {
	rows := slices.Concat(above, below)
	var columns []int
	for _, r := range rows {
		for len(columns) < len(r.cells) {
			columns = append(columns, len(columns))
		}
	}
	if len(columns) < 2 || slices.Min(sharedValues(rows, columns)) < 0.5 {
		return false
	}
	classes, numeric := map[string]bool{}, true
	for _, r := range below {
		for _, cell := range r.cells {
			cell = strings.TrimSpace(cell)
			classes[cell], numeric = true, numeric && strings.Trim(cell, "-.0123456789") == ""
		}
	}
	// The supposed header must read as answers, by repeating either itself or the rows below.
	top := slices.DeleteFunc(slices.Clone(above[len(above)-1].cells), isBlank)
	repeated := slices.DeleteFunc(slices.Clone(top), func(cell string) bool { return !classes[strings.TrimSpace(cell)] })
	if len(repeated)*2 <= len(top) && countDistinct(top) == len(top) {
		return false
	}
	// Three columns of numbers could be task, worker and label; 1,2,3,4 could name workers.
	return !numeric || (len(columns) > 3 && !countsUp(top))
}

// headerIsData reports whether a header's names are also answers, so that it may not be a header.
func (t *table) headerIsData(columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool {
		_, err := strconv.ParseFloat(t.header[column], 64)
		return err == nil || slices.Contains(t.values(column), t.header[column])
	})
}

func countsUp(cells []string) bool {
	for i, cell := range cells {
		if atoi(strings.TrimSpace(cell)) != atoi(strings.TrimSpace(cells[0]))+i {
			return false
		}
	}
	return true
}

// stem returns a numbered name without its number: "rater" for "Rater 2". Others have none.
func stem(name string) string {
	loose := schemas.LooseName(name)
	if trimmed := strings.TrimRight(loose, "0123456789"); trimmed != loose {
		return trimmed
	}
	return ""
}

func countDistinct(values []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(values))))
}
