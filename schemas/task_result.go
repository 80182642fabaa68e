package schemas

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Status says whether a task needs more labels.
type Status string

// The decisions of a stopping rule.
const (
	StatusOpen     Status = "open"
	StatusSettled  Status = "settled"
	StatusEscalate Status = "escalate"
)

// TaskResult is a record on the task-results topic.
type TaskResult struct {
	Project       string        `json:"project"`
	Task          string        `json:"task"`
	Label         string        `json:"label" doc:"The likeliest class."`
	Confidence    float64       `json:"confidence" minimum:"0" maximum:"1" doc:"The probability that label is right."`
	Probabilities Probabilities `json:"probabilities" doc:"Class to probability, for the ten likeliest."`
	Difficulty    float64       `json:"difficulty" minimum:"0" maximum:"1"`
	Labels        int           `json:"labels" doc:"How many answers count."`
	Status        Status        `json:"status" enum:"open,settled,escalate"`
	Multi         bool          `json:"multi,omitempty" doc:"The task is multi-label: label lists the classes that apply, between bars, and each probability is that of a yes."`
	Gold          bool          `json:"gold,omitempty" doc:"The label was given as gold."`
	GoldDisputed  bool          `json:"gold_disputed,omitempty" doc:"Reliable workers contradict the gold."`
	Version       uint64        `json:"version" doc:"Grows with each record for this task."`
	// Deleted makes the record a tombstone.
	Deleted bool `json:"-"`
}

// AppendJSON appends the record's value.
func (r *TaskResult) AppendJSON(buf []byte) []byte {
	buf = appendString(buf, `{"project":`, r.Project)
	buf = appendString(buf, `,"task":`, r.Task)
	buf = appendString(buf, `,"label":`, r.Label)
	buf = appendNumber(buf, `,"confidence":`, r.Confidence)
	buf = r.Probabilities.AppendJSON(append(buf, `,"probabilities":`...))
	buf = appendNumber(buf, `,"difficulty":`, r.Difficulty)
	buf = appendCount(buf, `,"labels":`, r.Labels)
	buf = appendString(buf, `,"status":`, string(r.Status))
	if r.Multi {
		buf = append(buf, `,"multi":true`...)
	}
	if r.Gold {
		buf = append(buf, `,"gold":true`...)
	}
	if r.GoldDisputed {
		buf = append(buf, `,"gold_disputed":true`...)
	}
	return append(appendCount(buf, `,"version":`, r.Version), '}')
}

// AppendKey appends the Kafka key of a task's or worker's result: the project, escaped as
// in a URL path so that it holds no slash, then a slash and the id.
func AppendKey(buf []byte, project, id string) []byte {
	return append(append(append(buf, url.PathEscape(project)...), '/'), id...)
}

// SplitKey undoes AppendKey, and reports whether that wrote the key.
func SplitKey(key string) (project, id string, valid bool) {
	escaped, id, found := strings.Cut(key, "/")
	project, err := url.PathUnescape(escaped)
	return project, id, found && err == nil
}

// ClassProbability is one entry of Probabilities.
type ClassProbability struct {
	Class       string
	Probability float64
}

// Probabilities lists classes from likeliest down. In JSON it is an object.
type Probabilities []ClassProbability

// AppendJSON appends the object.
func (p Probabilities) AppendJSON(buf []byte) []byte {
	buf = append(buf, '{')
	for i, entry := range p {
		buf = appendNumber(appendString(buf, separator(i), entry.Class), ":", entry.Probability)
	}
	return append(buf, '}')
}

// MarshalJSON implements json.Marshaler.
func (p Probabilities) MarshalJSON() ([]byte, error) { return p.AppendJSON(nil), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Probabilities) UnmarshalJSON(data []byte) error {
	var byClass map[string]float64
	if err := json.Unmarshal(data, &byClass); err != nil {
		return err
	}
	*p = nil
	for class, probability := range byClass {
		*p = append(*p, ClassProbability{class, probability})
	}
	slices.SortFunc(*p, func(a, b ClassProbability) int {
		if a.Probability > b.Probability || (a.Probability == b.Probability && a.Class < b.Class) {
			return -1
		}
		return 1
	})
	return nil
}
