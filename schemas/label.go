package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DefaultProject holds the labels that name no project.
const DefaultProject = "default"

// Kind says what an event does.
type Kind uint8

// The kinds of event. A session is a KindLabel, meaning an observation, or a KindErase.
const (
	KindLabel    Kind = iota // a worker's answer to a task
	KindGold                 // a task's known class
	KindRetract              // withdraws an answer, by task and worker or by id
	KindBan                  // stops counting a worker's answers
	KindUnban                // counts them again
	KindErase                // forgets a worker
	KindSettings             // replaces a project's settings
	KindDelete               // removes a task, or with no task a project
)

var kindNames = []string{"label", "gold", "retract", "ban", "unban", "erase", "settings", "delete"}

func (k Kind) String() string { return kindNames[k] }

// Label is an event on the labels topic.
type Label struct {
	Project string
	Task    string
	Worker  string
	// Class is the answer, unless Multi is set.
	Class string
	// ID names the annotation, so that a repeat is ignored and a retraction can find it.
	ID string
	// Group is shared by related workers, such as prompts of one language model.
	Group string
	// Choices is a multi-label answer: the classes that apply, perhaps none.
	Choices  []string
	Settings *ProjectSettings
	Timing
	Kind  Kind
	Multi bool
}

// Set gives the field of that JSON name a value written as text. It ignores unknown names.
func (l *Label) Set(name, text string) error {
	switch name {
	case "project":
		l.Project = text
	case "task":
		l.Task = text
	case "worker":
		l.Worker = text
	case "label":
		l.Class = text
	case "id":
		l.ID = text
	case "group":
		l.Group = text
	case "time":
		return l.parseTime(strings.TrimSpace(text))
	case "kind":
		kind := slices.Index(kindNames, cmp.Or(strings.ToLower(strings.TrimSpace(text)), "label"))
		if kind < 0 {
			return fmt.Errorf("kind %q is not one of %s", excerpt(text), strings.Join(kindNames, ", "))
		}
		l.Kind = Kind(kind)
	}
	return nil
}

// Validate tidies the event's text, fills in the default project, and reports the first fault.
func (l *Label) Validate() error {
	answers := l.Kind == KindLabel || l.Kind == KindGold
	retractsPair := l.Kind == KindRetract && strings.TrimSpace(l.ID) == ""
	needsWorker := retractsPair || l.Kind == KindLabel || l.Kind == KindBan || l.Kind == KindUnban || l.Kind == KindErase
	if err := cmp.Or(
		checkID("task", &l.Task, answers || retractsPair),
		checkID("worker", &l.Worker, needsWorker),
		checkID("project", &l.Project, false),
		checkID("id", &l.ID, false),
		checkID("group", &l.Group, false),
	); err != nil {
		return err
	}
	if l.Kind == KindDelete {
		if err := l.validateDeletion(); err != nil {
			return err
		}
	}
	l.Project = cmp.Or(l.Project, DefaultProject)
	switch {
	case answers:
		return l.validateAnswer()
	case l.Kind == KindErase && l.Task != "":
		return errors.New("erase forgets all of a worker's answers, so it cannot name a task; retract withdraws one answer")
	case l.Kind == KindSettings && l.Settings == nil:
		return missing("settings")
	case l.Kind == KindSettings:
		return l.Settings.Validate()
	}
	return nil
}

func (l *Label) validateAnswer() error {
	if !l.Multi {
		return checkClass(&l.Class)
	}
	if len(l.Choices) > MaxChoices {
		return fmt.Errorf("label lists %d classes; the limit is %d", len(l.Choices), MaxChoices)
	}
	for i := range l.Choices {
		if err := checkClass(&l.Choices[i]); err != nil {
			return err
		}
	}
	return nil
}

// Route implements Event. The project is left out, so that a producer that keys by task
// reaches the right shard directly.
func (l *Label) Route() (key string, everyShard bool) {
	switch l.Kind {
	case KindLabel, KindGold, KindRetract, KindDelete:
		return l.Task, l.Task == ""
	default:
		return "", true
	}
}
