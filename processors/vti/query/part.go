package query

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// part reads one shard's tasks of one project.
type part struct {
	records.Part
	archive processors.Archive
	project string
	tables  records.Tables
	kinds   model.Kinds
	kind    model.Kind
	// task is the one last decoded, and roster numbers its workers.
	task   model.Task
	roster answers.Roster
}

func (r *Reader) newPart(archive processors.Archive, project string) *part {
	return &part{archive: archive, project: project, tables: records.TablesOf(project), kinds: r.kinds}
}

// refresh reads the header and the catalog.
func (p *part) refresh() error {
	stored, err := records.ReadParts(p.archive, []string{p.project})
	if err != nil {
		return err
	}
	p.Part = records.Part{}
	if stored[0] != nil {
		p.Part = *stored[0]
	}
	p.kind = p.kinds.Of(&p.Catalog)
	return nil
}

// visitor takes the key of the part's task, and returns false to stop.
type visitor func(key string) (more bool, err error)

// decode visits the entries that still exist, with only their results unless withAnswers is set. The
// catalog is read after them, so it has their classes unless they have just changed.
func (p *part) decode(entries []schemas.Entry, withAnswers bool, visit visitor) (more bool, err error) {
	if len(entries) == 0 {
		return true, nil
	}
	p.roster = answers.Roster{}
	err = p.refresh()
	more = true
	for i := 0; i < len(entries) && more && err == nil; i++ {
		key, record := entries[i].Key, entries[i].Value
		if p.decodeOne(key, record, withAnswers) != nil {
			record, err = p.readAgain(key, withAnswers)
		}
		if record != nil && err == nil {
			more, err = visit(key)
		}
	}
	return more, err
}

func (p *part) decodeOne(key string, record []byte, withAnswers bool) error {
	if withAnswers || record == nil {
		return records.DecodeTask(&p.task, key, record, &p.Catalog, &p.roster)
	}
	return records.DecodeResult(&p.task.Result, record, &p.Catalog)
}

func (p *part) readAgain(key string, withAnswers bool) ([]byte, error) {
	stored, err := p.archive.Get(p.tables.Tasks, []string{key})
	if err == nil {
		err = p.refresh()
	}
	if err != nil {
		return nil, err
	}
	return stored[0], records.EntryError(p.tables.Tasks, key, p.decodeOne(key, stored[0], withAnswers))
}

// get visits the named tasks that exist.
func (p *part) get(keys []string, withAnswers bool, visit visitor) error {
	if len(keys) == 0 {
		return nil
	}
	stored, err := p.archive.Get(p.tables.Tasks, keys)
	if err != nil {
		return err
	}
	var entries []schemas.Entry
	for i, record := range stored {
		if record != nil {
			entries = append(entries, schemas.Entry{Key: keys[i], Value: record})
		}
	}
	_, err = p.decode(entries, withAnswers, visit)
	return err
}

// pageSize is how many records are read from an archive at a time.
const pageSize = 2048

// scan visits each record once, those of overflows too, and reports whether it reached the end.
func (p *part) scan(withAnswers bool, visit visitor) (more bool, err error) {
	seen := map[string]struct{}{}
	for cursor, pages := "", p.Totals.Records > 0; pages; pages = cursor != "" {
		var page []schemas.Entry
		if page, cursor, err = p.archive.Scan(p.tables.Tasks, cursor, pageSize); err != nil {
			return false, err
		}
		page = slices.DeleteFunc(page, func(entry schemas.Entry) bool {
			known := len(seen)
			seen[entry.Key] = struct{}{}
			return len(seen) == known
		})
		if more, err = p.decode(page, withAnswers, visit); err != nil || !more {
			return false, err
		}
	}
	return true, nil
}

// shortlisted visits the tasks that rank highest in some respect, or all if they are few.
func (p *part) shortlisted(by int, withAnswers bool, visit visitor) error {
	if p.Totals.Records <= records.SmallPart {
		_, err := p.scan(withAnswers, visit)
		return err
	}
	stored, err := p.archive.Get(records.Shortlists, []string{p.project})
	if err != nil {
		return err
	}
	lists, err := records.DecodeShortlist(stored[0])
	if err != nil {
		return records.EntryError(records.Shortlists, p.project, err)
	}
	return p.get(lists[by], withAnswers, visit)
}

// result returns that of the part's task, if it has one.
func (p *part) result(key string) (result schemas.TaskResult, has bool) {
	result = schemas.TaskResult{Project: p.project, Task: key}
	p.task.Result.Publish(&result, p.kind, &p.Catalog, new(schemas.Probabilities))
	return result, !result.Deleted
}
