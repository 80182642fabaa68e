package vti

import (
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/processors/vti/model"
	"github.com/crowdstream/crowdstream/schemas"
)

// reliabilityTolerance is how far a worker's reliability must move to be published again.
const reliabilityTolerance = 0.005

// rejudge queues the worker on its home shard, if this process publishes for that.
func (j *project) rejudge(w *worker) {
	if home := j.processor.shards[w.home]; !w.queued && home.owned && !home.readsFile() {
		t := j.partOn(home)
		w.queued, t.judging = true, append(t.judging, w)
		t.wake()
	}
}

func (j *project) rejudgeAll() {
	for _, w := range j.workers {
		j.rejudge(w)
	}
}

// setResult records what the worker's home shard has published.
func (j *project) setResult(w *worker, result ledger.WorkerResult) {
	if w.result.Labels > 0 {
		j.verdicts[w.result.Verdict]--
	}
	if w.result = result; result.Labels > 0 {
		j.verdicts[result.Verdict]++
	}
	j.forgetIfGone(w)
}

// judge returns the worker's result as of now, with no version.
func (j *project) judge(w *worker, sum *workerSum) ledger.WorkerResult {
	if sum.add(j, w); sum.Answers <= 0 {
		return ledger.WorkerResult{}
	}
	for _, sums := range j.shares(w) {
		sum.Timeline.Merge(&sums.Timeline)
	}
	judgement := model.Judge(sum.record(j))
	home := j.parts[w.home]
	return ledger.WorkerResult{
		Labels: sum.Answers, GoldLabels: sum.GoldAnswers, GoldCorrect: sum.GoldCorrect,
		Alpha: int64(math.Round(judgement.Alpha * ledger.Million)), Beta: int64(math.Round(judgement.Beta * ledger.Million)),
		Verdict: uint8(slices.Index(ledger.Verdicts[:], judgement.Verdict)), Declined: judgement.Declined,
		Banned: home != nil && home.markerOf(w.name).Banned(),
	}
}

func (s *workerSum) mostlyLists() bool { return 2*s.Lists.Answers > s.Answers }

// record describes the worker by whichever kind of answer it has given more of.
func (s *workerSum) record(j *project) model.Record {
	s.periods = s.periods[:0]
	for _, period := range s.Timeline.Periods {
		s.periods = append(s.periods, model.Period{Answers: float64(period.Answers), Right: float64(period.Right)})
	}
	record := model.Record{Periods: s.periods, Questions: 1}
	switch counts := &s.counts; {
	case s.mostlyLists():
		record.Questions = float64(j.size())
		record.Accuracy, record.Chance = j.model.ListAccuracy(counts.Lists)
	case counts.Mass > 0:
		record.Accuracy = counts.Right / counts.Mass
		if !j.wide() {
			answers, truths := s.margins(j.size())
			for k := range j.size() {
				record.Chance += answers[k] * truths[k] / (counts.Mass * counts.Mass)
			}
		}
	}
	return record
}

// publishWorkers judges up to limit queued workers, and returns how many it did.
func (t *part) publishWorkers(limit int, version uint64, out *processors.Effects) int {
	j, count := t.project, min(limit, len(t.judging))
	j.refresh()
	deleted := map[string]bool{}
	for _, w := range t.judging[:count] {
		// A worker who was forgotten and met again is queued once for each time.
		current := j.workers[w.name]
		if w.queued = false; current != w && (current != nil || deleted[w.name]) {
			continue
		}
		result := j.judge(w, &j.processor.editor.sum)
		if !workerMoved(&w.result, &result) && (result.Labels == 0 || w.result.Version >= t.progress.RepublishBelow) {
			continue
		}
		entry := schemas.Entry{Table: tableVerdicts, Key: keepText(out, append(append(out.Bytes, j.prefix...), w.name...))}
		if result.Version = version; result.Labels > 0 {
			entry.Value = out.Keep(result.AppendTo(out.Bytes))
			out.Workers = append(out.Workers, result.Publish(j.name, w.name))
		} else {
			deleted[w.name] = true
			out.Workers = append(out.Workers, schemas.WorkerResult{Project: j.name, Worker: w.name, Version: version, Deleted: true})
		}
		out.Shared = append(out.Shared, entry)
		j.setResult(w, result)
	}
	clear(t.judging[:count])
	t.judging = t.judging[count:]
	return count
}

func workerMoved(before, now *ledger.WorkerResult) bool {
	if before.Labels == 0 || now.Labels == 0 {
		return before.Labels != now.Labels
	}
	evidence := float64(now.Alpha+now.Beta) / float64(before.Alpha+before.Beta)
	return before.Labels != now.Labels || before.GoldLabels != now.GoldLabels || before.GoldCorrect != now.GoldCorrect ||
		before.Verdict != now.Verdict || before.Banned != now.Banned || before.Declined != now.Declined ||
		math.Abs(before.Reliability()-now.Reliability()) > reliabilityTolerance || math.Abs(evidence-1) > relearnShare
}

// judgeFile brings a file's worker results up to date.
func (j *project) judgeFile() {
	p := j.processor
	if !p.shards[0].readsFile() || j.judgedAt == p.steps {
		return
	}
	j.judgedAt = p.steps
	j.refresh()
	for _, w := range j.workers {
		result := j.judge(w, &p.editor.sum)
		result.Version = fileVersion
		j.setResult(w, result)
	}
}
