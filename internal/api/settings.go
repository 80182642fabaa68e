package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

type settingsRequest struct {
	exchange
	InProject
	Force bool `query:"force" doc:"Apply classes even if many stored answers would stop counting."`
}

func (r *routes) putSettings(ctx context.Context, in *settingsRequest) (*schemas.ProjectSettings, error) {
	var event schemas.Label
	err := r.requests.read(&in.exchange, maxRequestBytes, func(body []byte) error {
		if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
			return huma.Error400BadRequest(malformed(err).Error())
		}
		if err := decodeSettings(&event, in.Project, body); err != nil {
			return huma.Error422UnprocessableEntity(err.Error())
		}
		if err := r.checkClasses(event.Project, event.Settings, in.Force); err != nil {
			return err
		}
		return send(ctx, r.Labels, []schemas.Label{event})
	})
	if err == nil {
		r.awaitSettings(ctx, event.Project, *event.Settings)
	}
	return event.Settings, err
}

func decodeSettings(event *schemas.Label, project string, body []byte) error {
	quoted, _ := json.Marshal(project) // any string can be encoded
	if err := event.DecodeJSON(fmt.Appendf(nil, `{"kind":"settings","project":%s,"settings":%s}`, quoted, body)); err != nil {
		return err
	}
	return checkEncoded(event)
}

// checkEncoded refuses settings that escaping makes too long for the pipeline to accept.
func checkEncoded(event *schemas.Label) error {
	if event.Settings == nil {
		return nil
	}
	if size := len(event.AppendJSON(nil)); size > schemas.MaxEventBytes {
		return fmt.Errorf("the event is %d bytes long once encoded; the limit is %d", size, schemas.MaxEventBytes)
	}
	return nil
}

// checkClasses refuses classes that look like a mistake.
func (r *routes) checkClasses(project string, settings *schemas.ProjectSettings, force bool) error {
	if len(settings.Classes) == 0 {
		return nil
	}
	if err := r.complete(); err != nil {
		return err
	}
	summary, err := r.Crowd.Project(project)
	if errors.Is(err, query.ErrUnknownProject) {
		return r.complete() // a shard may have changed hands meanwhile
	} else if err != nil {
		return err
	}
	if force {
		return nil
	}
	return checkStranding(summary.Classes, settings.Classes)
}

// checkStranding finds a misspelt list, or one meant for another project: it names a class that
// no answer has, and leaves out many answers. Only adding or only dropping classes passes.
func checkStranding(stored []query.ClassSummary, classes []string) error {
	unused := make(map[string]bool, len(classes))
	for _, class := range classes {
		unused[schemas.ClassKey(class)] = true
	}
	var all, stranded int
	var largest query.ClassSummary
	for _, class := range stored {
		key := schemas.ClassKey(class.Class)
		all += class.Votes
		if unused[key] {
			unused[key] = class.Votes == 0
			continue
		}
		stranded += class.Votes
		if class.Votes > largest.Votes {
			largest = class
		}
	}
	at := slices.IndexFunc(classes, func(class string) bool { return unused[schemas.ClassKey(class)] })
	if at < 0 || 3*stranded <= all {
		return nil
	}
	return huma.Error409Conflict(fmt.Sprintf(
		"%d of the %d counted answers would stop counting, such as those of %s, and none has the class %s; "+
			"nothing was changed. If that is meant, add ?force=true", stranded, all, phrase.Quote(largest.Class), phrase.Quote(classes[at])))
}

// awaitSettings lets a GET that follows a PUT see it, unless the pipeline is lagging.
func (r *routes) awaitSettings(ctx context.Context, project string, want schemas.ProjectSettings) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for kafka.Sleep(ctx, 20*time.Millisecond) && r.Ready() == nil {
		summary, err := r.Crowd.Project(project)
		if err == nil && inEffect(want, summary.Settings) {
			return
		}
	}
}

// inEffect allows for the defaults that a summary fills in.
func inEffect(want, got schemas.ProjectSettings) bool {
	return slices.Equal(want.Classes, got.Classes) && want.Ordered == got.Ordered && maps.Equal(want.PerClass, got.PerClass) &&
		cmp.Or(want.TargetConfidence, got.TargetConfidence) == got.TargetConfidence &&
		cmp.Or(want.MinLabels, got.MinLabels) == got.MinLabels && cmp.Or(want.MaxLabels, got.MaxLabels) == got.MaxLabels
}
