package consumers

import (
	"context"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// deletions holds when each deletion arrived. A project's has no task.
type deletions map[deleted][]schemas.Stamp

type deleted struct{ project, task string }

// readDeletions reads the whole labels topic. A deletion is newer than the dead letters that it
// reaches, so it is still there unless they are kept for longer than the input.
func (d Deployment) readDeletions(ctx context.Context, log Log) (deletions, error) {
	found := deletions{}
	err := ReadTopic(ctx, log, schemas.TopicLabels.In(d.Name), nil, func(partition int32, records []kafka.Record) error {
		var event schemas.Label
		for i := range records {
			if event.DecodeJSON(records[i].Value) == nil && event.Deletes() {
				what := deleted{strings.Clone(event.Project), strings.Clone(event.Task)}
				found[what] = append(found[what], originalOf(partition, &records[i]).stamp)
			}
		}
		return nil
	})
	return found, err
}

// forbid reports whether sending a labels topic's letter again would undo a deletion, or be one.
// The copy would arrive after all that has come since, and a deletion goes by arrival.
func (d deletions) forbid(letter *DeadLetter) bool {
	var event schemas.Label
	if event.DecodeJSON([]byte(letter.Value)) != nil || event.Kind == schemas.KindErase {
		return false
	}
	later := d[deleted{project: event.Project}]
	if task, everyShard := event.Route(); !everyShard {
		later = slices.Concat(later, d[deleted{event.Project, task}])
	}
	return event.Deletes() || slices.ContainsFunc(later, func(deletion schemas.Stamp) bool { return deletion.Erases(letter.arrival(), false) })
}
