package vti

import (
	"encoding/json"
	"fmt"

	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// An order is an event about more than one answer: settings, a ban, an unban, an erasure or
// a retraction by id. It may overtake the answers it concerns, so it leaves a stamped marker
// that later answers are held to, and a review holds the earlier ones to it.

// maxKnownClasses bounds the classes that one settings event after another can bring.
const maxKnownClasses = 4 * schemas.MaxClasses

func (s *step) admitOrder(index int, event *schemas.Label) error {
	if event.Kind == schemas.KindRetract {
		s.retractByID(event)
		return nil
	}
	t := s.partFor(event.Project)
	if event.Kind == schemas.KindSettings {
		t.changes.events++
		return t.declare(event)
	}
	news := t.mark(event)
	if news {
		t.changes.events++
	}
	// A dated repeat has the stamp of the first, which an earlier format may never have reported.
	if event.Kind == schemas.KindErase && (news || event.Dated()) {
		s.out.Erased = append(s.out.Erased, index)
	}
	return nil
}

func (j *project) checkSettings(settings *schemas.ProjectSettings) error {
	total := len(j.known)
	for _, class := range settings.Classes {
		if j.byKey[schemas.ClassKey(class)] == nil {
			total++
		}
	}
	if total > maxKnownClasses {
		return fmt.Errorf("project %q has had %d classes already, and can have no more than %d in its life", j.name, len(j.known), maxKnownClasses)
	}
	return nil
}

// CheckSettings returns the reason for which an event with these settings would be refused now.
func (p *Processor) CheckSettings(project string, settings *schemas.ProjectSettings) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if j := p.projects[project]; j != nil {
		return j.checkSettings(settings)
	}
	return nil
}

func (t *part) declare(event *schemas.Label) error {
	j := t.project
	if err := j.checkSettings(event.Settings); err != nil {
		return err
	}
	encoded, err := json.Marshal(event.Settings)
	if err != nil {
		return err
	}
	t.catalog.Settings.Add(ledger.Claim{Origin: ledger.OriginOf(event), Value: string(encoded)})
	t.changes.catalog, j.unreconciled = true, true
	return nil
}

func (h *holdings) markerAt(hash uint64) *ledger.Marker {
	if h.markers[hash] == nil {
		if h.markers == nil {
			h.markers = map[uint64]*ledger.Marker{}
		}
		h.markers[hash] = &ledger.Marker{}
	}
	return h.markers[hash]
}

// mark records a ban, an unban or an erasure, and reports whether it is news.
func (t *part) mark(event *schemas.Label) bool {
	hash := t.saltedHash(event.Worker)
	marker := t.markerAt(hash)
	if !marker.Add(event.Kind, ledger.OriginOf(event)) {
		return false
	}
	if t.changes.markers == nil {
		t.changes.markers = map[uint64]bool{}
	}
	t.changes.markers[hash] = true
	if w := t.project.workers[event.Worker]; w != nil {
		t.project.rejudge(w)
		if slot, ok := w.slotOn(t.shard); ok {
			t.workers[slot].marker, t.review.owed = marker, true
		}
	}
	return true
}

// retractByID withdraws the answers with the event's id in its project, and in the projects
// of that job's questions. An event with a time spares later answers. One without has only
// the broker's clock, which cannot be compared with the answers' own, so it spares none.
func (s *step) retractByID(event *schemas.Label) {
	key := withdrawalKey(ledger.Hash(event.ID), ledger.Hash(event.Project), ledger.Hash(event.Task))
	retraction := ledger.OriginOf(event)
	retraction.ID = 0 // it is in the key
	if !s.withdraw(key, retraction) {
		return
	}
	for _, t := range s.parts {
		if name := t.project.name; t.totals.Identified == 0 || (name != event.Project && schemas.JobOf(name) != event.Project) {
			continue
		}
		s.touch(t)
		if t.changes.events++; event.Task == "" {
			t.review.owed = true
		} else {
			s.visitNamed(t, event.Task).thorough = true
		}
	}
}

// withdrawalKey takes the hashes of an id, of a project or worker, and of a task or none.
func withdrawalKey(id, scope, task uint64) uint64 { return ledger.Mix(ledger.Mix(id, scope), task) }

// withdraw records a retraction, which reaches every stamp unless it has a time. It reports
// whether that is news.
func (s *step) withdraw(key uint64, retraction ledger.Origin) bool {
	withdrawal, known := s.withdrawals[key]
	if !known {
		withdrawal.Until = ledger.Never
	}
	switch {
	case withdrawal.Until == ledger.Forever:
		return false
	case !retraction.Timed():
		withdrawal = ledger.Withdrawal{Until: ledger.Forever}
	case !withdrawal.Timed.Add(ledger.Claim{Origin: retraction}):
		return false
	}
	if s.withdrawn == nil {
		s.withdrawn = map[uint64]bool{}
	}
	s.withdrawals[key], s.withdrawn[key] = withdrawal, true
	return true
}
