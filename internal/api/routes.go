package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/crowdstream/crowdstream/internal/dashboard"
	"github.com/crowdstream/crowdstream/internal/service"
)

// routes holds what the handlers share.
type routes struct {
	*service.Service
	api    huma.API
	guard  guard
	logger *slog.Logger
	// Batches have a budget of their own, so that a backfill never delays a score or a webhook.
	batches, requests *bodyBudget
	wasReady          atomic.Bool
}

func newHandler(svc *service.Service, token string, logger *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	r := &routes{
		Service: svc, api: humago.New(idMux{mux}, apiConfig()), guard: newGuard(token), logger: logger,
		batches: newBodyBudget(), requests: newBodyBudget(),
	}
	r.addIngest()
	r.addProjects()
	r.addTasks()
	r.addWorkers()
	r.addDeletions()
	r.addEngagement()
	r.addExport()
	r.addOperations()
	mux.Handle("GET /metrics", r.metrics())
	mux.HandleFunc("GET /{$}", dashboard.Serve)
	return r.guard.wrap(exactDeletions(mux))
}

func apiConfig() huma.Config {
	config := huma.DefaultConfig("crowdstream", "1")
	// The documentation page would load from a CDN, and the hooks add links to the schema routes.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Info.Description = "Percent-encode ids in paths. Errors are RFC 9457 problem details."
	config.Components.Schemas = newRegistry()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "Needed when the server has --token."},
	}
	config.Security = []map[string][]string{{"token": {}}, {}}
	return config
}

type response[T any] struct{ Body T }

// route registers a handler whose result is the JSON body and whose errors are the models'.
func route[In, Out any](r *routes, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		body, err := handle(ctx, in)
		if err != nil {
			return nil, r.problemOf(err)
		}
		return &response[Out]{body}, nil
	})
}

// crowdQuery registers a GET that needs every shard: with one missing, an id could seem unknown.
func crowdQuery[In, Out any](r *routes, id, path, summary string, query func(*In) (Out, error)) {
	queryWhen(r, r.complete, operation(http.MethodGet, path, id, "Crowd", summary), query)
}

// queryWhen registers a query that is refused for as long as ready returns an error.
func queryWhen[In, Out any](r *routes, ready func() error, op huma.Operation, query func(*In) (Out, error)) {
	route(r, op, func(_ context.Context, in *In) (out Out, err error) {
		if err := ready(); err != nil {
			return out, err
		}
		return query(in)
	})
}

func operation(method, path, id, tag, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Tags: []string{tag}, Summary: summary}
}

// exchange gives a handler the request itself, for bodies too large to validate by reflection.
type exchange struct {
	request *http.Request
	writer  http.ResponseWriter
}

// Resolve implements huma.Resolver.
func (e *exchange) Resolve(ctx huma.Context) []error {
	e.request, e.writer = humago.Unwrap(ctx)
	return nil
}

// stream leaves the whole answer to write, which must return an error only if it wrote nothing.
func (r *routes) stream(w http.ResponseWriter, write func() error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(huma.Context) {
		if err := write(); err != nil {
			writeProblem(w, r.problemOf(err))
		}
	}}
}
