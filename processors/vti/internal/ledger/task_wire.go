package ledger

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// MaxSpellings bounds a shard's catalog: the classes, in all the ways they were written.
const MaxSpellings = 8 * schemas.MaxClasses

// The flags of a belief.
const (
	multiFlag = 1 << iota
	wideFlag
	goldLossFlag
	pagedFlag
)

// The flags of an answer, above two bits each for its form, standing and grade. The rare
// ones come last, so that most answers need one byte.
const (
	overlapFlag = 1 << (6 + iota)
	timedFlag
	idFlag
	groupFlag
	groupOverlapFlag
	aheadFlag
)

// AppendTo appends the record. Of a large task's answers it takes only gold; see AppendPage.
func (t *Task) AppendTo(buf []byte) []byte {
	paged := len(t.Pages) > 0
	buf = appendUint(t.Result.appendTo(buf), flag(t.Multi, multiFlag)|flag(t.Wide, wideFlag)|
		flag(len(t.GoldLoss) > 0, goldLossFlag)|flag(paged, pagedFlag))
	buf = appendInt(appendInt(appendShares(buf, t.Posterior), t.Shared), t.Pairs)
	for _, loss := range t.GoldLoss {
		buf = appendInt(buf, loss)
	}
	if !paged {
		return t.appendAnswers(buf, t.Answers)
	}
	var votes Votes
	t.CountVotes(&votes)
	buf = appendShares(appendUint(appendUint(buf, t.Unfitted), votes.Answers), votes.Classes)
	buf = appendUint(buf, len(t.Pages))
	previous := uint32(0)
	for _, page := range t.Pages {
		buf, previous = appendUint(buf, page-previous), page
	}
	return t.appendAnswers(buf, t.Answers[:t.FirstOf(GoldSlot+1)])
}

// Decode replaces the task with a record whose classes are all under the limit. No bytes
// are a new task. A large task's pages are left unloaded.
func (t *Task) Decode(data []byte, classes int) error {
	t.Reset()
	if len(data) == 0 {
		return nil
	}
	r := reader{data: data}
	r.result(&t.Result, classes)
	flags := r.small()
	t.Multi, t.Wide = flags&multiFlag != 0, flags&wideFlag != 0
	t.Posterior, t.Shared, t.Pairs = r.shares(t.Posterior, classes), r.int(), r.int()
	if flags&goldLossFlag != 0 {
		for range model.Temperatures {
			t.GoldLoss = append(t.GoldLoss, int32(r.int()))
		}
	}
	if flags&pagedFlag != 0 {
		t.Unfitted, t.Unloaded.Answers = int(r.below(math.MaxInt32)), int(r.below(math.MaxInt32))
		t.Unloaded.Classes = r.shares(t.Unloaded.Classes, classes)
		page := uint32(0)
		for range r.count() {
			page += uint32(r.uint())
			t.Pages = append(t.Pages, page)
		}
	}
	r.answers(t, classes)
	return r.end()
}

// appendAnswers writes each worker and stamp as its difference from the one before.
func (t *Task) appendAnswers(buf []byte, answers []Answer) []byte {
	buf = appendUint(buf, len(answers))
	var worker uint32
	var stamp schemas.Stamp
	for i := range answers {
		a := &answers[i]
		flags := uint64(a.Form) | uint64(a.Standing)<<2 | uint64(a.Grade)<<4 | flag(a.Overlap != Overlap{}, overlapFlag) |
			flag(a.Overlap[model.GroupOwn]|a.Overlap[model.GroupShared] != 0, groupOverlapFlag) |
			flag(a.Timed(), timedFlag) | flag(a.ID != 0, idFlag) | flag(a.Group != 0, groupFlag) | flag(a.clock > 1, aheadFlag)
		buf = appendVaried(appendUint(buf, flags), uint64(a.Worker-worker))
		buf = appendInt(appendInt(buf, a.Stamp.Micros-stamp.Micros), a.Stamp.Order-stamp.Order)
		worker, stamp = a.Worker, a.Stamp
		if a.Form == List {
			buf = appendUint(buf, a.To-a.From)
		}
		for _, class := range t.Named(a) {
			buf = appendUint(buf, class)
		}
		if a.ID != 0 {
			buf = appendHash(buf, a.ID)
		}
		if a.Group != 0 {
			buf = appendUint(buf, a.Group)
		}
		if flags&aheadFlag != 0 {
			buf = appendUint(buf, a.Ahead())
		}
		for _, term := range a.Overlap[:overlapTerms(flags)] {
			buf = binary.LittleEndian.AppendUint16(buf, uint16(term))
		}
	}
	return buf
}

// overlapTerms returns how many of an answer's terms are written. The rest are zero.
func overlapTerms(flags uint64) int {
	if flags&groupOverlapFlag != 0 {
		return model.OverlapTerms
	}
	return int(flag(flags&overlapFlag != 0, model.GroupOwn))
}

func (r *reader) answers(t *Task, classes int) {
	count := r.count()
	t.Answers = slices.Grow(t.Answers, count)
	var worker uint32
	var stamp schemas.Stamp
	for range count {
		flags := r.small()
		worker += uint32(r.uint())
		stamp.Micros += r.int()
		stamp.Order += uint64(r.int())
		t.Answers = t.Answers[:len(t.Answers)+1]
		a := &t.Answers[len(t.Answers)-1]
		*a = Answer{}
		a.Worker, a.Stamp, a.clock = worker, stamp, int64(flag(flags&timedFlag != 0, 1))
		a.Form, a.Standing, a.Grade = Form(flags&3), Standing(flags>>2&3), Grade(flags>>4&3)
		switch a.Form {
		case Single:
			a.Class = r.class(classes)
		case List:
			a.From = uint32(len(t.Choices))
			for range r.count() {
				t.Choices = append(t.Choices, r.class(classes))
			}
			a.To = uint32(len(t.Choices))
		}
		if flags&idFlag != 0 {
			a.ID = r.hash()
		}
		if flags&groupFlag != 0 {
			a.Group = uint32(r.uint())
		}
		if flags&aheadFlag != 0 {
			a.clock = 1 + int64(r.below(math.MaxInt64))
		}
		for term, packed := 0, r.fixed(2*overlapTerms(flags)); len(packed) >= 2; term, packed = term+1, packed[2:] {
			a.Overlap[term] = Packed(binary.LittleEndian.Uint16(packed))
		}
	}
}

func appendShares(buf []byte, shares []Share) []byte {
	buf = appendUint(buf, len(shares))
	for _, share := range shares {
		buf = appendVaried(appendUint(buf, share.Class), uint64(share.Amount))
	}
	return buf
}

func (r *reader) shares(shares []Share, classes int) []Share {
	for range r.count() {
		shares = append(shares, Share{r.class(classes), int32(r.below(math.MaxInt32))})
	}
	return shares
}
