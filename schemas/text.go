package schemas

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Limits on one event. Larger input is refused.
const (
	MaxEventBytes = 512 << 10
	MaxIDBytes    = 512
	MaxClassBytes = 256
	// MaxClasses is the most classes a project can have.
	MaxClasses = 4096
	// MaxChoices is the most classes in one multi-label answer.
	MaxChoices = 256
)

// ClassName tidies a class for display: " Yes " becomes "Yes", and "3.0" becomes "3".
func ClassName(label string) string {
	return trimZeroFraction(strings.TrimSpace(label))
}

// ClassKey returns the same text for all spellings of one class.
func ClassKey(label string) string {
	return norm.NFC.String(cases.Fold().String(ClassName(label)))
}

// trimZeroFraction drops the zeros that end a plain decimal number, and then its point.
func trimZeroFraction(text string) string {
	if !strings.HasSuffix(text, "0") {
		return text
	}
	whole, fraction, found := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if !found || !allDigits(whole) || !allDigits(fraction) {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func allDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

// checkID trims an id, and refuses one that is too long, or required and empty.
func checkID(field string, id *string, required bool) error {
	if *id == "" && !required {
		return nil
	}
	return checkGivenID(field, id, required)
}

func checkGivenID(field string, id *string, required bool) error {
	*id = strings.TrimSpace(*id)
	if required && *id == "" {
		return missing(field)
	}
	if len(*id) > MaxIDBytes {
		return fmt.Errorf("%s is %d bytes long; the limit is %d", field, len(*id), MaxIDBytes)
	}
	return nil
}

func checkClass(class *string) error {
	*class = ClassName(*class)
	if *class == "" {
		return missing("label")
	}
	if len(*class) > MaxClassBytes {
		return fmt.Errorf("label %q is %d bytes long, and the limit is %d: it looks like free text, not a class",
			excerpt(*class), len(*class), MaxClassBytes)
	}
	return nil
}

func missing(field string) error { return fmt.Errorf("%s is missing or empty", field) }

// excerpt keeps error messages short whatever the input.
func excerpt(text string) string {
	const limit = 40
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// shortDecimal reads up to 15 digits with perhaps a point. The digits and the power of ten are
// then both exact as floats, so their quotient is what strconv would give, at twice the cost.
func shortDecimal(text string) (value float64, short bool) {
	const mostBytes = 15
	if text == "" || text == "." || len(text) > mostBytes {
		return 0, false
	}
	digits, places := int64(0), -1
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9:
			digits = 10*digits + int64(c-'0')
		case c == '.' && places < 0:
			places = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	return float64(digits) / math.Pow10(max(places, 0)), true
}
