package schemas

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ViewFields lists a view's fields, the RequiredViewFields first.
var ViewFields = []string{
	"user", "video", "video_length_s", "played_s",
	"session", "time", "context", "kind", "startup_delay_s", "buffer_count", "buffer_s", "seek_count",
}

// RequiredViewFields counts the fields that every view has.
const RequiredViewFields = 4

// Aliases lists the names that a field goes by, likeliest first. The names in one string are
// equally likely, so a header that has two of them is ambiguous. Names compare by LooseName.
type Aliases []string

// ViewLayout is one way to name a view's fields, in a file's header or in an event.
type ViewLayout struct {
	Name string
	// Signature lists the names that only this platform's views all have.
	Signature []string
	Fields    map[string]Aliases
	// Unit is the length in seconds of the unit of durations whose names state none.
	Unit float64
}

// ViewLayouts are tried in order. The last has no signature.
var ViewLayouts = []ViewLayout{
	{
		Name:      "Mux video views",
		Signature: []string{"view_id", "viewer_user_id", "video_duration"},
		Fields: map[string]Aliases{
			"session":         {"view_id"},
			"user":            {"viewer_user_id", "mux_viewer_id"},
			"video":           {"video_id", "asset_id"},
			"time":            {"view_start", "view_end"},
			"context":         {"viewer_device_category"},
			"video_length_s":  {"video_duration", "player_source_duration"},
			"played_s":        {"view_content_playing_time", "view_playing_time"},
			"startup_delay_s": {"video_startup_time"},
			"buffer_count":    {"rebuffer_count"},
			"buffer_s":        {"rebuffer_duration"},
			"seek_count":      {"view_seek_count"},
		},
		Unit: 1e-3,
	},
	{
		// A duration's alias must state its unit.
		Name: "views",
		Fields: map[string]Aliases{
			"user":    {"user", "user_id", "viewer viewer_id"},
			"video":   {"video", "video_id", "item item_id content_id"},
			"session": {"session", "view_id"},
			"time":    {"time", "timestamp"},
			"context": {"context"},
			"kind":    {"kind"},
			"video_length_s": {
				"video_length_s", "video_length_ms video_length_seconds video_duration_s video_duration_ms length_s length_ms",
				"duration_s duration_ms",
			},
			"played_s":        {"played_s", "played_ms played_seconds play_time_s play_time_ms watch_time_s watch_time_ms watched_s watched_ms"},
			"startup_delay_s": {"startup_delay_s", "startup_delay_ms startup_delay_seconds"},
			"buffer_s":        {"buffer_s", "buffer_ms buffer_seconds rebuffer_s rebuffer_ms"},
			"buffer_count":    {"buffer_count", "rebuffer_count"},
			"seek_count":      {"seek_count"},
		},
		Unit: 1,
	},
}

// UnitSeconds gives the length of each unit of duration.
var UnitSeconds = map[string]float64{
	"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
	"min": 60, "mins": 60, "minute": 60, "minutes": 60, "h": 3600, "hr": 3600, "hour": 3600, "hours": 3600,
}

// nameUnit finds the unit at the end of a name, as in watch_ms, watchMs and "Length (min)".
var nameUnit = regexp.MustCompile(`(?:(?i:[^a-z](ms|msec|min|mins|minutes|hours))|[a-z](Ms|Minutes))[)\]]?$`)

// UnitOf returns the seconds in one unit of a field that goes by this name, or zero if the
// field is no duration.
func (l *ViewLayout) UnitOf(field, name string) float64 {
	if !strings.HasSuffix(field, "_s") {
		return 0
	}
	for alias := range strings.FieldsSeq(strings.Join(l.Fields[field], " ")) {
		if LooseName(alias) == LooseName(name) {
			name = alias // PLAYEDMS does not show where its unit starts
		}
	}
	if unit := nameUnit.FindStringSubmatch(name); unit != nil {
		return UnitSeconds[strings.ToLower(cmp.Or(unit[1], unit[2]))]
	}
	return l.Unit
}

// LooseName makes one name of worker_id, WorkerId and "Worker ID".
func LooseName(name string) string { return stringOf(appendLoose(nil, name)) }

func appendLoose(buf []byte, name string) []byte {
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			buf = utf8.AppendRune(buf, unicode.ToLower(r))
		}
	}
	return buf
}

// MeansUnknown reports whether text that should be a number or a time says that there is none.
func MeansUnknown(text string) bool {
	return slices.Contains([]string{"", "-", "na", "n/a", "nan", "nat", "null", "none", `\n`}, strings.ToLower(strings.TrimSpace(text)))
}
