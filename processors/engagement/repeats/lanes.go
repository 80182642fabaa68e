package repeats

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
)

const (
	laneBits  = 8
	laneCount = 1 << laneBits
)

// lane is the views whose names begin alike. Lanes spill and merge at different counts, so that
// no minibatch has much of either to do.
type lane struct {
	recent viewSet
	// runs fall in size by a ratio, so there are few, and each view is rewritten seldom.
	runs []run
	// spilledAt is the journal's count at the last spill.
	spilledAt uint64
}

func (m *Memory) laneOf(view seenView) *lane { return &m.lanes[view.name>>(64-laneBits)] }

// spill is the merging of a lane's recent views, and its runs from some depth on, into one run.
type spill struct {
	lane, depth int
	// keys are of those runs' buckets, and lists are their values.
	keys  []string
	lists [][]byte
}

// planSpills returns the spills that are due if so many more views come.
func (m *Memory) planSpills(coming int) (spills []spill) {
	if m.archive == nil || coming == 0 {
		return nil
	}
	for number := range m.lanes {
		lane, phase := &m.lanes[number], uint64(number)*m.window/laneCount
		if (m.journal.count+uint64(coming)+phase)/m.window == (lane.spilledAt+phase)/m.window {
			continue
		}
		depth, size := len(lane.runs), lane.recent.size+coming/laneCount
		for above := depth - 1; above >= 0; above-- {
			if float64(lane.runs[above].size) <= m.ratio(&lane.runs[above])*float64(size) {
				depth = above
			}
			size += lane.runs[above].size
		}
		spills = append(spills, spill{lane: number, depth: depth, keys: bucketKeys(lane.runs[depth:])})
	}
	return spills
}

// ratio returns how many times the later views a run must hold to stay unmerged.
func (m *Memory) ratio(r *run) float64 {
	// Lanes are of one size, so with one ratio they would all merge their largest runs at once.
	// Neighbours spill in the same minibatch, and so their ratios are the furthest apart.
	spread := float64(bits.Reverse8(uint8(r.lane))) / laneCount
	if r.size > m.filtered {
		return 2 + 2*spread // each such run costs every view a read
	}
	return 0.2 + 0.4*spread
}

func (m *Memory) spill(s *spill, out *processors.Effects) {
	lane := &m.lanes[s.lane]
	lane.spilledAt = m.journal.count
	if lane.recent.size == 0 {
		return
	}
	// The new run has at least the buckets of the one at its depth, and so replaces them all.
	for depth := s.depth + 1; depth < len(lane.runs); depth++ {
		out.Entries = lane.runs[depth].remove(out.Entries)
	}
	merged := run{lane: s.lane, depth: s.depth}
	out.Entries = merged.fill(out.Entries, lane.viewsWith(s.lists), m.limits, lane.spilledAt)
	lane.runs = append(slices.Delete(lane.runs, s.depth, len(lane.runs)), merged)
	lane.recent = viewSet{} // were the cells kept, every lane would in time have those of its busiest window
}

// viewsWith yields the lane's recent views and those in the lists.
func (l *lane) viewsWith(lists [][]byte) iter.Seq[seenView] {
	return func(yield func(seenView) bool) {
		for _, list := range lists {
			for ; len(list) > 0; list = list[seenViewBytes:] {
				if !yield(decodeSeenView(list)) {
					return
				}
			}
		}
		for _, view := range l.recent.cells {
			if view.name != 0 && !yield(view) {
				return
			}
		}
	}
}

// probe is a run that may hold a name.
type probe struct {
	name uint64
	run  *run
}

func (m *Memory) probes() (probes []probe) {
	for _, view := range m.views {
		runs := m.laneOf(view).runs
		for i := range runs {
			if view.name != 0 && !runs[i].filter.Lacks(view.name) {
				probes = append(probes, probe{view.name, &runs[i]})
			}
		}
	}
	return probes
}

// read returns the views that the probes find, and fills in the spills' lists.
func (m *Memory) read(probes []probe, spills []spill) (found viewSet, err error) {
	// A file that is sent again probes for every view, and its buckets must not all be held at once.
	const mostProbes = 8192
	for ; len(probes) > mostProbes; probes = probes[mostProbes:] {
		if _, err := m.readOnce(probes[:mostProbes], nil, &found); err != nil {
			return found, err
		}
	}
	var keys []string
	for _, s := range spills {
		keys = append(keys, s.keys...)
	}
	lists, err := m.readOnce(probes, keys, &found)
	for i := 0; i < len(spills) && err == nil; i++ {
		count := len(spills[i].keys)
		spills[i].lists, lists = lists[:count], lists[count:]
	}
	return found, err
}

// readOnce adds what the probes find to a set, and returns the buckets of the keys.
func (m *Memory) readOnce(probes []probe, keys []string, found *viewSet) ([][]byte, error) {
	wanted := len(keys)
	for _, probe := range probes {
		keys = append(keys, probe.run.bucketKey(bucketOf(probe.name, probe.run.buckets())))
	}
	lists, err := m.readBuckets(keys)
	if err != nil {
		return nil, err
	}
	for i, list := range lists[wanted:] {
		if view, ok := findSeenView(list, probes[i].name); ok {
			found.add(view)
		}
	}
	return lists[:wanted], nil
}
