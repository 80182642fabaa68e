package vti

import (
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
func (p *Processor) Lacks(shard int, keys []processors.ResultKey) (lacking, owed []processors.ResultKey, err error) {
	if err := p.checkShard(shard); err != nil {
		return nil, nil, err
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
			return nil, nil, err
		}
		for _, result := range results {
			held[processors.ResultKey{Topic: schemas.TopicTaskResults, Project: project, ID: result.Task}] = true
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		var w *worker
		if j := p.projects[key.Project]; j != nil && key.Topic == schemas.TopicWorkerResults {
			w = j.workers[key.ID]
		}
		switch {
		case held[key] || (w != nil && w.result.Labels > 0):
		case w != nil && w.queued:
			owed = append(owed, key)
		default:
			lacking = append(lacking, key)
		}
	}
	return lacking, owed, nil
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
