package vti

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/processors/vti/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// The reasons for a rejection.
var (
	ErrUndeclaredClass = errors.New("the class is not one that the project declares")
	// ErrTooManyClasses is also the reason for labels that look like free text.
	ErrTooManyClasses = errors.New("the labels look like free text, not classes")
)

// admit turns the minibatch into visits. Events that concern a whole project go first, so
// that the answers beside them are already held to them.
func (s *step) admit() {
	events, rejected := s.batch.Events, len(s.out.Rejected)
	for i := range events {
		if event := &events[i]; !isAnswer(event) {
			s.reject(i, s.admitOrder(i, event))
		}
	}
	s.updateProjects()
	var t *part
	for i := range events {
		if event := &events[i]; isAnswer(event) {
			if t == nil || t.project.name != event.Project {
				t = s.partFor(event.Project)
			}
			s.reject(i, s.admitAnswer(t, event))
		}
	}
	s.updateProjects()
	slices.SortFunc(s.out.Rejected[rejected:], func(a, b processors.Rejection) int { return a.Event - b.Event })
}

// isAnswer reports whether the event says what one worker, or gold, makes of one task.
func isAnswer(event *schemas.Label) bool {
	return event.Kind == schemas.KindLabel || event.Kind == schemas.KindGold ||
		(event.Kind == schemas.KindRetract && event.Task != "" && event.Worker != "")
}

func (s *step) reject(event int, reason error) {
	if reason != nil {
		s.out.Rejected = append(s.out.Rejected, processors.Rejection{Event: event, Reason: reason})
	}
}

func (s *step) partFor(project string) *part {
	t := s.processor.projectNamed(project).partOn(s.shard)
	t.lastEvent = s.processor.steps
	s.touch(t)
	return t
}

func (s *step) updateProjects() {
	for _, t := range s.touched {
		if t.project.unreconciled || len(s.wanted) > 0 {
			t.project.changed()
		}
		if t.totals.Records == 0 {
			t.progress.Rules = t.rules()
		}
	}
}

// admitAnswer keeps an answer of an undeclared class, uncounted, although it rejects it.
// Otherwise what counts would depend on whether the answer or the settings came first.
func (s *step) admitAnswer(t *part, event *schemas.Label) (rejection error) {
	s.arrivals = append(s.arrivals, arrival{})
	answer := &s.arrivals[len(s.arrivals)-1]
	answer.Origin, answer.Group = ledger.OriginOf(event), uint32(ledger.Hash(event.Group))
	switch {
	case event.Kind == schemas.KindRetract:
		answer.Form, answer.Group = ledger.Retraction, 0
	case event.Multi:
		answer.Form, answer.From = ledger.List, uint32(len(s.choices))
		for _, name := range event.Choices {
			class, err := s.admitClass(t, name, event.Stamp, &rejection)
			if err != nil {
				return err
			}
			s.choices = append(s.choices, class)
		}
		slices.Sort(s.choices[answer.From:])
		answer.To = answer.From + uint32(len(slices.Compact(s.choices[answer.From:])))
	default:
		var err error
		if answer.Class, err = s.admitClass(t, event.Class, event.Stamp, &rejection); err != nil {
			return err
		}
	}
	if event.Kind != schemas.KindGold {
		answer.Worker = t.slotOf(event.Worker)
	}
	s.arrive(s.visitNamed(t, event.Task))
	t.changes.events++
	return rejection
}

// admitClass returns the number under which to store a class. It sets rejection if the class
// is undeclared, and fails if the class cannot even be stored.
func (s *step) admitClass(t *part, name string, stamp schemas.Stamp, rejection *error) (ledger.Class, error) {
	j := t.project
	spelling, known := t.byName[name]
	if !known {
		c := j.byKey[schemas.ClassKey(name)]
		if c == nil {
			if err := s.screen(t, name); err != nil {
				return 0, err
			}
		}
		if c != nil && len(t.classes) >= spareSpellings {
			spelling = t.stored(c)
		} else {
			spelling, j.unreconciled = t.addSpelling(name, stamp), true
		}
	}
	if first := &t.catalog.Spellings[spelling].First; stamp.Compare(*first) < 0 {
		*first, t.changes.catalog, j.unreconciled = stamp, true, true
	}
	c := t.classes[spelling]
	if !j.accepts(c) {
		*rejection = undeclared(j, name)
	} else if c.index == model.None {
		s.want(c)
	}
	return t.numbers[c.number].stored, nil
}

// want keeps a class in the model until the step ends.
func (s *step) want(c *class) {
	if !c.wanted {
		c.wanted, s.wanted = true, append(s.wanted, c)
	}
}

func undeclared(j *project, name string) error {
	const listed = 10
	classes := strings.Join(j.settings.Classes[:min(len(j.settings.Classes), listed)], ", ")
	if len(j.settings.Classes) > listed {
		classes += ", …"
	}
	return fmt.Errorf("label %q: %w (%s)", name, ErrUndeclaredClass, classes)
}
