package api

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-faster/jx"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/schemas"
)

// Receipt answers a batch of events.
type Receipt struct {
	Accepted int      `json:"accepted" doc:"The events that Kafka now has."`
	Skipped  []string `json:"skipped,omitempty" doc:"Each reason why part of a webhook gave no event, up to ten."`
}

type labelsRequest struct {
	exchange
	Project string `query:"project" maxLength:"512" doc:"Replaces the default project, and Label Studio's project number."`
}

func (r *routes) addIngest() {
	const forms = "One object, an array, or JSON Lines, of up to 32 MiB. If any event is invalid, none is sent."
	named := r.api.OpenAPI().Components.Schemas.Map()
	oneOrMany := func(name string, schema *huma.Schema) *huma.RequestBody {
		named[name] = schema
		one := &huma.Schema{Ref: schemaPrefix + name}
		body := jsonBody(forms, &huma.Schema{OneOf: []*huma.Schema{one, {Type: huma.TypeArray, Items: one}}})
		body.Content["application/jsonl"] = &huma.MediaType{Schema: one}
		return body
	}

	labels := operation(http.MethodPost, "/v1/labels", "send-labels", "Events", "Send label events")
	route(r, labels, func(ctx context.Context, in *labelsRequest) (Receipt, error) {
		return r.sendLabels(ctx, in, r.batches, (*labelBatch).addEventOrWebhook)
	})
	r.describeBody(labels, oneOrMany("Label", labelSchema()))

	webhook := operation(http.MethodPost, "/v1/webhooks/label-studio", "label-studio-webhook", "Events", "Receive a Label Studio webhook")
	route(r, webhook, func(ctx context.Context, in *labelsRequest) (Receipt, error) {
		return r.sendLabels(ctx, in, r.requests, (*labelBatch).addWebhook)
	})
	r.describeBody(webhook, jsonBody("The webhook's payload.", &huma.Schema{Type: huma.TypeObject}))

	sessions := operation(http.MethodPost, "/v1/sessions", "send-sessions", "Events", "Send views")
	route(r, sessions, r.sendSessions)
	r.describeBody(sessions, oneOrMany("Session", sessionSchema()))
}

// Decoded events outweigh their JSON, so fresh slices would keep the collector busy.
var (
	labelSlices   = sync.Pool{New: func() any { return new([]schemas.Label) }}
	sessionSlices = sync.Pool{New: func() any { return new([]schemas.Session) }}
)

func (r *routes) sendLabels(ctx context.Context, in *labelsRequest, budget *bodyBudget, add func(*labelBatch, []byte) error) (Receipt, error) {
	events := labelSlices.Get().(*[]schemas.Label)
	defer labelSlices.Put(events)
	b := labelBatch{project: in.Project, events: (*events)[:0]}
	err := budget.read(&in.exchange, maxBatchBytes, func(body []byte) error {
		if err := eachObject(body, func(object []byte) error { return add(&b, object) }); err != nil {
			return err
		}
		return send(ctx, r.Labels, b.events)
	})
	*events = b.events
	return Receipt{Accepted: len(b.events), Skipped: b.skipped}, err
}

func (r *routes) sendSessions(ctx context.Context, in *struct{ exchange }) (Receipt, error) {
	events := sessionSlices.Get().(*[]schemas.Session)
	defer sessionSlices.Put(events)
	*events = (*events)[:0]
	err := r.batches.read(&in.exchange, maxBatchBytes, func(body []byte) error {
		err := eachObject(body, func(object []byte) error {
			*events = append(*events, schemas.Session{})
			return (*events)[len(*events)-1].DecodeJSON(object)
		})
		if err != nil {
			return err
		}
		return send(ctx, r.Sessions, *events)
	})
	return Receipt{Accepted: len(*events)}, err
}

// send goes on if the client leaves: Label Studio gives up after a second, and never retries.
func send[E any, P schemas.Event[E]](ctx context.Context, sender *consumers.Sender[E, P], events []E) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transferTimeout)
	defer cancel()
	if err := sender.Send(ctx, events); err != nil {
		return unavailable("Kafka may have only some of the events; send them again: " + err.Error())
	}
	return nil
}

type labelBatch struct {
	project string
	events  []schemas.Label
	skipped []string
}

func (b *labelBatch) addEventOrWebhook(object []byte) error {
	b.events = append(b.events, schemas.Label{})
	event := &b.events[len(b.events)-1]
	err := event.DecodeJSON(object)
	switch {
	case err != nil && isWebhook(object):
		b.events = b.events[:len(b.events)-1]
		return b.addWebhook(object)
	case b.project != "" && (err == nil && event.Project == schemas.DefaultProject || errors.Is(err, schemas.ErrUnnamedProject)):
		event.Project = b.project
		err = event.Validate()
	}
	if err != nil {
		return err
	}
	return checkEncoded(event)
}

func (b *labelBatch) addWebhook(object []byte) error {
	const maxReasons = 10
	hook, err := input.LabelStudioWebhook(object, b.project)
	b.events = append(b.events, hook.Events...)
	for _, reason := range hook.Skipped {
		if len(b.skipped) < maxReasons && !slices.Contains(b.skipped, reason) {
			b.skipped = append(b.skipped, reason)
		}
	}
	return err
}

var webhookAction = regexp.MustCompile(`^[A-Z_]+_(CREATED|UPDATED|DELETED)$`)

// isWebhook is strict, so that a faulty label with a field named action still gets its error.
func isWebhook(object []byte) bool {
	hasAction, hasLabelField := false, false
	_ = jx.DecodeBytes(object).Obj(func(d *jx.Decoder, key string) error {
		hasLabelField = hasLabelField || key == "worker" || key == "label" || key == "kind"
		if key != "action" || d.Next() != jx.String {
			return d.Skip()
		}
		action, err := d.StrBytes()
		hasAction = webhookAction.Match(action)
		return err
	})
	return hasAction && !hasLabelField
}
