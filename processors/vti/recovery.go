package vti

import (
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// These let a deployment compare rebuilt state with what it published and erased before.

// People implements processors.Processor.
func (p *Processor) People(number int, visit func(schemas.Person)) error {
	owned, err := p.owned(number)
	if err != nil {
		return err
	}
	return records.Scan(owned.Archive, records.Headers, func(project string, value []byte) error {
		var header records.Header
		if err := header.Decode(value); err != nil || header.Totals.Records+header.Workers == 0 {
			return err
		}
		return records.ScanWorkers(owned.Archive, project, &header, func(worker string, _ []byte) error {
			visit(schemas.Person{Project: project, ID: worker})
			return nil
		})
	})
}

// Lacks implements processors.Keeper.
func (p *Processor) Lacks(number int, keys []processors.ResultKey) (lacking, owed []processors.ResultKey, err error) {
	owned, err := p.owned(number)
	if err != nil {
		return nil, nil, err
	}
	lookups := make([]schemas.Lookup, 0, 1)
	places, byTable := map[string]int{}, [][]processors.ResultKey{}
	for _, key := range keys {
		table := records.TablesOf(key.Project).Verdicts
		if key.Topic == schemas.TopicTaskResults {
			table = records.TablesOf(key.Project).Tasks
		}
		at, listed := places[table]
		if !listed {
			at, places[table] = len(lookups), len(lookups)
			lookups, byTable = append(lookups, schemas.Lookup{Table: table}), append(byTable, nil)
		}
		lookups[at].Keys, byTable[at] = append(lookups[at].Keys, key.ID), append(byTable[at], key)
	}
	if err := processors.GetAll(owned.Archive, lookups); err != nil {
		return nil, nil, err
	}
	for at, keys := range byTable {
		var unjudged []processors.ResultKey
		for i, key := range keys {
			switch stored := lookups[at].Values[i]; {
			case key.Topic == schemas.TopicTaskResults && !records.HasResult(stored):
				lacking = append(lacking, key)
			case stored == nil:
				unjudged = append(unjudged, key)
			}
		}
		answering, err := p.answering(unjudged)
		if err != nil {
			return nil, nil, err
		}
		for _, key := range unjudged {
			if answering[key.ID] {
				owed = append(owed, key)
			} else {
				lacking = append(lacking, key)
			}
		}
	}
	return lacking, owed, nil
}

// answering reports which of some workers of one project have answers on any shard, and so will get a result.
func (p *Processor) answering(workers []processors.ResultKey) (map[string]bool, error) {
	if len(workers) == 0 {
		return nil, nil
	}
	archives, err := p.learner.Archives()
	names := make([]string, len(workers))
	for i, key := range workers {
		names[i] = key.ID
	}
	answering := map[string]bool{}
	for i := 0; i < len(archives) && err == nil; i++ {
		err = records.FindAnswering(archives[i], workers[0].Project, names, answering)
	}
	return answering, err
}
