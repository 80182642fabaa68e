package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	chunkBytes = 256 << 10
	// maxRowBytes bounds one row, or one JSON record.
	maxRowBytes = 16 << 20
)

// text is a window on a file's UTF-8. A chunk is never written again, so cells are slices
// of it that cost nothing to make and stay valid.
type text struct {
	from io.Reader
	// rest is what has been read and not yet consumed. It starts on line.
	rest string
	line int
	eof  bool
	// total counts the bytes read.
	total int
}

func newText(in io.Reader, encoding string) (*text, error) {
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is not a known name, such as windows-1252 or utf-16le", encoding)
		}
		decoder = named.NewDecoder()
	}
	t := &text{from: transform.NewReader(in, unicode.BOMOverride(decoder)), line: 1}
	if err := t.fill(); err != nil {
		return nil, err
	}
	if head := t.rest[:min(len(t.rest), 4)]; strings.Contains(head, "\x00") {
		return nil, errors.New("the file is not UTF-8 text; if it is UTF-16, pass --encoding utf-16le")
	}
	return t, nil
}

// fill reads more, at least doubling the window so that a long row costs linear time.
func (t *text) fill() error {
	if len(t.rest) >= maxRowBytes {
		return fmt.Errorf("line %d: the row is longer than the limit of %d MiB", t.line, maxRowBytes>>20)
	}
	chunk := make([]byte, min(len(t.rest)+max(chunkBytes, len(t.rest)), maxRowBytes))
	size := copy(chunk, t.rest)
	// Not io.ReadFull, whose error for a short read is also gzip's for a truncated file.
	for size < len(chunk) && !t.eof {
		n, err := t.from.Read(chunk[size:])
		size += n
		t.total += n
		if t.eof = errors.Is(err, io.EOF); errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the compressed data is cut short")
		} else if err != nil && !t.eof {
			return err
		}
	}
	t.rest = stringOf(chunk[:size])
	return t.checkUTF8()
}

func (t *text) checkUTF8() error {
	whole := t.rest
	for i := len(whole) - 1; !t.eof && i >= len(whole)-utf8.UTFMax; i-- {
		if utf8.RuneStart(whole[i]) {
			whole = whole[:i] // the next chunk may complete this character
			break
		}
	}
	if utf8.ValidString(whole) {
		return nil
	}
	line := t.line
	for text := range strings.Lines(whole) {
		if !utf8.ValidString(text) {
			break
		}
		line++
	}
	return fmt.Errorf("line %d is not UTF-8 text; name the file's encoding, as in --encoding windows-1252", line)
}

func (t *text) consumed() int { return t.total - len(t.rest) }

// skip consumes n bytes, counting their lines.
func (t *text) skip(n int) {
	t.line += lineBreaks(t.rest[:n])
	t.rest = t.rest[n:]
}

func lineBreaks(s string) int {
	breaks := strings.Count(s, "\n")
	if returns := strings.Count(s, "\r"); returns > 0 {
		breaks += returns - strings.Count(s, "\r\n")
	}
	return breaks
}

// stringOf and bytesOf convert without a copy. Nothing writes to the bytes afterwards.
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
