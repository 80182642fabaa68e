package input

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// Limits on XML, which encoding/xml lacks.
const (
	maxTagBytes = 1 << 20
	maxXMLDepth = 10_000
)

var errLongText = fmt.Errorf("a cell is longer than the limit of %d MiB for a row", maxRowBytes>>20)

// tag is a tag or comment, with the text before it.
type tag struct {
	text, markup []byte
	// name has no prefix, and is empty for a comment.
	name          []byte
	opens, closes bool
}

// eachTag walks XML in bounded memory, and many times faster than encoding/xml, which would hold
// a text of any length. It leaves malformed XML for the real parser to find.
func eachTag(from io.Reader, visit func(*tag) error) error {
	var t tag
	scanner := bufio.NewScanner(eagerReader{from})
	scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	scanner.Split(t.split)
	for depth := 0; scanner.Scan(); {
		if t.opens {
			depth++
		}
		if t.closes {
			depth = max(depth-1, 0)
		}
		if depth > maxXMLDepth {
			return fmt.Errorf("its XML is nested deeper than the limit of %d levels", maxXMLDepth)
		}
		if err := visit(&t); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return errLongText
	}
	return scanner.Err()
}

// split is a bufio.SplitFunc that fills in the tag.
func (t *tag) split(data []byte, _ bool) (int, []byte, error) {
	start := bytes.IndexByte(data, '<')
	if start < 0 || start+1 == len(data) {
		return 0, nil, nil
	}
	*t = tag{text: data[:start]}
	markup := data[start:]
	var length int
	var err error
	if markup[1] == '!' || markup[1] == '?' {
		length, err = commentLength(markup)
	} else {
		length, err = t.readElement(markup)
	}
	if length == 0 {
		return 0, nil, err
	}
	t.markup = markup[:length]
	return start + length, data[:start+length], nil
}

// commentLength returns zero if the comment, CDATA or instruction has yet to end.
func commentLength(markup []byte) (int, error) {
	for _, marks := range [][2]string{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}} {
		if inside, found := bytes.CutPrefix(markup, []byte(marks[0])); found {
			if end := bytes.Index(inside, []byte(marks[1])); end >= 0 {
				return len(marks[0]) + end + len(marks[1]), nil
			}
			return 0, nil
		}
	}
	if len(markup) < len("<![CDATA[") {
		return 0, nil
	}
	return 0, errors.New("its XML has a DOCTYPE, which a workbook may not")
}

// readElement returns the length of an element's tag, or zero if it has yet to end.
func (t *tag) readElement(markup []byte) (int, error) {
	var quote byte
	nameStart, nameEnd := 1, 0
	for i, c := range markup[:min(len(markup), maxTagBytes)] {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c > '>':
		case c == '"' || c == '\'':
			quote = c
		case nameEnd == 0 && (c == ':' || c == '/' && i == 1):
			nameStart = i + 1
		case nameEnd == 0 && (c <= ' ' || c == '/'):
			nameEnd = i
		case c == '>':
			t.name = markup[nameStart:cmp.Or(nameEnd, i)]
			t.opens = markup[1] != '/'
			t.closes = !t.opens || markup[i-1] == '/'
			return i + 1, nil
		}
	}
	if len(markup) >= maxTagBytes {
		return 0, fmt.Errorf("an XML tag is longer than the limit of %d MiB", maxTagBytes>>20)
	}
	return 0, nil
}

// number returns the value of an attribute that holds a whole number, or zero.
func (t *tag) number(attribute string) int {
	for rest := t.markup; ; {
		before, after, found := bytes.Cut(rest, []byte("="))
		if after = bytes.TrimSpace(after); !found || len(after) == 0 {
			return 0
		}
		var value []byte
		value, rest, _ = bytes.Cut(after[1:], after[:1])
		before = bytes.TrimSpace(before)
		if string(before[bytes.LastIndexAny(before, " \t\r\n")+1:]) == attribute {
			return atoi(stringOf(value))
		}
	}
}

// eagerReader fills the scanner's buffer, which is searched afresh after every read.
type eagerReader struct{ io.Reader }

func (r eagerReader) Read(p []byte) (filled int, err error) {
	for filled < len(p) && err == nil {
		var n int
		n, err = r.Reader.Read(p[filled:])
		filled += n
	}
	return filled, err
}
