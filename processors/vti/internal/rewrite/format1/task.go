package format1

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/classes"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// Tasks visits a project's tasks, each with all its answers.
func (s *Shard) Tasks(name string, part *records.Part, roster *answers.Roster, visit func(string, *model.Task)) error {
	p, found := s.projects[name], int64(0)
	var task model.Task
	err := records.ScanOnce(s.archive, "tasks/"+name, func(key string, record []byte) error {
		task.Reset()
		task.Task = answers.Hash(key)
		r := taskReader{Reader: wire.NewReader(record), shard: s, project: p, roster: roster, task: &task}
		r.result()
		pages := r.belief()
		r.answers()
		if err := r.End(); err != nil {
			return err
		}
		if err := r.readPages(name, key, pages); err != nil {
			return err
		}
		task.CountVotes()
		model.Grade(classes.Kind{}, &task, &task)
		visit(key, &task)
		found++
		return nil
	})
	// Under new stamps, other answers may stand.
	part.Reviewing = part.Reviewing || s.limited
	if err == nil && found != p.records {
		return fmt.Errorf("the store holds %d tasks of project %q on this shard, but its sums are over %d", found, name, p.records)
	}
	return err
}

type taskReader struct {
	wire.Reader
	shard   *Shard
	project *project
	roster  *answers.Roster
	task    *model.Task
}

// spelling reads the number of one.
func (r *taskReader) spelling() (class answers.Class, name string) {
	number := r.Uint()
	if number >= uint64(len(r.project.numbers)) {
		return answers.Class(r.Fail()), ""
	}
	return r.project.numbers[number], r.project.spellings[number]
}

func (r *taskReader) class() answers.Class {
	class, _ := r.spelling()
	return class
}

func (r *taskReader) shares() (shares []model.Share) {
	for range r.Count() {
		shares = append(shares, model.Share{Class: r.class(), Amount: int32(r.Below(math.MaxInt32))})
	}
	return shares
}

func (r *taskReader) probability() int32 { return int32(r.Below(model.Million + 1)) }

func (r *taskReader) result() {
	const multiFlag, goldFlag, disputedFlag = 4, 8, 16
	result, flags := &r.task.Result, r.Uint()
	result.Status = model.Status(flags & 3)
	if result.Status == model.NoResult {
		return
	}
	result.Multi, result.Gold, result.Disputed = flags&multiFlag != 0, flags&goldFlag != 0, flags&disputedFlag != 0
	result.Version, result.Labels = r.Uint(), int(r.Below(math.MaxInt32))
	for range r.Count() {
		class, shown := r.spelling()
		result.Probabilities = append(result.Probabilities, model.Share{Class: class, Amount: r.probability()})
		if shown != "" {
			r.project.Catalog.Classes[class].Shown = shown
			r.project.Totals.Class(uint32(class)).Inferred++
		}
	}
	switch {
	case result.Multi:
		result.Chosen, result.Confidence = int(r.Below(uint64(len(result.Probabilities)+1))), r.probability()
	case len(result.Probabilities) == 0:
		r.Fail()
	default:
		result.Chosen, result.Confidence = 1, result.Probabilities[0].Amount
	}
	result.Difficulty, result.Target = r.probability(), r.probability()
}

// belief returns the pages of a large task.
func (r *taskReader) belief() (pages []uint64) {
	const multiFlag, wideFlag, goldLossFlag, pagedFlag = 1, 2, 4, 8
	flags, posterior, shared, pairs := r.Uint(), r.shares(), r.Int(), r.Int()
	var goldLoss []int64
	for i := 0; i < classes.Temperatures && flags&goldLossFlag != 0; i++ {
		goldLoss = append(goldLoss, r.Int())
	}
	r.task.Belief = classes.NewBelief(posterior, flags&multiFlag != 0, flags&wideFlag != 0, shared, pairs, goldLoss)
	if flags&pagedFlag == 0 {
		return nil
	}
	r.Uint() // the edits since the belief, and the votes in the pages
	r.Uint()
	r.shares()
	page := uint64(0)
	for range r.Count() {
		page += r.Uint()
		pages = append(pages, page)
	}
	return pages
}

func (r *taskReader) readPages(project, task string, pages []uint64) error {
	if len(pages) == 0 {
		return nil
	}
	keys := make([]string, len(pages))
	for i, page := range pages {
		keys[i] = task + "/" + strconv.FormatUint(page, 10)
	}
	stored, err := r.shard.archive.Get("pages/"+project, keys)
	for i := 0; i < len(stored) && err == nil; i++ {
		r.Reader = wire.NewReader(stored[i])
		r.answers()
		err = records.EntryError("pages/"+project, keys[i], r.End())
	}
	return err
}

// The flags of an answer, above two bits each for its form, standing and grade.
const (
	overlapFlag = 1 << (6 + iota)
	timedFlag
	idFlag
	groupFlag
	groupOverlapFlag
)

// answers reads each worker's slot, and each stamp, as its difference from the one before.
func (r *taskReader) answers() {
	var slot uint64
	var stamp schemas.Stamp
	for range r.Count() {
		flags := r.Below(2 * groupOverlapFlag)
		slot += r.Uint()
		stamp.Micros += r.Int()
		stamp.Order += uint64(r.Int())
		a := answers.Answer{Form: answers.Form(flags & 3), Standing: answers.Standing(flags >> 2 & 3)}
		worker, named := r.project.workers[slot]
		if named == (slot == answers.Gold) || a.Form > answers.Retraction || a.Standing > answers.Banned {
			r.Fail()
		}
		a.Worker = r.roster.Number(worker)
		r.content(&a)
		var id uint64
		if flags&idFlag != 0 {
			id = r.Hash()
		}
		a.Origin = r.shard.origin(stamp, id, flags&timedFlag != 0)
		if flags&groupFlag != 0 {
			a.Group = uint32(r.Uint())
		}
		terms := max(wire.Flag(flags&overlapFlag != 0, classes.GroupOwn), wire.Flag(flags&groupOverlapFlag != 0, classes.OverlapTerms))
		for term := range terms {
			a.Terms[term] = int16(binary.LittleEndian.Uint16(r.Fixed(2)))
		}
		r.task.Answers = append(r.task.Answers, a)
	}
}

func (r *taskReader) content(a *answers.Answer) {
	switch a.Form {
	case answers.Single:
		a.Class = r.class()
	case answers.List:
		a.Class, a.Size = answers.Class(len(r.task.Choices)), uint32(r.Count())
		for range a.Size {
			r.task.Choices = append(r.task.Choices, r.class())
		}
	}
}
