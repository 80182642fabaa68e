package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// labelHistory keeps everything that was said, since any event can arrive late.
type labelHistory struct {
	said                        map[pair][]statement
	bans, withdrawals, erasures map[name][]statement
	// deletions are by task. A project's have the empty id.
	deletions map[name][]statement
	declared  map[string]declaration
}

type declaration struct {
	statement
	classes []string
}

func newLabelHistory() *labelHistory {
	return &labelHistory{
		said: map[pair][]statement{}, bans: map[name][]statement{}, withdrawals: map[name][]statement{},
		erasures: map[name][]statement{}, deletions: map[name][]statement{}, declared: map[string]declaration{},
	}
}

// add reports false for a bad record. Settings are taken to precede the answers that they concern.
func (h *labelHistory) add(e *event, record *kgo.Record) bool {
	project := cmp.Or(e.Project, "default")
	s := statementOf(e, record)
	keep := func(in map[name][]statement, id string) { in[name{project, id}] = append(in[name{project, id}], s) }
	switch {
	case s.kind == "settings":
		h.declared[project] = declaration{s, e.Settings.Classes}
	case s.kind == "ban" || s.kind == "unban":
		keep(h.bans, e.Worker)
	case s.kind == "erase":
		keep(h.erasures, e.Worker)
	case s.kind == "delete" && !isSafeDeletion(e, record):
		return false
	case s.kind == "delete":
		keep(h.deletions, e.Task)
	case s.kind == "retract" && e.Task == "":
		keep(h.withdrawals, e.ID)
	case e.Task == "" || (e.Worker == "" && s.kind != "gold") || (s.class == "" && s.kind != "retract"):
		return false
	default:
		key := pair{name{project, e.Task}, e.Worker}
		h.said[key] = append(h.said[key], s)
	}
	return true
}

func isSafeDeletion(e *event, record *kgo.Record) bool {
	if e.Task != "" {
		return e.Worker == "" && e.Label == nil && e.ID == ""
	}
	var fields map[string]any
	err := json.Unmarshal(record.Value, &fields)
	delete(fields, "time")
	return err == nil && e.Project != "" && len(fields) == 2
}

// latest returns the last of a project's statements that its deletions have left, if there is one.
func (h *labelHistory) latest(project string, statements []statement) (latest statement) {
	for _, s := range statements {
		if !s.deletedBy(h.deletions[name{project: project}]) && s.after(latest) {
			latest = s
		}
	}
	return latest
}

func (h *labelHistory) conclude(want *expected) {
	for worker, bans := range h.bans {
		ban := h.latest(worker.project, bans)
		want.banned[worker] = ban.kind == "ban" && !ban.erasedBy(h.erasures[worker])
	}
	for worker := range h.erasures {
		want.erasedWorkers[worker] = true
	}
	for project, settings := range h.declared {
		if settings.deletedBy(h.deletions[name{project: project}]) {
			delete(h.declared, project)
		}
	}
	for key := range h.said {
		worker := name{key.task.project, key.worker}
		switch latest := h.standing(key, want); latest.kind {
		case "gold":
			want.answers[key] = latest.class
			want.tasks[key.task] += 0 // gold alone gives a result
		case "label":
			if want.workers[worker]++; !want.banned[worker] {
				want.answers[key] = latest.class
				want.tasks[key.task]++
			}
		}
	}
}

// standing returns a pair's statement that counts. It notes dead letters, and workers who came back.
func (h *labelHistory) standing(key pair, want *expected) (latest statement) {
	project, worker := key.task.project, name{key.task.project, key.worker}
	deletions := slices.Concat(h.deletions[name{project: project}], h.deletions[key.task])
	var earlier []statement
	for _, s := range slices.SortedFunc(slices.Values(h.said[key]), statement.compare) {
		repeats := s.own != 0 && slices.ContainsFunc(earlier, func(first statement) bool {
			return first.own == s.own && first.kind == s.kind && first.class == s.class && first.id == s.id
		})
		erased := s.erasedBy(h.erasures[worker])
		if !repeats && !erased {
			delete(want.erasedWorkers, worker)
		}
		if s.deletedBy(deletions) {
			continue
		}
		earlier = append(earlier, s)
		withdrawn := s.micros <= h.latest(project, h.withdrawals[name{project, s.id}]).micros
		if classes := h.declared[project].classes; classes != nil && s.kind != "retract" && !slices.Contains(classes, s.class) {
			want.deadLetters[s.place] = fmt.Sprintf("%q", s.class)
		} else if !repeats && !erased && !withdrawn {
			latest = s
		}
	}
	return latest
}
