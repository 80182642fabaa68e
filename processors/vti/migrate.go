package vti

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// Migrate implements processors.Migrator. Format 1's entries all decode as they are, but it let
// stamps lie in the future, where nothing could replace or erase them. They come back to now.
func (p *Processor) Migrate(archive processors.Archive, format int, nowMicros int64, out *processors.Effects) error {
	if format != 1 {
		return nil
	}
	m := migration{snapshot: snapshot{archive: archive}, now: nowMicros, changed: map[[2]string][]byte{}}
	for _, limit := range []func() error{m.limitOrders, m.limitAnswers, m.orderReviews} {
		if err := limit(); err != nil {
			return err
		}
	}
	for key, value := range m.changed {
		entry := schemas.Entry{Table: key[0], Key: key[1], Value: value}
		if slices.Contains(sharedTables, entry.Table) {
			out.Shared = append(out.Shared, entry)
		} else {
			out.Entries = append(out.Entries, entry)
		}
	}
	return nil
}

type migration struct {
	snapshot
	now int64
	// changed holds the new values by table and key.
	changed map[[2]string][]byte
}

// rewrite stores the values for which change returns bytes. A scan may bring an entry twice.
func (m *migration) rewrite(table string, change func(value []byte) ([]byte, error)) error {
	return m.scan(table, func(key string, value []byte) error {
		if m.changed[[2]string{table, key}] != nil {
			return nil
		}
		value, err := change(value)
		if value != nil {
			m.changed[[2]string{table, strings.Clone(key)}] = value
		}
		return err
	})
}

func (m *migration) limitOrders() error {
	return cmp.Or(
		m.rewrite(tableCatalogs, func(value []byte) ([]byte, error) {
			var catalog ledger.Catalog
			if err := catalog.Decode(value); err != nil || !catalog.Settings.LimitTo(m.now) {
				return nil, err
			}
			return catalog.AppendTo(nil), nil
		}),
		m.rewrite(tableMarkers, func(value []byte) ([]byte, error) {
			var marker ledger.Marker
			err := marker.Decode(value)
			bans, erasures := marker.Bans.LimitTo(m.now), marker.Erasures.LimitTo(m.now)
			if err != nil || (!bans && !erasures) {
				return nil, err
			}
			return marker.AppendTo(nil), nil
		}),
		m.rewrite(tableWithdrawals, func(value []byte) ([]byte, error) {
			var withdrawal ledger.Withdrawal
			if err := withdrawal.Decode(value); err != nil || withdrawal.Until <= m.now || withdrawal.Until == ledger.Forever {
				return nil, err
			}
			retraction := ledger.TimedAt(withdrawal.Until)
			retraction.LimitTo(m.now)
			withdrawal = ledger.Withdrawal{Until: ledger.Never, Timed: ledger.Register{{Origin: retraction}}}
			return withdrawal.AppendTo(nil), nil
		}),
	)
}

func (m *migration) limitAnswers() error {
	projects := map[string]bool{}
	err := m.scan(tableTotals, func(key string, _ []byte) error {
		project, _, err := splitKey(key)
		projects[project] = true
		return err
	})
	if err != nil {
		return err
	}
	var task ledger.Task
	for project := range projects {
		err := cmp.Or(
			m.rewrite(tableTasks+project, func(record []byte) ([]byte, error) {
				if err := task.Decode(record, ledger.MaxSpellings); err != nil {
					return nil, err
				}
				return m.limitTask(project, &task, task.AppendTo)
			}),
			m.rewrite(tablePages+project, func(page []byte) ([]byte, error) {
				task.Reset()
				if err := task.LoadPage(page, ledger.MaxSpellings); err != nil {
					return nil, err
				}
				return m.limitTask(project, &task, func(buf []byte) []byte { return task.AppendPage(buf, ledger.PageOf(task.Answers[0].Worker)) })
			}),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// limitTask returns the task's new bytes, or none if no answer was in the future.
func (m *migration) limitTask(project string, task *ledger.Task, appendTo func([]byte) []byte) ([]byte, error) {
	changed := false
	for i := range task.Answers {
		a, before := &task.Answers[i], task.Answers[i].Stamp
		if !a.LimitTo(m.now) {
			continue
		}
		changed = true
		if err := m.regrade(project, a, before); err != nil {
			return nil, err
		}
	}
	if !changed {
		return nil, nil
	}
	return appendTo(nil), nil
}

// regrade moves an answer within its worker's timeline.
func (m *migration) regrade(project string, a *ledger.Answer, before schemas.Stamp) error {
	if a.Grade == ledger.Unchecked {
		return nil
	}
	key := string(appendSlotKey(nil, keyPrefix(project), a.Worker))
	value := m.changed[[2]string{tableWorkers, key}]
	if value == nil {
		stored, err := m.archive.Get(tableWorkers, []string{key})
		if err != nil {
			return err
		}
		value = stored[0]
	}
	var sums ledger.WorkerSums
	name, err := ledger.WorkerName(value)
	if err = cmp.Or(err, sums.Decode(value)); err != nil {
		return entryError(tableWorkers, key, err)
	}
	sums.Timeline.Regrade(before, a.Grade, ledger.Unchecked)
	sums.Timeline.Regrade(a.Stamp, ledger.Unchecked, a.Grade)
	m.changed[[2]string{tableWorkers, key}] = sums.AppendTo(nil, name)
	return nil
}

// orderReviews holds the tasks to the new stamps, by which other answers may now stand.
func (m *migration) orderReviews() error {
	if len(m.changed) == 0 {
		return nil
	}
	return m.rewrite(tableProgress, func(value []byte) ([]byte, error) {
		var progress ledger.Progress
		err := progress.Decode(value)
		progress.Reviewing = true
		return progress.AppendTo(nil), err
	})
}
