package rewrite

import (
	"fmt"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
)

// current is a source in the present format.
type current struct{ archive processors.Archive }

func (c current) Projects() ([]string, error) { return records.ReadProjects(c.archive) }

func (c current) Part(project string) (*records.Part, error) {
	parts, err := records.ReadParts(c.archive, []string{project})
	if err != nil {
		return nil, err
	}
	if parts[0] == nil {
		return nil, fmt.Errorf("project %q left the store while it was being read", project)
	}
	return parts[0], nil
}

func (c current) Tasks(project string, part *records.Part, roster *answers.Roster, visit func(string, *model.Task)) error {
	var task model.Task
	return records.ScanOnce(c.archive, records.TablesOf(project).Tasks, func(key string, record []byte) error {
		err := records.DecodeTask(&task, key, record, &part.Catalog, roster)
		if err == nil {
			visit(key, &task)
		}
		return err
	})
}

func (c current) Verdicts(project string, visit func(string, *model.WorkerResult)) error {
	return records.ScanVerdicts(c.archive, project, visit)
}

func (c current) Orders() (answers.Orders, error) { return records.ReadOrders(c.archive) }

func (c current) RepublishBelow() (int64, error) { return records.ReadRepublishBelow(c.archive) }
