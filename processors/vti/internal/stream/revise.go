package stream

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// revision is a record as it was, and as it is becoming.
type revision struct {
	key string
	// record points into the cache, and lasts until anything is stored.
	record      []byte
	before, now model.Task
	// edits counts the changes in which answers count. changed is true if the task adds anything else to the sums.
	edits   int
	changed bool
}

// fewAnswers is the most for which every edit replaces the belief. A larger task's must also have moved.
const fewAnswers = 64

// readTasks brings in the visited tasks that may be only in the archive.
func (st *step) readTasks(turns []*turn) error {
	var lookups []schemas.Lookup
	var readers []*turn
	for _, t := range turns {
		if t.wasResident {
			continue
		}
		keys := make([]string, len(t.visits))
		for i := range t.visits {
			keys[i] = t.visits[i].task
		}
		if lookup := t.missing(keys); len(lookup.Keys) > 0 {
			lookups, readers = append(lookups, lookup), append(readers, t)
		}
	}
	err := processors.GetAll(st.shard.Archive, lookups)
	for i := 0; i < len(readers) && err == nil; i++ {
		err = readers[i].keepAll(&lookups[i])
	}
	return err
}

func (t *turn) reviseAll() error {
	if len(t.visits) == 0 {
		return nil
	}
	if err := t.loadVoters(); err != nil {
		return err
	}
	t.view.Voter = t.voter
	t.room.inference.Use(&t.view)
	for run := range slices.Chunk(t.visits, model.WarmRun) {
		t.warm(run)
		for i := range run {
			if err := t.revise(&run[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// warm is model.Inference.Warm for the workers of some visits' arrivals.
func (t *turn) warm(visits []visit) {
	const most = 8 * model.WarmRun
	arrivals, workers := &t.room.arrivals, t.room.coming[:0]
	for i := range visits {
		t.tasks.Warm(visits[i].task)
		for at := visits[i].first; at != 0 && len(workers) < most; at = arrivals.next[at-1] {
			workers = append(workers, arrivals.Answers[at-1].Worker)
		}
	}
	t.room.inference.Warm(workers, &t.room.changes)
	t.room.coming = workers
}

// revise takes a task from its stored record to its next.
func (t *turn) revise(v *visit) error {
	r := &t.room.task
	if err := t.open(r, v.task); err != nil {
		return err
	}
	task := &r.now
	overflowing := t.receive(r, v)
	if err := t.resolve(r, task.Deletions()); err != nil {
		return err
	}
	// These concern the whole overflow, which only a pass can reach.
	if task.Overflow.Records > 0 && (v.retracted || !sameGold(&r.before, task)) {
		t.work.review = true
	}
	if len(overflowing)+len(v.overflow) > 0 {
		t.infer(r, v) // for the overflow to follow
		if err := t.reviseOverflow(r, v, overflowing); err != nil {
			return err
		}
		v.revisit = true
	}
	if r.edits > 0 || v.revisit {
		t.publish(r, t.infer(r, v))
	}
	if max(uint32(task.Result.Confidence), uint32(task.Result.Difficulty)) > model.Million { // from NaN
		return fmt.Errorf("the sums of project %q give task %q no probabilities: %w", t.Name, v.task, wire.ErrCorrupt)
	}
	t.close(r)
	return nil
}

func sameGold(before, now *model.Task) bool {
	origin := func(t *model.Task) (origin answers.Origin) {
		if gold := t.Gold(); gold != nil {
			origin = gold.Origin
		}
		return origin
	}
	last := func(t *model.Task) answers.Claim { claim, _ := t.Deletions().Winner(); return claim }
	return origin(before) == origin(now) && last(before) == last(now)
}

func (t *turn) open(r *revision, key string) error {
	r.key, r.record, r.edits, r.changed = key, t.tasks.Get(key), 0, false
	if err := records.DecodeTask(&r.before, key, r.record, &t.Catalog, &t.Roster); err != nil {
		return records.EntryError(t.tables.Tasks, key, err)
	}
	r.now.Set(&r.before)
	return nil
}

// receive adds a visit's arrivals to its task, and returns those that belong in its overflow.
func (t *turn) receive(r *revision, v *visit) (overflowing []*answers.Answer) {
	task, arrivals := &r.now, &t.room.arrivals
	var inside map[uint32]bool
	for at := v.first; at != 0; at = arrivals.next[at-1] {
		a := &arrivals.Answers[at-1]
		if inside == nil && (len(task.Answers) >= records.MaxAnswers || task.Overflow.Records > 0) {
			inside = workersOf(task)
		}
		if inside != nil && !inside[a.Worker] {
			overflowing = append(overflowing, a)
		} else {
			task.Append(&arrivals.Sheet, a)
			r.changed = true
		}
	}
	task.Group()
	return overflowing
}

func workersOf(task *model.Task) map[uint32]bool {
	workers := make(map[uint32]bool, len(task.Answers)+1)
	workers[answers.Gold] = true
	for i := range task.Answers {
		workers[task.Answers[i].Worker] = true
	}
	return workers
}

// resolve decides which of the record's answers count.
func (t *turn) resolve(r *revision, deletions answers.Register) error {
	r.edits = t.Resolve(&r.now.Sheet, deletions)
	r.changed = r.changed || r.edits > 0 || len(r.now.Answers) != len(r.before.Answers)
	r.now.CountVotes()
	t.header.Unfolded.Edits += int64(r.edits)
	return t.want(&r.now.Sheet)
}

// infer reports whether the task has taken a new belief.
func (t *turn) infer(r *revision, v *visit) (adopted bool) {
	task, inference := &r.now, &t.room.inference
	adopted = inference.Refit(task, v.restart) || (r.edits > 0 && len(task.Answers) <= fewAnswers)
	t.update.Tasks++
	if adopted {
		inference.Adopt(task)
		r.changed = true
		t.update.Movement += inference.Shift
		// A new vote moves its own task, which says nothing about the others. Gold and passes do.
		if v.first == 0 || r.before.Gold() != nil || task.Gold() != nil || task.Overflow.Records > 0 {
			t.header.Unfolded.Moved += sums.Fixed[int64](inference.Shift * float64(task.Votes.Answers))
		}
	}
	if r.changed {
		model.Grade(t.now.Kind, task, task)
	}
	return adopted
}

// publish puts out the result of the task just inferred, if it has moved.
func (t *turn) publish(r *revision, adopted bool) {
	stored, result := &r.now.Result, &t.room.result
	overdue := stored.Status != model.NoResult && int64(stored.Version) < t.header.RepublishBelow
	if !t.room.inference.Report(&r.now, result, adopted || overdue) && !overdue {
		stored.Target = result.Target
		return
	}
	result.Version = t.number
	stored.Set(result)
	t.out.Tasks = append(t.out.Tasks, schemas.TaskResult{Project: t.Name, Task: r.key})
	stored.Publish(&t.out.Tasks[len(t.out.Tasks)-1], t.now.Kind, &t.Catalog, &t.out.Probabilities)
	t.published++
}

// close replaces what the record added to the sums, and stores it.
func (t *turn) close(r *revision) {
	tally := model.Tally{Kind: t.now.Kind, Catalog: &t.Catalog, Project: &t.header.Totals, Workers: &t.room.changes}
	before, now := &r.before.Result, &r.now.Result
	switch {
	case r.changed:
		tally.Replace(&r.before, &r.now)
	case before.Version != now.Version || before.Target != now.Target:
		tally.AddResult(before, -1)
		tally.AddResult(now, 1)
	default:
		return
	}
	grown := records.AppendTask(t.out.Bytes, &r.now, &t.Roster)
	record := grown[len(t.out.Bytes):]
	if bytes.Equal(record, r.record) {
		return
	}
	if len(record) == 0 {
		t.tasks.Delete(r.key)
	} else {
		t.tasks.Put(r.key, record, records.RanksOf(now))
	}
	t.store(t.tables.Tasks, r.key, grown)
}
