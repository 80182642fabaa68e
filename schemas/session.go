package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxMeasure bounds every duration, in seconds, and every count in a view.
const MaxMeasure = 1e7

// Measure is a number that a feed may leave out. Unknown is not zero.
type Measure struct {
	Value float64
	Known bool
}

// Known returns a measure that was reported.
func Known(value float64) Measure { return Measure{Value: value, Known: true} }

// QoS is how well a view was, or would be, delivered.
type QoS struct {
	StartupDelay  Measure // seconds
	BufferCount   Measure
	BufferSeconds Measure
	SeekCount     Measure
}

// Session is an event on the sessions topic: one view of one video, or the erasure of a user.
type Session struct {
	// ID is the session field. With the user and the video, it names the view.
	ID string
	// SendID names a view that has no session, so that send can be retried.
	SendID  string
	User    string
	Video   string
	Context string
	Length  Measure // seconds
	Played  Measure // seconds
	QoS
	Timing
	Erase bool
}

// Set gives the field of that JSON name a value written as text. It ignores unknown names.
func (s *Session) Set(name, text string) error {
	switch name {
	case "session":
		s.ID = text
	case "send_id":
		s.SendID = text
	case "user":
		s.User = text
	case "video":
		s.Video = text
	case "context":
		s.Context = text
	case "time":
		return s.parseTime(strings.TrimSpace(text))
	case "kind":
		kind := strings.ToLower(strings.TrimSpace(text))
		if s.Erase = kind == "erase"; !s.Erase && kind != "" && kind != "view" {
			return fmt.Errorf("kind %q is not one of view, erase", excerpt(text))
		}
	default:
		if measure := s.Measure(name); measure != nil {
			return measure.parse(name, text)
		}
	}
	return nil
}

// Measure returns the field of that JSON name, or nil if it is not a measure.
func (s *Session) Measure(name string) *Measure {
	switch name {
	case "video_length_s":
		return &s.Length
	case "played_s":
		return &s.Played
	case "startup_delay_s":
		return &s.StartupDelay
	case "buffer_count":
		return &s.BufferCount
	case "buffer_s":
		return &s.BufferSeconds
	case "seek_count":
		return &s.SeekCount
	}
	return nil
}

// Validate tidies the event's text and reports the first fault.
func (s *Session) Validate() error {
	err := cmp.Or(
		checkID("user", &s.User, true),
		checkID("video", &s.Video, !s.Erase),
		checkID("session", &s.ID, false),
		checkID("send_id", &s.SendID, false),
		checkID("context", &s.Context, false),
	)
	switch {
	case err != nil:
		return err
	case s.Erase && s.Video != "":
		return errors.New("erase forgets all of a user's views, so it cannot name a video")
	case s.Erase && s.ID != "":
		return errors.New("erase forgets all of a user's views, so it cannot name a session")
	case s.Erase:
		return nil
	case !s.Length.Known:
		return missing("video_length_s")
	case !s.Played.Known:
		return missing("played_s")
	case s.Length.Value <= 0:
		return fmt.Errorf("video_length_s is %v; it must be above zero", s.Length.Value)
	}
	return cmp.Or(s.Length.check("video_length_s"), s.Played.check("played_s"), s.QoS.Validate())
}

// Validate reports the first measure that is out of range.
func (q *QoS) Validate() error {
	return cmp.Or(
		q.StartupDelay.check("startup_delay_s"),
		q.BufferCount.check("buffer_count"),
		q.BufferSeconds.check("buffer_s"),
		q.SeekCount.check("seek_count"),
	)
}

// Route implements Event.
func (s *Session) Route() (key string, everyShard bool) { return s.User, false }

func (m *Measure) parse(name, text string) error {
	if value, short := shortDecimal(text); short {
		*m = Known(value)
		return nil
	}
	if text = strings.TrimSpace(text); text == "" {
		*m = Measure{}
		return nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil && !math.IsInf(value, 0) {
		return fmt.Errorf("%s %q is not a number", name, excerpt(text))
	}
	*m = Known(value)
	return nil
}

func (m Measure) check(name string) error {
	if m.Value >= 0 && m.Value <= MaxMeasure {
		return nil
	}
	return fmt.Errorf("%s is %v; it must be between 0 and %.0f", name, m.Value, MaxMeasure)
}
