package stream

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// judging queues the workers whose results may be out of date. Each worker has a home shard, by its
// name, which alone publishes its result.
type judging struct {
	queue  []string
	queued map[string]bool
	// all asks for a scan of the stored workers. One is under way while scanning, and it has reached
	// cursor in that shard's sums. After the last shard's it reads this shard's verdicts.
	all, scanning bool
	shard         int
	cursor        string
}

func (j *judging) owed() bool { return len(j.queue) > 0 || j.all || j.scanning }

func (j *judging) add(workers ...string) {
	for _, worker := range workers {
		switch {
		case j.queued[worker]:
		case len(j.queue) >= learner.MaxWorkersNamed:
			j.all = true
		default:
			if j.queued == nil {
				j.queued = map[string]bool{}
			}
			worker = strings.Clone(worker)
			j.queue, j.queued[worker] = append(j.queue, worker), true
		}
	}
}

func (j *judging) take(most int) []string {
	taken := slices.Clone(j.queue[:min(most, len(j.queue))])
	j.queue = j.queue[len(taken):]
	for _, worker := range taken {
		delete(j.queued, worker)
	}
	return taken
}

// pickWorkers chooses those to judge in this step.
func (t *turn) pickWorkers() error {
	w, h := t.work, &t.header
	// The moment may show changes whose news is still on its way, so only a check may go by it.
	w.folds = cmp.Or(w.folds, h.JudgedAt)
	if w.check && h.JudgedAt != t.now.Folds {
		w.judging.all, w.folds = true, t.now.Folds
	}
	w.check = false
	// A list says no to every other class, so a new class changes its worker's record.
	if classes := int64(len(t.now.Classes)); classes != h.JudgedClasses {
		w.judging.all = w.judging.all || (t.now.Totals.Lists > 0 && h.Judged() > 0)
		h.JudgedClasses = classes
	}
	budget := t.budget.verdicts
	if t.idle() && (w.pass.running || t.passEnded) {
		budget /= 16 // judging is mostly wasted while a pass still moves the workers
	}
	t.starved = t.starved || (t.background && budget <= 0 && w.judging.owed())
	if !t.background || budget <= 0 {
		return nil
	}
	err := t.scanWorkers(budget)
	t.judged = w.judging.take(budget)
	t.budget.verdicts -= len(t.judged)
	return err
}

// scanWorkers queues the stored workers that are at home here, until it has read about enough.
func (t *turn) scanWorkers(enough int) error {
	j, s := &t.work.judging, t.shard
	if j.all && !j.scanning {
		j.all, j.scanning, j.shard, j.cursor = false, true, 0, ""
	}
	archives, err := s.Learner.Archives()
	for read := 0; j.scanning && len(j.queue) < enough && read < enough*s.Shards && err == nil; {
		archive, table, entries := s.Archive, t.tables.Verdicts, t.header.Judged()
		if j.shard < s.Shards {
			archive, table, entries = archives[j.shard], t.tables.Workers, t.now.Workers[j.shard]
		}
		var page []schemas.Entry
		if entries > 0 || j.cursor != "" {
			page, j.cursor, err = archive.Scan(table, j.cursor, min(enough*s.Shards, idleBudget))
		}
		for _, entry := range page {
			if schemas.PartitionOf(entry.Key, s.Shards) == s.Number {
				j.add(entry.Key)
			}
		}
		read += len(page)
		if j.cursor == "" {
			j.shard++
			j.scanning = j.shard <= s.Shards
		}
	}
	return err
}

// judge publishes the picked workers whose results have moved from those stored.
func (t *turn) judge(stored [][]byte) error {
	if len(t.judged) == 0 {
		return nil
	}
	results, err := t.project.Judge(t.judged)
	for i := 0; i < len(results) && err == nil; i++ {
		var before model.WorkerResult
		if stored != nil {
			before, err = records.DecodeVerdict(stored[i])
		}
		err = records.EntryError(t.tables.Verdicts, t.judged[i], err)
		t.publishWorker(t.judged[i], &before, &results[i])
	}
	return err
}

func (t *turn) publishWorker(worker string, before, now *model.WorkerResult) {
	h := &t.header
	now.Banned, now.Version = t.Banned(worker), t.number
	switch overdue := before.Labels > 0 && int64(before.Version) < h.RepublishBelow; {
	case overdue || now.MovedFrom(before):
		t.out.Workers = append(t.out.Workers, now.Publish(t.Name, worker))
	case before.Labels > 0 && before.Family != now.Family: // which is stored but not published
		family := now.Family
		*now = *before
		now.Family = family
	default:
		return
	}
	if before.Labels > 0 {
		h.Verdicts[before.Verdict]--
	}
	if now.Labels > 0 {
		h.Verdicts[now.Verdict]++
	}
	t.store(t.tables.Verdicts, worker, records.AppendVerdict(t.out.Bytes, now))
}
