package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"
)

// maxKeys bounds the different keys of a JSON file's records.
const maxKeys = 4096

var (
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["'}]|\[\s*[{\]\[]|\{\s*$)`)
	// jsonWrapper opens an object that holds the records in an array, as APIs return them.
	jsonWrapper = regexp.MustCompile(`^\s*\{(\s*"\w+"\s*:\s*("[^"\\]*"|[\w.]+|\[[\d,\s]*\])\s*,)*` +
		`\s*"(data|labels|views|sessions|events|rows|records|items|results|tasks)"\s*:\s*\[\s*\{`)
	// jsonPreamble is a comment or a code fence, as text copied from a page has.
	jsonPreamble = regexp.MustCompile("^(\\s*(//|#|```)[^\r\n]*)+")
)

func looksLikeJSON(head string) bool {
	return jsonStart.MatchString(head[len(jsonPreamble.FindString(head)):])
}

// jsonRows reads objects as rows. Each new key adds a column to the table's header.
type jsonRows struct {
	*text
	table   *table
	columns map[string]int
	decoder jx.Decoder
	records int
	// keyBytes is the size of the header, and overflow says which of its limits has been passed.
	keyBytes int
	overflow error
	// byLine is for JSON Lines, where a malformed record spoils only its own line.
	byLine           bool
	inArray, wrapped bool
}

func (t *table) openJSON(text *text) error {
	text.skip(len(jsonPreamble.FindString(text.rest)))
	j := &jsonRows{text: text, table: t, columns: map[string]int{}}
	t.rows, t.json, t.typed = j, true, true
	t.report.container, t.report.unit = "JSON", "record"
	lines := objectLines(text.rest)
	wrapper := jsonWrapper.FindString(text.rest)
	switch {
	case wrapper != "" && lines < 2:
		j.inArray, j.wrapped = true, true
		text.skip(len(wrapper) - 1)
	case lines > 0 && strings.HasPrefix(strings.TrimSpace(text.rest), "{"):
		j.byLine = true
		t.report.container, t.report.unit = "JSON Lines", "line"
	}
	return t.readSample()
}

// objectLines counts the first few lines that are each one whole object.
func objectLines(head string) int {
	count := 0
	for range 10 {
		end := lineEnd(head)
		if line := trimRecord(head[:end]); strings.HasPrefix(head, "{") && jx.Valid(bytesOf(line)) {
			count++
		}
		head = head[min(end+1, len(head)):]
	}
	return count
}

// lineEnd looks for a CR only in a short stretch at a time, to stay linear whichever ends lines.
func lineEnd(s string) int {
	const stretch = 512
	for start := 0; start < len(s); start += stretch {
		part := s[start:min(start+stretch, len(s))]
		feed := strings.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if at := strings.IndexByte(part, '\r'); at >= 0 {
			return start + at
		} else if feed >= 0 {
			return start + feed
		}
	}
	return len(s)
}

func trimRecord(line string) string {
	return strings.TrimSuffix(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")), ",")
}

func (j *jsonRows) read(r *row) error {
	next := j.nextValue
	if j.byLine {
		next = j.nextLine
	}
	*r = row{cells: r.cells[:0]}
	record, err := next(r)
	if err != nil || record == "" {
		return err
	}
	r.cells = append(r.cells, make([]string, len(j.table.header))...)
	r.size, r.fault = len(record), j.split(record, r)
	if j.overflow != nil {
		return fmt.Errorf("%s: %w", j.table.report.place(r), j.overflow)
	}
	return nil
}

func (j *jsonRows) nextLine(r *row) (string, error) {
	end := lineEnd(j.rest)
	for ; end+1 >= len(j.rest) && !j.eof; end = lineEnd(j.rest) {
		if err := j.fill(); err != nil {
			return "", err
		}
	}
	if j.rest == "" {
		return "", io.EOF
	}
	line := trimRecord(j.rest[:end])
	if strings.HasPrefix(j.rest[end:], "\r\n") {
		end++
	}
	r.number, j.rest = j.line, j.rest[min(end+1, len(j.rest)):]
	j.line++
	return line, nil
}

// nextValue returns the next item of an array, or the next of several values in a row.
func (j *jsonRows) nextValue(r *row) (string, error) {
	if err := j.findValue(); err != nil {
		return "", err
	}
	j.records++
	r.number, r.line = j.records, j.line
	for {
		j.decoder.ResetBytes(bytesOf(j.rest))
		raw, err := j.decoder.Raw()
		if err == nil && (len(raw) < len(j.rest) || j.eof) {
			j.skip(len(raw))
			return stringOf(raw), nil
		}
		if j.eof {
			return "", fmt.Errorf("%s: %w", j.table.report.place(r), malformedJSON(err))
		}
		if tooLong := j.fill(); tooLong != nil && len(j.rest) >= maxRowBytes && err != nil {
			return "", fmt.Errorf("%w, or is %w", tooLong, malformedJSON(err))
		} else if tooLong != nil {
			return "", tooLong
		}
	}
}

func (j *jsonRows) findValue() error {
	for {
		j.skip(len(j.rest) - len(strings.TrimLeft(j.rest, ", \t\r\n")))
		switch {
		case j.rest == "" && !j.eof:
			if err := j.fill(); err != nil {
				return err
			}
		case j.rest == "" && j.inArray:
			return fmt.Errorf("line %d: the JSON array is not closed; the file may be cut short", j.line)
		case j.rest == "" || strings.TrimSpace(j.rest[:min(len(j.rest), 8)]) == "```":
			return io.EOF
		case j.rest[0] == ']' && j.wrapped:
			return j.finishWrapper()
		case j.rest[0] == '[' && !j.inArray, j.rest[0] == ']' && j.inArray:
			j.inArray = !j.inArray
			j.skip(1)
		default:
			return nil
		}
	}
}

// finishWrapper refuses to drop what follows the array if that holds more records.
func (j *jsonRows) finishWrapper() error {
	if !j.eof {
		if err := j.fill(); err != nil {
			return err
		}
	}
	if !j.eof || strings.Contains(strings.Join(strings.Fields(j.rest), ""), "[{") {
		return fmt.Errorf("line %d: more records follow the first array; save them all as one array", j.line)
	}
	return io.EOF
}

func (j *jsonRows) split(record string, r *row) error {
	if record[0] != '{' {
		return errors.New("the record is not a JSON object")
	}
	d, column := &j.decoder, -1
	d.ResetBytes(bytesOf(record))
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		if column = j.columnOf(stringOf(key), column+1); column == len(r.cells) {
			r.cells = append(r.cells, "")
		}
		if j.overflow != nil {
			return j.overflow
		}
		r.keys++
		cell, nested, err := readCell(d)
		r.cells[column], r.nested = cell, r.nested || nested
		return err
	})
	if err != nil {
		return malformedJSON(err)
	}
	if record[len(record)-1] != '}' || d.Next() != jx.Invalid {
		return errors.New("more follows the JSON object on its line")
	}
	return nil
}

// columnOf tries the likely column first: records tend to list their keys in one order.
func (j *jsonRows) columnOf(key string, likely int) int {
	header := j.table.header
	if likely < len(header) && header[likely] == key {
		return likely
	}
	column, ok := j.columns[key]
	if !ok {
		column, key = len(header), strings.Clone(key)
		j.columns[key] = column
		j.table.header = append(j.table.header, key)
		j.keyBytes += len(key)
		j.overflow = j.checkKeys()
	}
	return column
}

func (j *jsonRows) checkKeys() error {
	switch {
	case len(j.columns) > maxKeys:
		return fmt.Errorf("the records have more than %d different keys", maxKeys)
	case j.keyBytes > maxRowBytes:
		return fmt.Errorf("together, the records' keys are longer than the limit of %d MiB for a row", maxRowBytes>>20)
	}
	return nil
}
