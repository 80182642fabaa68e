package schemas

import (
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

// A deletion with no task removes a whole project, so no slip may turn another event into one.

// ErrUnnamedProject refuses a project's deletion that would fall on the default project.
var ErrUnnamedProject = errors.New(`delete needs a task, or else the project to delete, even if that is "default"`)

// ErrNotOnlyProject refuses a project's deletion that may be a task's, with the task empty or misspelt.
var ErrNotOnlyProject = errors.New("delete has no task, so it would remove a whole project, and then it can have only kind, project and time")

// Deletes implements Event.
func (l *Label) Deletes() bool { return l.Kind == KindDelete }

// Deletes implements Event.
func (*Session) Deletes() bool { return false }

// DeletesProject reports whether the event is the deletion of a whole project.
func (l *Label) DeletesProject() bool { return l.Kind == KindDelete && l.Task == "" }

func (l *Label) validateDeletion() error {
	switch {
	case l.Worker != "":
		return errors.New("delete removes a task or a project, so it cannot name a worker; retract withdraws one answer, and erase forgets a worker")
	case l.Class != "" || l.Multi:
		return errors.New("delete removes a task or a project, so it cannot have a label; retract withdraws one answer")
	case l.ID != "":
		return errors.New("delete removes a task or a project, so it cannot have an id; retract withdraws an annotation")
	case l.Task == "" && l.Project == "":
		return ErrUnnamedProject
	}
	return nil
}

// checkOnlyProject looks at the keys of a project's deletion, since decoding drops the empty and the unknown.
func checkOnlyProject(data []byte) error {
	return decodeObject(data, func(d *jx.Decoder, name string) error {
		if name != "kind" && name != "project" && name != "time" {
			return fmt.Errorf("%w, not %q", ErrNotOnlyProject, excerpt(name))
		}
		return malformed(d.Skip())
	})
}
