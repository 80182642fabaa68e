package vti

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// These queries let a stream compare rebuilt state with what it published and erased before.

var _ processors.Keeper = (*Processor)(nil)

// People implements processors.Processor.
func (p *Processor) People(shard int, visit func(schemas.Person)) error {
	if err := p.checkShard(shard); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.shards[shard].parts {
		for _, share := range t.workers {
			if share != nil {
				visit(schemas.Person{Project: t.project.name, ID: share.worker.name})
			}
		}
	}
	return nil
}

// Lacks implements processors.Keeper.
func (p *Processor) Lacks(shard int, keys []processors.ResultKey) ([]processors.ResultKey, error) {
	if err := p.checkShard(shard); err != nil {
		return nil, err
	}
	tasks := map[string][]string{}
	for _, key := range keys {
		if key.Topic == schemas.TopicTaskResults {
			tasks[key.Project] = append(tasks[key.Project], key.ID)
		}
	}
	held := map[processors.ResultKey]bool{}
	for project, names := range tasks {
		results, err := p.storedResults(shard, project, names)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			held[processors.ResultKey{Topic: schemas.TopicTaskResults, Project: project, ID: result.Task}] = true
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(keys), func(key processors.ResultKey) bool {
		return held[key] || (key.Topic == schemas.TopicWorkerResults && p.hasAnswers(key.Project, key.ID))
	}), nil
}

func (p *Processor) storedResults(shard int, project string, names []string) ([]schemas.TaskResult, error) {
	p.mu.Lock()
	s := source{archive: p.shards[shard].archive, project: project, shard: shard}
	p.mu.Unlock()
	entries, err := s.get(names)
	if err != nil {
		return nil, err
	}
	return s.publish(entries, nil)
}

// hasAnswers reports whether a worker has a result, or will have once judged.
func (p *Processor) hasAnswers(project, name string) bool {
	j := p.projects[project]
	if j == nil || j.workers[name] == nil {
		return false
	}
	for _, sums := range j.shares(j.workers[name]) {
		if sums.Answers > 0 {
			return true
		}
	}
	return j.workers[name].result.Labels > 0
}
