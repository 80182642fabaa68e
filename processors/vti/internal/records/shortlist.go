package records

import (
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/top"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// The respects in which tasks are ranked.
const (
	ByNeed = iota
	ByDifficulty
)

const (
	// ShortlistSize is how many tasks a shortlist names in each respect.
	ShortlistSize = 128
	// SmallPart is the most records that a query reads in full, in place of a shortlist.
	SmallPart = 512
)

// Ranks say how much a task needs a label, and how hard it is. Zero keeps it off the list.
type Ranks = [2]uint8

// RanksOf returns a result's ranks.
func RanksOf(result *model.Result) (ranks Ranks) {
	const step = model.Million / 250
	if result.Status == model.Open {
		ranks[ByNeed] = uint8(1 + (model.Million-result.Confidence)/step)
	}
	if result.Status != model.NoResult {
		ranks[ByDifficulty] = uint8(1 + result.Difficulty/step)
	}
	return ranks
}

// Shortlist names a part's neediest and hardest tasks, so that a query need not read them all.
type Shortlist struct {
	lists [2]top.List[ranked]
	// cut is the rank that a task must pass.
	cut Ranks
	// listed has the tasks that AppendTo wrote.
	listed map[string]bool
}

type ranked struct {
	rank uint8
	task string
}

// NewShortlist returns an empty one.
func NewShortlist() *Shortlist {
	list := top.List[ranked]{Limit: ShortlistSize, Compare: func(a, b ranked) int { return int(b.rank) - int(a.rank) }}
	return &Shortlist{lists: [2]top.List[ranked]{list, list}}
}

// Wants reports whether Offer might list a task with those ranks.
func (s *Shortlist) Wants(ranks Ranks) bool { return ranks[0] > s.cut[0] || ranks[1] > s.cut[1] }

// Offer lists a task if it ranks high enough.
func (s *Shortlist) Offer(task string, ranks Ranks) {
	for by, rank := range ranks {
		if rank > s.cut[by] {
			s.lists[by].Offer(ranked{rank, strings.Clone(task)})
			last, _ := s.lists[by].Last()
			s.cut[by] = last.rank
		}
	}
}

// AppendTo appends the entry's value.
func (s *Shortlist) AppendTo(buf []byte) []byte {
	s.listed = map[string]bool{}
	for by := range s.lists {
		buf = wire.AppendUint(buf, s.lists[by].Len())
		for _, listed := range s.lists[by].Sorted() {
			buf = wire.AppendText(buf, listed.task)
			s.listed[listed.task] = true
		}
	}
	return buf
}

// Lists reports whether AppendTo wrote a task that still ranks high enough.
func (s *Shortlist) Lists(task string, ranks Ranks) bool {
	return (ranks[0] >= max(s.cut[0], 1) || ranks[1] >= max(s.cut[1], 1)) && s.listed[task]
}

// DecodeShortlist returns the tasks listed in each respect. No bytes list none.
func DecodeShortlist(data []byte) (tasks [2][]string, err error) {
	if data == nil {
		return tasks, nil
	}
	r := wire.NewReader(data)
	for by := range tasks {
		for range r.Count() {
			tasks[by] = append(tasks[by], r.Text())
		}
	}
	return tasks, r.End()
}
