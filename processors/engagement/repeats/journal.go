package repeats

import (
	"math"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	// journalTable holds lists of views, under the number of their page.
	journalTable = "recent-views"
	pageViews    = 256
	pageBytes    = pageViews * seenViewBytes
)

// journal stores the latest views in their order, at one write for a page of them.
type journal struct {
	// count is the number of views ever added, and stored the count at the last flush.
	count, stored uint64
	// oldest is the first page in the archive.
	oldest uint64
	// tail runs from the start of the page that was last stored unfinished.
	tail []byte
}

func (j *journal) add(view seenView) {
	j.tail = view.appendTo(j.tail)
	j.count++
}

// flush stores the new views, and deletes those before the last window, which every lane has spilled.
func (j *journal) flush(window uint64, out *processors.Effects) {
	if j.stored == j.count {
		return
	}
	page := j.stored / pageViews
	keepFrom := max(j.oldest, (j.count-min(window, j.count))/pageViews)
	for old := j.oldest; old < keepFrom && old*pageViews < j.stored; old++ {
		out.Entries = append(out.Entries, pageEntry(old, nil))
	}
	for views := range slices.Chunk(j.tail, pageBytes) {
		if page >= keepFrom {
			out.Entries = append(out.Entries, pageEntry(page, out.Keep(append(out.Bytes, views...))))
		}
		page++
	}
	j.tail = append(j.tail[:0], j.tail[len(j.tail)/pageBytes*pageBytes:]...)
	j.stored, j.oldest = j.count, keepFrom
}

func pageEntry(page uint64, views []byte) schemas.Entry {
	return schemas.Entry{Table: journalTable, Key: strconv.FormatUint(page, 10), Value: views}
}

func (j *journal) load(archive processors.Archive, visit func(number uint64, view seenView)) error {
	j.oldest = math.MaxUint64
	err := processors.ScanAll(archive, journalTable, func(key string, views []byte) error {
		page, err := strconv.ParseUint(key, 10, 48)
		if err != nil || len(views)%seenViewBytes != 0 || len(views) > pageBytes {
			return damaged(journalTable, key)
		}
		number := page * pageViews
		for data := range slices.Chunk(views, seenViewBytes) {
			visit(number, decodeSeenView(data))
			number++
		}
		if number > j.count {
			j.count = number
			j.tail = slices.Clone(views[:len(views)%pageBytes])
		}
		j.oldest = min(j.oldest, page)
		return nil
	})
	j.stored, j.oldest = j.count, min(j.oldest, j.count/pageViews)
	const mostPages = 1 << 16
	if err == nil && j.count/pageViews-j.oldest > mostPages {
		return damaged(journalTable, strconv.FormatUint(j.oldest, 10))
	}
	return err
}
