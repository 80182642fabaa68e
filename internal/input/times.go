package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "Mon Jan 2 2006", "Mon, 2 Jan 2006", "Jan 2, 2006", "Jan 2 2006", "2 Jan 2006",
		"2-Jan-2006", "2-Jan-06", "January 2, 2006", "2 January 2006", "Monday, January 2, 2006", "Mon, Jan 2, 2006", "2006年1月2日",
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
	// zoneHours holds the abbreviations that mean one thing, and North America's.
	zoneHours = map[string]int{
		"": 0, "Z": 0, "UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4,
		"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
	}
	// clockAndZone splits what follows a date. Some tools put the year last.
	clockAndZone = regexp.MustCompile(`^([\d:.,]+(?: ?[AP]M)?) ?([A-Z]*) ?(?:([+-])(\d\d?):?(\d\d)?)?(?: UTC| \(.*\))?( \d{4})?$`)
	numericDate  = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d{4}|\d\d)\b`)
)

// timeColumn reads the ways in which people and tools write times. One with no zone is UTC.
type timeColumn struct {
	index, fallback int
	// serial says that a number counts days, as in a spreadsheet, from 1900 or 1904.
	serial, date1904 bool
	// order is dmy or mdy, if known.
	order string
	// The last date and zone save most of the work on the next row.
	date, suffix string
	day          time.Time
	offset       time.Duration
}

// timeColumn takes the order of day and month from the flag, the sample, or else the platform.
func (t *table) timeColumn(index int, usualOrder string) *timeColumn {
	const year2000, year2100 = 36526, 73051
	shown, values := map[string]bool{}, t.values(index)
	serial := len(values) > 0
	for _, text := range values {
		if serial {
			days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
			serial = err == nil && days >= year2000 && days < year2100
		}
		if parts := numericDate.FindStringSubmatch(text); parts != nil {
			shown[evidentOrder(parts)] = true
		}
	}
	if shown["dmy"] && !shown["mdy"] {
		usualOrder = "dmy"
	} else if shown["mdy"] && !shown["dmy"] {
		usualOrder = "mdy"
	}
	return &timeColumn{index: index, fallback: absent, serial: serial || t.sheet, date1904: t.date1904, order: cmp.Or(t.flags.DateOrder, usualOrder)}
}

func evidentOrder(date []string) string {
	switch first, second := atoi(date[1]), atoi(date[3]); {
	case first > 12:
		return "dmy"
	case second > 12:
		return "mdy"
	case date[2] == ".": // nobody puts the month first with points
		return "dmy"
	}
	return ""
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// set gives an event the time in text, if there is one.
func (c *timeColumn) set(event *schemas.Timing, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	at, err := c.parse(text)
	if err == nil {
		event.SetTime(at)
	} else if schemas.MeansUnknown(text) {
		return nil
	}
	return err
}

func (c *timeColumn) parse(text string) (time.Time, error) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 && c.serial {
		const year9999 = 2958466
		if days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil && days > 0 && days < year9999 {
			return excelize.ExcelDateToTime(days, c.date1904)
		}
	}
	if colon < 0 || (text[len(text)-1] == 'Z' && colon == len("2006-01-02T15")) {
		if at, err := schemas.ParseTime(text); err == nil {
			return at, nil
		}
	}
	at, err := c.parseWritten(text, colon)
	if err == nil && (at.IsZero() || at.Year() < 1 || at.Year() > 9999) {
		err = fmt.Errorf("time %s is not a date and time; if the column means something else, pass --ignore-column", phrase.Quote(text))
	}
	return at, err
}

// parseWritten returns the zero time for text that it cannot read.
func (c *timeColumn) parseWritten(text string, colon int) (time.Time, error) {
	if colon < 0 {
		return c.parseDate(text)
	}
	start := len(strings.TrimRight(text[:colon], "0123456789"))
	date := strings.TrimSuffix(strings.TrimRight(text[:start], "T, "), " at")
	clock, offset, year, ok := c.splitClock(text[start:])
	if !ok {
		return time.Time{}, nil
	}
	day, err := c.parseDate(date + year)
	if err != nil || day.IsZero() {
		return time.Time{}, err
	}
	for _, layout := range clockLayouts {
		if at, err := time.Parse(layout, clock); err == nil {
			return day.Add(at.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)) - offset), nil
		}
	}
	return time.Time{}, nil
}

func (c *timeColumn) splitClock(text string) (clock string, offset time.Duration, year string, ok bool) {
	if suffix := strings.TrimLeft(text, "0123456789:."); suffix == c.suffix {
		return text[:len(text)-len(suffix)], c.offset, "", true
	}
	parts := clockAndZone.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	if parts == nil {
		return "", 0, "", false
	}
	hours, known := zoneHours[parts[2]]
	offset = time.Duration(hours) * time.Hour
	if sign := parts[3]; sign != "" {
		offset, known = time.Duration(atoi(sign+parts[4])*60+atoi(sign+parts[5]))*time.Minute, true
	}
	if known && parts[6] == "" && !strings.ContainsAny(parts[1], "M,") {
		c.suffix, c.offset = text[len(parts[1]):], offset
	}
	return parts[1], offset, parts[6], known
}

func (c *timeColumn) parseDate(text string) (time.Time, error) {
	if text == c.date {
		return c.day, nil
	}
	date, layouts := strings.Join(strings.Fields(text), " "), dateLayouts
	if parts := numericDate.FindStringSubmatch(date); parts != nil && parts[0] == date {
		order := cmp.Or(c.order, evidentOrder(parts))
		if order == "" && atoi(parts[1]) != atoi(parts[3]) {
			return time.Time{}, stopf("the date %s could have its day or its month first; pass --date-order dmy or mdy", date)
		}
		if evident := evidentOrder(parts); parts[2] != "." && evident != "" && evident != order {
			return time.Time{}, stopf("the date %s is not in %s order, as the dates before it were taken to be; see --date-order", date, order)
		}
		dayFirst := []string{parts[1], parts[3]}
		if order == "mdy" {
			slices.Reverse(dayFirst)
		}
		date, layouts = strings.Join(append(dayFirst, parts[4]), " "), []string{"2 1 2006", "2 1 06"}
	}
	for _, layout := range layouts {
		if day, err := time.Parse(layout, date); err == nil {
			c.date, c.day = text, day
			return day, nil
		}
	}
	return time.Time{}, nil
}
