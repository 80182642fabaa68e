package query

import (
	"iter"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// each yields what produce emits for the named project, or for no name for all. An error ends it.
func each[T any](r *Reader, name string, produce func(p *project, emit func(T) bool) (more bool, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := r.eachProject(name, func(p *project) (bool, error) {
			return produce(p, func(item T) bool { return yield(item, nil) })
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func (p *project) scan(withAnswers bool, visit func(part *part, key string) bool) (more bool, err error) {
	more = true
	for i := 0; i < len(p.parts) && more && err == nil; i++ {
		more, err = p.parts[i].scan(withAnswers, func(key string) (bool, error) { return visit(p.parts[i], key), nil })
	}
	return more, err
}

// TaskResults yields every task's result in the project, or for no name in all projects.
func (r *Reader) TaskResults(name string) iter.Seq2[schemas.TaskResult, error] {
	return each(r, name, func(p *project, emit func(schemas.TaskResult) bool) (bool, error) {
		return p.scan(false, func(part *part, key string) bool {
			result, has := part.result(key)
			return !has || emit(result)
		})
	})
}

// WorkerResults yields every worker's result in the project, or for no name in all projects, by name.
func (r *Reader) WorkerResults(name string) iter.Seq2[schemas.WorkerResult, error] {
	return each(r, name, func(p *project, emit func(schemas.WorkerResult) bool) (bool, error) {
		var results []schemas.WorkerResult
		err := p.eachVerdict("", func(worker string, result *model.WorkerResult) {
			results = append(results, result.Publish(p.name, worker))
		})
		slices.SortFunc(results, func(a, b schemas.WorkerResult) int { return strings.Compare(a.Worker, b.Worker) })
		return err == nil && !slices.ContainsFunc(results, func(result schemas.WorkerResult) bool { return !emit(result) }), err
	})
}

// Answers yields the answers that count, gold included, in the project or for no name in all.
// Classes are spelled as results show them.
func (r *Reader) Answers(name string) iter.Seq2[schemas.Label, error] {
	return each(r, name, func(p *project, emit func(schemas.Label) bool) (bool, error) {
		return p.scan(true, func(part *part, key string) bool {
			task, _ := records.SplitTaskKey(key)
			return part.task.EachCounted(part.kind, schemas.Label{Project: p.name, Task: task}, &part.Catalog, &part.roster, emit)
		})
	})
}
