package engagement

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// journalTable is a ring of pages, each the number of its first view and then the views.
	journalTable = "recent-views"
	pageViews    = 128
	// recentViews is how many views a shard takes between two spills of a lane.
	recentViews = 1 << 17
	// filteredViews is how many views, over all shards, have filters: two bytes each at most.
	filteredViews = 1 << 26
)

// repeats remembers every named view of a shard, in bounded memory.
//
// A new view goes to a set in memory and to a journal, which costs one write for many. The
// names are divided into lanes, and each lane in turn spills its set into buckets in the
// archive; see lane. With no archive, nothing spills.
type repeats struct {
	archive processors.Archive
	// window is recentViews, and filtered the most buckets that a lane keeps a filter for.
	window, filtered uint64
	lanes            []lane
	// count is the number of views ever added, and stored the count at the last flush.
	count, stored uint64
	// unsaved runs from the start of the page that was last stored unfinished.
	unsaved []seenView
	format1 format1Sessions

	// views is reusable room for admit.
	views []seenView
	// warmed is never read. See interest.Row.Warm.
	warmed uint64
}

func newRepeats(archive processors.Archive, shards int) *repeats {
	r := &repeats{archive: archive, window: recentViews, lanes: make([]lane, laneCount)}
	r.filtered = filteredViews / bucketViews / laneCount / uint64(shards)
	return r
}

// novelty is what a view turns out to be.
type novelty uint8

const (
	firstSeen novelty = iota
	repeated
	// contradicted is a repeat that differs from the first view of its name.
	contradicted
)

// admit appends each event's novelty, and remembers the new ones.
func (r *repeats) admit(novelties []novelty, events []schemas.Session) ([]novelty, error) {
	r.views = r.views[:0]
	for i := range events {
		r.views = append(r.views, seenViewOf(&events[i]))
	}
	spilled, err := r.findSpilled(r.views)
	if err != nil {
		return nil, err
	}
	for i, view := range r.views {
		if i%warmViews == 0 {
			r.warm(r.views[i:min(i+warmViews, len(r.views))])
		}
		novelty := firstSeen
		if view.name != 0 && r.format1.has(&events[i]) {
			novelty = repeated
		} else if view.name != 0 {
			novelty = r.add(view, &spilled)
		}
		novelties = append(novelties, novelty)
	}
	return novelties, nil
}

// warmViews is how many views are warmed at a time.
const warmViews = 64

// warm reads where the views will go. In a loop of their own, the cache misses overlap.
func (r *repeats) warm(views []seenView) {
	var sum uint64
	for _, view := range views {
		if cells := r.lanes[laneOf(view.name)].recent.cells; len(cells) > 0 {
			sum += cells[view.name&uint64(len(cells)-1)].name
		}
	}
	r.warmed = sum
}

func (r *repeats) add(view seenView, spilled *viewSet) novelty {
	recent := &r.lanes[laneOf(view.name)].recent
	first, found := recent.find(view.name)
	if !found {
		first, found = spilled.find(view.name)
	}
	switch {
	case found && first == view:
		return repeated
	case found:
		return contradicted
	}
	recent.add(view)
	if r.count++; r.archive != nil {
		r.unsaved = append(r.unsaved, view)
	}
	return firstSeen
}

func (r *repeats) flush(out *processors.Effects) error {
	if r.stored == r.count {
		return nil
	}
	r.flushJournal(out)
	r.format1.expire(r.count, out)
	err := r.spillDue(out)
	r.stored = r.count
	return err
}

// flushJournal keeps a window of views, since every lane has spilled those before.
func (r *repeats) flushJournal(out *processors.Effects) {
	ringPages, lastPage := r.window/pageViews+1, (r.count-1)/pageViews
	first := r.count - uint64(len(r.unsaved))
	for page := range slices.Chunk(r.unsaved, pageViews) {
		// Pages that the ring has already overwritten are left out, so that no key comes twice.
		if first/pageViews+ringPages > lastPage {
			buf := binary.LittleEndian.AppendUint64(out.Bytes, first)
			for _, view := range page {
				buf = view.appendTo(buf)
			}
			key := strconv.FormatUint(first/pageViews%ringPages, 10)
			out.Entries = append(out.Entries, schemas.Entry{Table: journalTable, Key: key, Value: out.Keep(buf)})
		}
		first += pageViews
	}
	r.unsaved = append(r.unsaved[:0], r.unsaved[len(r.unsaved)-int(r.count%pageViews):]...)
}

func (r *repeats) load() error {
	var last []seenView
	err := processors.ScanAll(r.archive, journalTable, func(key string, value []byte) error {
		size := len(value) - 8
		if size <= 0 || size%seenViewBytes != 0 || size > pageViews*seenViewBytes {
			return damaged(journalTable, key)
		}
		first := binary.LittleEndian.Uint64(value)
		if first%pageViews != 0 || first > math.MaxUint32*pageViews {
			return damaged(journalTable, key)
		}
		var page []seenView
		for data := range slices.Chunk(value[8:], seenViewBytes) {
			view := decodeSeenView(data)
			r.lanes[laneOf(view.name)].recent.add(view)
			page = append(page, view)
		}
		if end := first + uint64(len(page)); end > r.count {
			r.count, last = end, page
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.unsaved, r.stored = last[:r.count%pageViews], r.count
	return r.format1.load(r.archive)
}

func damaged(table, key string) error {
	return fmt.Errorf("entry %q of table %s is damaged", key, table)
}
