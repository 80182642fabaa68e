package e2e

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	fastjson "github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/schemas"
)

// This file works out what the results must be, from the input topics alone. It is a naive twin
// of the documented rules, and calls none of crowdstream's decoders or processors.

// event is an input record of either pipeline.
type event struct {
	Kind     string          `json:"kind,omitempty"`
	Time     time.Time       `json:"time,omitzero"`
	Project  string          `json:"project,omitempty"`
	Task     string          `json:"task,omitempty"`
	Worker   string          `json:"worker,omitempty"`
	Label    json.RawMessage `json:"label,omitempty"`
	ID       string          `json:"id,omitempty"`
	Settings *settings       `json:"settings,omitempty"`
	Session  string          `json:"session,omitempty"`
	SendID   string          `json:"send_id,omitempty"`
	User     string          `json:"user,omitempty"`
	Video    string          `json:"video,omitempty"`
	Length   float64         `json:"video_length_s,omitempty"`
}

type settings struct {
	Classes []string `json:"classes"`
}

// class returns the label, with a list's classes sorted and joined.
func (e *event) class() string {
	classes := strings.Split(strings.Trim(string(e.Label), `[]"`), `","`)
	slices.Sort(classes)
	return strings.Join(classes, "|")
}

// place is where a record is in the input.
type place struct {
	topic     string
	partition int32
	offset    int64
}

func placeOf(record *kgo.Record) place { return place{record.Topic, record.Partition, record.Offset} }

// statement is something said at a time: its own, unless it reached Kafka before that.
type statement struct {
	micros int64
	place
	// own is its own time, or zero, and arrived is when it reached Kafka.
	own, arrived    int64
	kind, class, id string
}

func arrivalOf(record *kgo.Record) statement {
	return statement{micros: record.Timestamp.UnixMicro(), arrived: record.Timestamp.UnixMicro(), place: placeOf(record)}
}

func statementOf(e *event, record *kgo.Record) statement {
	s := arrivalOf(record)
	if !e.Time.IsZero() {
		s.own = e.Time.UnixMicro()
		s.micros = min(s.micros, s.own)
	}
	s.kind, s.class, s.id = cmp.Or(e.Kind, "label"), e.class(), e.ID
	return s
}

func (s statement) compare(other statement) int {
	return cmp.Or(cmp.Compare(s.micros, other.micros), cmp.Compare(s.partition, other.partition), cmp.Compare(s.offset, other.offset))
}

func (s statement) after(other statement) bool { return s.compare(other) > 0 }

// erasedBy reports whether the statement is not surely later than every erasure.
func (s statement) erasedBy(erasures []statement) bool {
	return slices.ContainsFunc(erasures, func(erasure statement) bool {
		tie := s.micros == erasure.micros && (s.partition != erasure.partition || s.own == s.micros)
		return tie || !s.after(erasure)
	})
}

// deletedBy reports whether the statement did not surely arrive after every deletion.
func (s statement) deletedBy(deletions []statement) bool {
	return slices.ContainsFunc(deletions, func(deletion statement) bool {
		tie := s.arrived == deletion.arrived && (s.partition != deletion.partition || s.offset < deletion.offset)
		return tie || s.arrived < deletion.arrived
	})
}

// name is a task, a worker or an annotation's id, within its project.
type name struct{ project, id string }

func (n name) String() string { return n.project + "/" + n.id }

// pair is a worker on a task. Gold has no worker.
type pair struct {
	task   name
	worker string
}

type view struct{ session, user, video string }

// expected is what the input implies.
type expected struct {
	records map[schemas.Topic]int64
	// answers holds the class of each answer that counts, gold included.
	answers map[pair]string
	// tasks counts each task's answers, and workers each worker's, banned or not.
	tasks, workers map[name]int
	banned         map[name]bool
	// views counts the scores due. Views with no session id can be alike.
	views map[view]int
	// erasedViews counts those that came before their user's erasure, which may have overtaken them.
	erasedViews map[view]int
	// distinct counts the views of both kinds.
	distinct uint64
	repeats  uint64
	// The erased are those who have said nothing since.
	erasedUsers   map[string]bool
	erasedWorkers map[name]bool
	deadLetters   map[place]string
}

func (d *deployment) expect() *expected {
	want := &expected{
		records: map[schemas.Topic]int64{}, answers: map[pair]string{}, tasks: map[name]int{}, workers: map[name]int{},
		banned: map[name]bool{}, views: map[view]int{}, erasedViews: map[view]int{},
		erasedUsers: map[string]bool{}, erasedWorkers: map[name]bool{}, deadLetters: map[place]string{},
	}
	history := newLabelHistory()
	audience := viewHistory{erasures: map[string][]statement{}}
	for topic, add := range map[schemas.Topic]func(*event, *kgo.Record) bool{schemas.TopicLabels: history.add, schemas.TopicSessions: audience.add} {
		d.read(topic, func(record *kgo.Record) error {
			want.records[topic]++
			if e := new(event); fastjson.Unmarshal(record.Value, e) != nil || !add(e, record) {
				want.deadLetters[placeOf(record)] = string(record.Value)
			}
			return nil
		})
	}
	history.conclude(want)
	audience.conclude(want)
	return want
}
