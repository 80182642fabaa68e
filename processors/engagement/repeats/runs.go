package repeats

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/internal/bloom"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// runsTable describes each run, under "lane:depth": the journal's count when it was written,
	// its size and its filter, as little-endian uint64s.
	runsTable = "view-runs"
	// bucketsTable holds lists of views, under "lane:depth:bucket".
	bucketsTable = "views"
	// bucketViews is the most views that a run's buckets hold on average.
	bucketViews = 64
	// viewsPerWord gives a filter two bytes a view.
	viewsPerWord = 4
	// maxDepth is beyond what the least ratio allows.
	maxDepth = 128
)

// run is a hash table of views in the archive. It is written once, and read until it is merged.
type run struct {
	// depth is the run's place in its lane, where 0 is the oldest and largest.
	lane, depth int
	size        int
	// filter spares nearly every new view a read of its bucket. A very large run has none.
	filter bloom.Filter
}

func (r *run) buckets() int { return (r.size + bucketViews - 1) / bucketViews }

func bucketOf(name uint64, buckets int) int { return int(uint64(uint32(name)) * uint64(buckets) >> 32) }

func (r *run) key() string { return strconv.Itoa(r.lane) + ":" + strconv.Itoa(r.depth) }

func (r *run) bucketKey(bucket int) string {
	return strconv.Itoa(r.lane) + ":" + strconv.Itoa(r.depth) + ":" + strconv.Itoa(bucket)
}

// bucketKeys returns the keys of all the runs' buckets.
func bucketKeys(runs []run) (keys []string) {
	for _, run := range runs {
		for bucket := range run.buckets() {
			keys = append(keys, run.bucketKey(bucket))
		}
	}
	return keys
}

// fill makes a new run hold the views, and appends its entries.
func (r *run) fill(entries []schemas.Entry, views iter.Seq[seenView], limits limits, count uint64) []schemas.Entry {
	for range views {
		r.size++
	}
	if r.size <= limits.filtered {
		r.filter = make(bloom.Filter, (r.size+viewsPerWord-1)/viewsPerWord)
	}
	sizes := make([]int, r.buckets())
	for view := range views {
		sizes[bucketOf(view.name, len(sizes))] += seenViewBytes
		r.filter.Add(view.name)
	}
	lists, room := make([][]byte, len(sizes)), make([]byte, r.size*seenViewBytes)
	for bucket, size := range sizes {
		if size > 0 {
			lists[bucket], room = room[:0:size], room[size:]
		}
	}
	for view := range views {
		list := &lists[bucketOf(view.name, len(lists))]
		*list = view.appendTo(*list)
	}
	for bucket, list := range lists {
		entries = append(entries, schemas.Entry{Table: bucketsTable, Key: r.bucketKey(bucket), Value: list})
	}
	value := make([]byte, 0, 16+8*len(r.filter))
	value = binary.LittleEndian.AppendUint64(value, count)
	value = binary.LittleEndian.AppendUint64(value, uint64(r.size))
	for _, word := range r.filter {
		value = binary.LittleEndian.AppendUint64(value, word)
	}
	return append(entries, schemas.Entry{Table: runsTable, Key: r.key(), Value: value})
}

// remove appends the deletions of the run's entries.
func (r *run) remove(entries []schemas.Entry) []schemas.Entry {
	for bucket := range r.buckets() {
		entries = append(entries, schemas.Entry{Table: bucketsTable, Key: r.bucketKey(bucket)})
	}
	return append(entries, schemas.Entry{Table: runsTable, Key: r.key()})
}

func (m *Memory) loadRuns() error {
	err := processors.ScanAll(m.archive, runsTable, func(key string, value []byte) error {
		var r run
		words := make([]uint64, len(value)/8)
		_, keyErr := fmt.Sscanf(key, "%d:%d", &r.lane, &r.depth)
		_, err := binary.Decode(value, binary.LittleEndian, words)
		if keyErr != nil || uint(r.lane) >= laneCount || uint(r.depth) >= maxDepth ||
			err != nil || len(value)%8 != 0 || len(words) < 2 || words[1] >= 1<<31 {
			return damaged(runsTable, key)
		}
		r.size, r.filter = int(words[1]), words[2:]
		lane := &m.lanes[r.lane]
		lane.runs = append(lane.runs, make([]run, max(r.depth+1-len(lane.runs), 0))...)
		lane.runs[r.depth] = r
		lane.spilledAt = max(lane.spilledAt, words[0])
		return nil
	})
	for number := range m.lanes {
		depth := slices.IndexFunc(m.lanes[number].runs, func(r run) bool { return r.size == 0 })
		if err == nil && depth >= 0 {
			return damaged(runsTable, (&run{lane: number, depth: depth}).key())
		}
	}
	return err
}

func (m *Memory) readBuckets(keys []string) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	lists, err := m.archive.Get(bucketsTable, keys)
	for i, list := range lists {
		if len(list)%seenViewBytes != 0 {
			return nil, damaged(bucketsTable, keys[i])
		}
	}
	return lists, err
}
