package engagement

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// bucketsTable holds lists of views, under "lane:bucket".
	bucketsTable = "views"
	laneBits     = 8
	laneCount    = 1 << laneBits
	// bucketViews is the most views that a lane's buckets hold on average.
	bucketViews = 32
	// filterWords for each bucket pass one to three new names in a hundred.
	filterWords = 4
)

// lane is the views whose names begin alike. It is a hash table in the archive, whose size
// follows from the shard's count alone. Lanes spill and double at different counts, so that
// no minibatch has much of either to do.
type lane struct {
	recent viewSet
	// filter spares most new views a read of their bucket. It is nil from a restart until the
	// lane's next spill, and for good once the lane is too large.
	filter nameFilter
}

func laneOf(name uint64) int { return int(name >> (64 - laneBits)) }

// spills returns how often a lane has spilled by the time of a count.
func (r *repeats) spills(lane int, count uint64) uint64 {
	return (count + uint64(lane)*r.window/laneCount) / r.window
}

// buckets returns how many a lane has at a count: zero or a power of two.
func (r *repeats) buckets(lane int, count uint64) uint64 {
	views := r.spills(lane, count) * r.window / laneCount
	if views == 0 {
		return 0
	}
	staggered := views * uint64(3*laneCount+2*lane) / (3 * laneCount)
	return 1 << bits.Len64((staggered-1)/bucketViews)
}

func bucketKey(lane int, bucket uint64) string {
	return strconv.Itoa(lane) + ":" + strconv.FormatUint(bucket, 10)
}

func (r *repeats) readBuckets(keys []string) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	lists, err := r.archive.Get(bucketsTable, keys)
	for i, list := range lists {
		if len(list)%seenViewBytes != 0 {
			return nil, damaged(bucketsTable, keys[i])
		}
	}
	return lists, err
}

// findSpilled returns the first views of those names that are in the buckets.
func (r *repeats) findSpilled(views []seenView) (spilled viewSet, err error) {
	if r.stored == 0 {
		return spilled, nil
	}
	var sizes [laneCount]uint64
	for lane := range sizes {
		sizes[lane] = r.buckets(lane, r.stored)
	}
	var names []uint64
	var keys []string
	for _, view := range views {
		lane := laneOf(view.name)
		if view.name != 0 && sizes[lane] > 0 && r.lanes[lane].filter.mayHold(view.name) {
			names, keys = append(names, view.name), append(keys, bucketKey(lane, view.name&(sizes[lane]-1)))
		}
	}
	lists, err := r.readBuckets(keys)
	for i, list := range lists {
		if view, found := findSeenView(list, names[i]); found {
			spilled.add(view)
		}
	}
	return spilled, err
}

// spill is one lane's move of its recent views into its buckets.
type spill struct {
	lane          int
	before, after uint64
	// whole is true if every bucket is read. Otherwise only those that gain a view are.
	whole bool
	read  []uint64
}

// spillDue spills the lanes whose turn has come since the last flush.
func (r *repeats) spillDue(out *processors.Effects) error {
	var due []spill
	var keys []string
	for lane := range r.lanes {
		if r.spills(lane, r.count) > r.spills(lane, r.stored) {
			s := r.planSpill(lane)
			for _, bucket := range s.read {
				keys = append(keys, bucketKey(lane, bucket))
			}
			due = append(due, s)
		}
	}
	lists, err := r.readBuckets(keys)
	if err != nil {
		return err
	}
	for _, s := range due {
		r.spill(s, lists[:len(s.read)], out)
		lists = lists[len(s.read):]
	}
	return nil
}

func (r *repeats) planSpill(lane int) spill {
	s := spill{lane: lane, before: r.buckets(lane, r.stored), after: r.buckets(lane, r.count)}
	s.whole = s.after != s.before || (r.lanes[lane].filter == nil && s.after <= r.filtered)
	if s.whole {
		for bucket := range s.before {
			s.read = append(s.read, bucket)
		}
		return s
	}
	for _, view := range r.lanes[lane].recent.cells {
		if view.name != 0 {
			s.read = append(s.read, view.name&(s.after-1))
		}
	}
	slices.Sort(s.read)
	s.read = slices.Compact(s.read)
	return s
}

// spill stores the buckets that were read, with the lane's recent views added.
func (r *repeats) spill(s spill, lists [][]byte, out *processors.Effects) {
	l, buckets := &r.lanes[s.lane], make(map[uint64][]byte, len(lists))
	add := func(view seenView) {
		bucket := view.name & (s.after - 1)
		list := buckets[bucket]
		if list == nil {
			list = make([]byte, 0, bucketViews*seenViewBytes)
		}
		buckets[bucket] = view.appendTo(list)
		l.filter.add(view.name)
	}
	held := func(name uint64) (found bool) {
		if l.filter.mayHold(name) {
			_, found = findSeenView(buckets[name&(s.after-1)], name)
		}
		return found
	}
	for i, bucket := range s.read {
		buckets[bucket] = lists[i]
	}
	if s.whole {
		l.filter = nil
		if s.after <= r.filtered {
			l.filter = make(nameFilter, s.after*filterWords)
		}
		for bucket := range buckets {
			buckets[bucket] = nil
		}
		for data := range slices.Chunk(slices.Concat(lists...), seenViewBytes) {
			add(decodeSeenView(data))
		}
	}
	for _, view := range l.recent.cells {
		// After a restart, the journal brings back some views that were spilled already.
		if view.name != 0 && !held(view.name) {
			add(view)
		}
	}
	l.recent.clear()
	for bucket, list := range buckets {
		out.Entries = append(out.Entries, schemas.Entry{Table: bucketsTable, Key: bucketKey(s.lane, bucket), Value: list})
	}
}
