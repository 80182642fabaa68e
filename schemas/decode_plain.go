package schemas

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// Nearly every event is plain: one flat object with no escapes or exponents. Reading those here
// takes a third of the time that jx does. Anything else is left to decodeObject, and so is every
// fault, so that errors have one source. FuzzPlainEventsDecodeAsAnyOther holds the two together.

// decodePlain hands set each field's name, and the text that DecodeText would give its value. It
// reports false, perhaps after some fields, if data is not a plain object or set refuses a field.
func decodePlain(data []byte, set func(name, text string) bool) bool {
	if len(data) < wordBytes || len(data) > MaxEventBytes || data[0] != '{' {
		return false
	}
	at := 0
	for more := true; more; more = isAt(data, at, ',') {
		var name, text string
		if name, at = plainString(data, skipSpace(data, at+1)); !isAt(data, at, ':') {
			return false
		}
		if at = skipSpace(data, at+1); isAt(data, at, '"') {
			text, at = plainString(data, at)
		} else {
			text, at = plainLiteral(data, at)
		}
		if at == notPlain || !set(name, text) {
			return false
		}
		at = skipSpace(data, at)
	}
	return isAt(data, at, '}') && skipSpace(data, at+1) == len(data)
}

const (
	// notPlain stands for the position after a value, if the value is not plain.
	notPlain  = -1
	wordBytes = 8
)

func isAt(data []byte, at int, c byte) bool { return uint(at) < uint(len(data)) && data[at] == c }

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && (data[at] == ' ' || data[at] == '\n' || data[at] == '\r' || data[at] == '\t') {
		at++
	}
	return at
}

// plainString reads a word at a time, so that a short string's length is no branch to mispredict.
func plainString(data []byte, at int) (text string, next int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if !isAt(data, at, '"') {
		return "", notPlain
	}
	var seen uint64
	for end := at + 1; end < len(data); end += wordBytes {
		from := min(end, len(data)-wordBytes) // past the end, the word is filled with zeros
		word := binary.LittleEndian.Uint64(data[from:]) >> (8 * uint(end-from) & 63)
		seen |= word
		// The lowest top bit set is that of the first quote, backslash or control character.
		stops := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & tops
		if stops == 0 {
			continue
		}
		end += bits.TrailingZeros64(stops) / 8
		if !isAt(data, end, '"') || seen&tops != 0 && !utf8.Valid(data[at+1:end]) {
			break
		}
		return stringOf(data[at+1 : end]), end + 1
	}
	return "", notPlain
}

// plainLiteral reads a decimal number, true, false or null.
func plainLiteral(data []byte, at int) (text string, next int) {
	first := at
	if isAt(data, at, '-') {
		first++
	}
	end := skipDigits(data, first)
	switch rest := stringOf(data[at:]); {
	case end > first+1 && data[first] == '0':
	case end > first && !isAt(data, end, '.'):
		return rest[:end-at], end
	case end > first:
		if last := skipDigits(data, end+1); last > end+1 {
			return trimZeroFraction(rest[:last-at]), last
		}
	case strings.HasPrefix(rest, "true"):
		return "true", at + len("true")
	case strings.HasPrefix(rest, "false"):
		return "false", at + len("false")
	case strings.HasPrefix(rest, "null"):
		return "", at + len("null")
	}
	return "", notPlain
}

func skipDigits(data []byte, at int) int {
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}
