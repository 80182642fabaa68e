package vti

import (
	"github.com/crowdstream/crowdstream/schemas"
)

// flush ends the step: it puts out the sums and notes that changed, and the workers' results.
func (s *step) flush() {
	for _, c := range s.wanted {
		c.wanted = false
	}
	for _, t := range s.touched {
		if t.changes.recomputed > 0 {
			t.usedEpoch = t.project.epoch
		}
		s.flushWorkers(t)
		if t.changes.totals || t.changes.catalog || len(s.wanted) > 0 {
			t.project.changed()
		}
		t.evicted = int64(t.tasks.Len()) < t.totals.Records
		t.wake()
	}
	if !s.readsFile() {
		s.flushResults()
	}
	for _, t := range s.touched {
		if !s.readsFile() {
			s.flushPart(t)
		}
		clear(t.changes.workers)
		t.changes = changes{workers: t.changes.workers[:0]}
	}
}

func (s *step) flushWorkers(t *part) {
	out := s.out
	for _, share := range t.changes.workers {
		share.worker.slack -= share.moved
		share.changed, share.moved = false, 0
		t.project.rejudge(share.worker)
		if !s.readsFile() {
			entry := schemas.Entry{Table: tableWorkers, Key: keepText(out, appendSlotKey(out.Bytes, t.project.prefix, share.slot))}
			if share.sums.Stored > 0 {
				entry.Value = out.Keep(share.sums.AppendTo(out.Bytes, share.worker.name))
			}
			out.Shared = append(out.Shared, entry)
		}
		if share.sums.Stored == 0 {
			t.unseat(share)
		}
	}
}

func (s *step) flushResults() {
	for key := range s.withdrawn {
		withdrawal := s.withdrawals[key]
		s.out.Entries = append(s.out.Entries, s.entry(tableWithdrawals, hashKey(key), withdrawal.AppendTo))
	}
	if !s.processor.complete() {
		return
	}
	// Judging a worker costs as much as several tasks, and is wasted while sweeps still move them.
	const judgingCost = 16
	budget := s.budget()
	if len(s.visits) > 0 {
		budget /= judgingCost
	}
	for _, t := range s.touched {
		// Every part gets a turn, so that a busy one cannot starve the rest.
		budget -= t.publishWorkers(max(budget, 1), s.batch.Number, s.out)
	}
}

func (s *step) entry(table, key string, appendTo func([]byte) []byte) schemas.Entry {
	return schemas.Entry{Table: table, Key: key, Value: s.out.Keep(appendTo(s.out.Bytes))}
}

func (s *step) flushPart(t *part) {
	j, out, changes := t.project, s.out, &t.changes
	if changes.catalog {
		out.Shared = append(out.Shared, s.entry(tableCatalogs, j.prefix, t.catalog.AppendTo))
	}
	// Totals also tell other processes of a project that has had only orders.
	if changes.totals || changes.events > 0 {
		out.Shared = append(out.Shared, s.entry(tableTotals, j.prefix, func(buf []byte) []byte { return t.totals.AppendTo(buf, t.activity) }))
	}
	for hash := range changes.markers {
		out.Entries = append(out.Entries, s.entry(tableMarkers, j.prefix+hashKey(hash), t.markers[hash].AppendTo))
	}
	s.flushShortlists(t)
	t.progress.Reviewing, t.progress.Sweeping = t.review.owed || t.review.running, t.sweep.owed || t.sweep.next > t.sweep.stop
	if t.progress != t.saved {
		out.Entries, t.saved = append(out.Entries, s.entry(tableProgress, j.prefix, t.progress.AppendTo)), t.progress
	}
	if changes.events > 0 || changes.totals {
		j.refresh()
		out.Updates = append(out.Updates, schemas.ModelUpdate{
			Project: j.name, Shard: s.number, Minibatch: s.batch.Number,
			Labels: changes.events, Tasks: changes.recomputed, Workers: len(changes.workers),
			Temperature: j.temperature(j.extent()), ClassPrior: j.classPrior(), Movement: changes.movement / float64(max(changes.recomputed, 1)),
		})
	}
}
