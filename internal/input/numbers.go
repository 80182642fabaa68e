package input

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	decimalPoint = "point"
	decimalComma = "comma"
)

var (
	numberAndUnit = regexp.MustCompile(`^([-+]?[\d.,' ’]*\d(?:e[-+]?\d+)?) ?([a-z]*)\.?$`)
	clockDuration = regexp.MustCompile(`^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$`)
	// spellings match a number under each decimal mark. The other mark may group thousands.
	spellings = map[string]*regexp.Regexp{
		decimalPoint: regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([,' ’]\d{3})+)(\.\d+)?(e[-+]?\d+)?$`),
		decimalComma: regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([.' ’]\d{3})+)(,\d+)?(e[-+]?\d+)?$`),
	}
	plainly = map[string]*strings.Replacer{
		decimalPoint: strings.NewReplacer(",", "", "'", "", "’", "", " ", ""),
		decimalComma: strings.NewReplacer(".", "", "'", "", "’", "", " ", "", ",", "."),
	}
)

// numbers reads the ways in which people write durations and counts.
type numbers struct {
	// mark is the decimal mark, if known.
	mark string
	// pointIsDecimal says that 1.234 is a little over one.
	pointIsDecimal bool
	// pointIsUnsure says that 1.234 may be a stored number, or text like the rest.
	pointIsUnsure bool
}

// numbers takes the decimal mark from the flag, or else from the values in the sample that
// can be read only one way.
func (t *table) numbers(columns []int, mark string) numbers {
	shown := map[string]bool{}
	for _, column := range columns {
		for _, text := range t.values(column) {
			if shown[decimalPoint] && !strings.Contains(text, ",") || !strings.ContainsAny(text, ".,") {
				continue
			}
			digits, _ := splitUnit(text)
			point, comma := spellings[decimalPoint].MatchString(digits), spellings[decimalComma].MatchString(digits)
			shown[decimalPoint] = shown[decimalPoint] || point && !comma
			shown[decimalComma] = shown[decimalComma] || comma && !point
		}
	}
	if shown[decimalPoint] && !shown[decimalComma] {
		mark = cmp.Or(mark, decimalPoint)
	} else if shown[decimalComma] && !shown[decimalPoint] {
		return numbers{mark: cmp.Or(mark, decimalComma), pointIsDecimal: mark == decimalPoint, pointIsUnsure: t.typed && mark == ""}
	}
	// Semicolons are how a spreadsheet saves CSV where the point groups thousands.
	return numbers{mark: mark, pointIsDecimal: t.typed || mark == decimalPoint || (mark == "" && t.delimiter != ';')}
}

func splitUnit(text string) (digits, unit string) {
	parts := numberAndUnit.FindStringSubmatch(strings.ToLower(norm.NFKC.String(text)))
	if parts == nil {
		return "", ""
	}
	return parts[1], parts[2]
}

// parse reads a count, if unit is zero, or else a duration in seconds. A duration that names
// no unit of its own is in the column's, which is unit seconds long.
func (n numbers) parse(field, text string, unit float64) (float64, error) {
	text = strings.TrimSpace(text)
	if value, ok := n.parsePlain(text); ok {
		return value * cmp.Or(unit, 1), nil
	}
	if parts := clockDuration.FindStringSubmatch(text); parts != nil && unit != 0 {
		seconds, _ := strconv.ParseFloat(strings.Replace(parts[3], ",", ".", 1), 64)
		return float64(atoi(parts[1]))*3600 + float64(atoi(parts[2]))*60 + seconds, nil
	}
	digits, named := splitUnit(text)
	if named != "" {
		if unit == 0 || schemas.UnitSeconds[named] == 0 {
			digits = ""
		}
		unit = schemas.UnitSeconds[named]
	}
	readings := map[string]float64{}
	for mark, spelling := range spellings {
		if value, err := strconv.ParseFloat(plainly[mark].Replace(digits), 64); err == nil && spelling.MatchString(digits) {
			readings[mark] = value * cmp.Or(unit, 1)
		}
	}
	return n.choose(field, text, readings)
}

// parsePlain reads the numbers that need no thought.
func (n numbers) parsePlain(text string) (float64, bool) {
	if !n.pointIsDecimal && strings.Contains(text, ".") {
		return 0, false
	}
	if n.mark == decimalComma && !strings.Contains(text, ".") {
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && text[len(text)-1] <= '9' // not NaN or Inf
}

func (n numbers) choose(field, text string, readings map[string]float64) (float64, error) {
	point, isPoint := readings[decimalPoint]
	comma, isComma := readings[decimalComma]
	switch {
	case !isPoint && !isComma:
		return 0, fmt.Errorf("%s %s is not a number", field, phrase.Quote(text))
	case isPoint && isComma && n.pointIsUnsure && strings.Contains(text, "."):
	case !isPoint, isComma && n.mark == decimalComma:
		return comma, nil
	case !isComma, point == comma, n.mark == decimalPoint, n.pointIsDecimal && !strings.Contains(text, ","):
		return point, nil
	}
	return 0, stopf("%s %s could be %v or %v; pass --decimal point or --decimal comma", field, phrase.Quote(text), point, comma)
}
