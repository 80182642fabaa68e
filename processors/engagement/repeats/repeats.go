// Package repeats remembers every named view of a shard, in bounded memory, to know it when it
// comes again.
//
// It is a log-structured merge tree. A new view goes to a set in memory and to a journal. The
// names are divided into lanes, and each lane in turn spills its set into a run in the archive.
package repeats

import (
	"cmp"
	"fmt"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// Novelty is what a view turns out to be.
type Novelty uint8

// The novelties.
const (
	FirstSeen Novelty = iota
	Repeated
	// Contradicted is a repeat that differs from the first view of its name.
	Contradicted
)

// Memory holds the views of one shard.
type Memory struct {
	archive processors.Archive
	limits
	lanes   [laneCount]lane
	journal journal
	format1 format1Sessions

	// views is reusable room for Admit.
	views []seenView
	// warmed is never read. See interest.Row.Warm.
	warmed uint64
}

// limits bound a shard's memory. The stored form does not depend on them.
type limits struct {
	// window is how many views the shard takes between two spills of a lane.
	window uint64
	// filtered is the size of the largest run that has a filter.
	filtered int
}

func limitsOf(shards int) limits {
	const recentViews, filteredViews = 1 << 19, 1 << 25
	return limits{
		window:   uint64(min(max(recentViews/shards, 1<<15), 1<<17)),
		filtered: filteredViews / laneCount / shards,
	}
}

// Open reads the memory of one of so many shards. With no archive, every view stays in the process.
func Open(archive processors.Archive, shards int) (*Memory, error) {
	m := &Memory{archive: archive, limits: limitsOf(shards)}
	if archive == nil {
		return m, nil
	}
	if err := m.loadRuns(); err != nil {
		return nil, err
	}
	return m, cmp.Or(m.journal.load(archive, m.recall), m.format1.load(archive))
}

// recall takes a view from the journal, unless its lane has spilled it.
func (m *Memory) recall(number uint64, view seenView) {
	if lane := m.laneOf(view); number >= lane.spilledAt {
		lane.recent.add(view)
	}
}

// Admit appends each event's novelty, and remembers the new ones. It reads the archive once,
// unless thousands of the events are old repeats.
func (m *Memory) Admit(novelties []Novelty, events []schemas.Session, out *processors.Effects) ([]Novelty, error) {
	m.views = m.views[:0]
	named := 0
	for i := range events {
		m.views = append(m.views, seenViewOf(&events[i]))
		if m.views[i].name != 0 {
			named++
		}
	}
	spills := m.planSpills(named)
	spilled, err := m.read(m.probes(), spills)
	if err != nil {
		return nil, fmt.Errorf("reading the names of earlier views: %w", err)
	}
	for i, view := range m.views {
		if i%warmViews == 0 {
			m.warm(m.views[i:min(i+warmViews, len(m.views))])
		}
		switch {
		case view.name == 0:
			novelties = append(novelties, FirstSeen)
		case m.format1.has(&events[i]):
			novelties = append(novelties, Repeated)
		default:
			novelties = append(novelties, m.add(view, &spilled))
		}
	}
	for i := range spills {
		m.spill(&spills[i], out)
	}
	m.journal.flush(m.window, out)
	m.format1.expire(m.journal.count, out)
	return novelties, nil
}

// warmViews is how many views are warmed at a time.
const warmViews = 64

// warm reads where the views will go. In a loop of their own, the cache misses overlap.
func (m *Memory) warm(views []seenView) {
	var sum uint64
	for _, view := range views {
		if cells := m.laneOf(view).recent.cells; len(cells) > 0 {
			sum += cells[view.name&uint64(len(cells)-1)].name
		}
	}
	m.warmed = sum
}

func (m *Memory) add(view seenView, spilled *viewSet) Novelty {
	recent := &m.laneOf(view).recent
	first, found := recent.find(view.name)
	if !found {
		first, found = spilled.find(view.name)
	}
	switch {
	case found && first == view:
		return Repeated
	case found:
		return Contradicted
	}
	recent.add(view)
	if m.archive != nil {
		m.journal.add(view)
	}
	return FirstSeen
}

func damaged(table, key string) error {
	return fmt.Errorf("entry %q of table %s is damaged", key, table)
}
