package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/state"
)

// problemOf gives an error its status.
func (r *routes) problemOf(err error) error {
	var problem huma.StatusError
	switch {
	case errors.As(err, &problem):
		return err
	case isAny(err, query.ErrUnknownProject, query.ErrUnknownTask, query.ErrUnknownWorker):
		// A shard may have changed hands during the query.
		if err := r.complete(); err != nil {
			return err
		}
		return huma.Error404NotFound(err.Error())
	case isAny(err, query.ErrBadCursor, engagement.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	case isAny(err, query.ErrNotReady, engagement.ErrNotReady, state.ErrUnavailable, state.ErrFenced):
		return unavailable(err.Error())
	}
	r.logger.Error("a request failed", "error", err)
	return huma.Error500InternalServerError(err.Error())
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func retryLater(problem error) error {
	return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {"1"}})
}

func unavailable(reason string) error { return retryLater(huma.Error503ServiceUnavailable(reason)) }

// writeProblem answers as huma does, where huma is not the one answering.
func writeProblem(w http.ResponseWriter, err error) {
	problem := huma.Error500InternalServerError(err.Error())
	errors.As(err, &problem)
	if withHeaders, ok := errors.AsType[huma.HeadersError](err); ok {
		maps.Copy(w.Header(), withHeaders.GetHeaders())
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem)
}
