package schemas

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// Stamp orders events. Of two answers by one worker to one task, the greater stamp stands.
type Stamp struct {
	// Micros is when the event reached Kafka, or its own time if that is earlier, in Unix microseconds.
	// A file row with no time has the greatest time of the rows above it, or zero.
	Micros int64
	// Order breaks ties: LogOrder for a Kafka record, the row number in a file.
	Order uint64
}

const offsetBits = 48

// LogOrder packs a record's place so that it sorts by partition, then offset.
func LogOrder(partition int32, offset int64) uint64 {
	return uint64(partition)<<offsetBits | uint64(offset)
}

// Place undoes LogOrder.
func (s Stamp) Place() (partition int32, offset int64) {
	return int32(s.Order >> offsetBits), int64(s.Order & (1<<offsetBits - 1))
}

// Compare returns -1, 0 or 1 as s is before, equal to or after other.
func (s Stamp) Compare(other Stamp) int {
	if s.Micros != other.Micros {
		return cmp.Compare(s.Micros, other.Micros)
	}
	return cmp.Compare(s.Order, other.Order)
}

// Erases reports whether an erasure with this stamp reaches an event. Where the stamps cannot
// show which came first, it does: in one instant but different partitions, or if the event is
// dated at that very instant, since its repeat could not be told from news.
func (s Stamp) Erases(event Stamp, dated bool) bool {
	if event.Micros != s.Micros {
		return event.Micros < s.Micros
	}
	return dated || event.Order <= s.Order || !s.SharesPartition(event)
}

// SharesPartition reports whether the offsets of two stamps can be compared.
func (s Stamp) SharesPartition(other Stamp) bool {
	return s.Order>>offsetBits == other.Order>>offsetBits
}

// Timing says when an event happened.
type Timing struct {
	Stamp Stamp `json:"-"`
	// Lead is how far the event's own time was ahead of its arrival in Kafka, in microseconds.
	// It is usually negative, and never positive in a file.
	Lead int64 `json:"-"`
	// HasTime is true if the event has a time of its own.
	HasTime bool `json:"-"`
}

// When implements Event.
func (t *Timing) When() *Timing { return t }

// OwnMicros returns the time that the event states, however far ahead.
func (t *Timing) OwnMicros() int64 { return t.Stamp.Micros + max(t.Lead, 0) }

// Arrival returns the stamp that the event would have without a time of its own.
func (t *Timing) Arrival() Stamp { return Stamp{t.OwnMicros() - t.Lead, t.Stamp.Order} }

// Dated reports whether the stamp is the event's own time.
func (t *Timing) Dated() bool { return t.HasTime && t.Lead <= 0 }

// SetTime gives the event a time of its own.
func (t *Timing) SetTime(at time.Time) {
	t.Stamp.Micros, t.Lead, t.HasTime = at.UnixMicro(), 0, true
}

// Arrived stamps the event with its place in Kafka. Its own time can only make the stamp
// earlier, so that no event outranks those that arrive after it.
func (t *Timing) Arrived(at Stamp) {
	if t.HasTime {
		t.Lead = t.OwnMicros() - at.Micros
		at.Micros += min(t.Lead, 0)
	}
	t.Stamp = at
}

// InRow stamps the event with its place in a file, whose Micros is the greatest time of the rows
// above. A file has no clock, so the event's own time stands, and rows arrive in their order.
func (t *Timing) InRow(at Stamp) {
	if t.HasTime {
		at.Micros = max(at.Micros, t.OwnMicros())
	}
	t.Arrived(at)
}

func (t *Timing) parseTime(text string) error {
	if text == "" {
		return nil
	}
	at, err := ParseTime(text)
	if err == nil {
		t.SetTime(at)
	}
	return err
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, time.DateOnly}

// ParseTime reads an ISO 8601 time (UTC if it has no zone) or a Unix time. A Unix time's
// size tells its unit: seconds, milliseconds, microseconds or nanoseconds.
func ParseTime(text string) (time.Time, error) {
	if len(text) > 4 && text[4] == '-' {
		for _, layout := range timeLayouts {
			if at, err := time.Parse(layout, text); err == nil && at.UTC().Year() >= 1 && at.UTC().Year() <= 9999 {
				return at, nil
			}
		}
	} else if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 0 {
		limit := 1e11 // as seconds, the year 5138
		for _, micros := range []float64{1e6, 1e3, 1, 1e-3} {
			if count < limit {
				return time.UnixMicro(int64(count*micros + 0.5)), nil
			}
			limit *= 1e3
		}
	}
	return time.Time{}, fmt.Errorf("time %q is neither like 2027-01-02T10:00:00Z nor a Unix time", excerpt(text))
}
