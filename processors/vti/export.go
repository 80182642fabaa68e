package vti

import (
	"iter"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/ledger"
	"github.com/crowdstream/crowdstream/schemas"
)

// selected returns the named project, or for no name all of them in the order first seen.
func (p *Processor) selected(project string) (names []string) {
	if project != "" {
		return []string{project}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range p.firstSeen {
		names = append(names, j.name)
	}
	return names
}

// eachSource visits the sources of the selected projects until visit returns false or fails.
func (p *Processor) eachSource(project string, visit func(*source) (bool, error)) error {
	for _, name := range p.selected(project) {
		sources, err := p.sources(name)
		if err != nil {
			return err
		}
		for i := range sources {
			if more, err := visit(&sources[i]); err != nil || !more {
				return err
			}
		}
	}
	return nil
}

// TaskResults yields every task's result in the project, or for no name in all projects.
// A file's come project by project, in the order first seen. An error ends the sequence.
func (p *Processor) TaskResults(project string) iter.Seq2[schemas.TaskResult, error] {
	return func(yield func(schemas.TaskResult, error) bool) {
		more := true
		err := p.eachSource(project, func(s *source) (bool, error) {
			var sums ledger.ResultSums
			err := s.scan(func(entries []schemas.Entry) (bool, error) {
				results, err := s.publish(entries, func(result *ledger.Result) bool { sums.Add(result, 1); return true })
				for i := 0; i < len(results) && more; i++ {
					more = yield(results[i], nil)
				}
				return more, err
			})
			if s.file && more && err == nil {
				// A summary usually follows, and need not compute them all again.
				p.mu.Lock()
				defer p.mu.Unlock()
				p.projects[s.project].fileResults, p.projects[s.project].summedAt = sums, s.step
			}
			return more, err
		})
		if err != nil && more {
			yield(schemas.TaskResult{}, err)
		}
	}
}

// WorkerResults yields every worker's result in the project, or for no name in all projects, by name.
func (p *Processor) WorkerResults(project string) iter.Seq[schemas.WorkerResult] {
	return func(yield func(schemas.WorkerResult) bool) {
		for _, name := range p.selected(project) {
			results := p.workerResults(name)
			slices.SortFunc(results, func(a, b schemas.WorkerResult) int { return strings.Compare(a.Worker, b.Worker) })
			for _, result := range results {
				if !yield(result) {
					return
				}
			}
		}
	}
}

func (p *Processor) workerResults(project string) (results []schemas.WorkerResult) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if j := p.projects[project]; j != nil {
		j.judgeFile()
		results = make([]schemas.WorkerResult, 0, len(j.workers))
		for _, w := range j.workers {
			if w.result.Labels > 0 {
				results = append(results, w.result.Publish(project, w.name))
			}
		}
	}
	return results
}

// Answers yields the answers that count, gold included, in the project or for no name in all.
// They come task by task, as TaskResults does, with classes spelled as results show them.
func (p *Processor) Answers(project string) iter.Seq2[schemas.Label, error] {
	return func(yield func(schemas.Label, error) bool) {
		var task ledger.Task
		more := true
		err := p.eachSource(project, func(s *source) (bool, error) {
			err := s.scan(func(entries []schemas.Entry) (bool, error) {
				for i := 0; i < len(entries) && more; i++ {
					labels, err := p.answersTo(s, &task, entries[i])
					if err != nil {
						return false, err
					}
					more = !slices.ContainsFunc(labels, func(label schemas.Label) bool { return !yield(label, nil) })
				}
				return more, nil
			})
			return more, err
		})
		if err != nil && more {
			yield(schemas.Label{}, err)
		}
	}
}

func (p *Processor) answersTo(s *source, task *ledger.Task, entry schemas.Entry) ([]schemas.Label, error) {
	if err := s.load(task, entry, nil); err != nil {
		return nil, err
	}
	answers := slices.DeleteFunc(task.Answers, func(a ledger.Answer) bool { return a.Standing != ledger.Counted })
	workers, err := p.workerNames(s, answers)
	labels := make([]schemas.Label, len(answers))
	for i := range answers {
		a, label := &answers[i], &labels[i]
		*label = schemas.Label{Project: s.project, Task: entry.Key, Worker: workers[i], Timing: schemas.Timing{Stamp: a.Stamp, Lead: a.Ahead(), HasTime: a.Timed()}}
		if names := s.shownNames(task.Named(a)); a.Form == ledger.List {
			label.Choices, label.Multi = names, true
		} else {
			label.Class = names[0]
		}
		if a.Worker == ledger.GoldSlot {
			label.Kind = schemas.KindGold
		}
	}
	return labels, err
}
