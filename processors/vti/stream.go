package vti

import (
	"context"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// Stream takes answers as they come, as a deployment of one shard would, and keeps all in memory.
// Queries are safe beside its other calls, which must not overlap.
type Stream struct {
	*query.Reader
	processor *Processor
	run       *processors.Run[schemas.Label]
	stamper   stamper
}

// NewStream returns an empty stream. It ignores the number of shards.
func NewStream(config Config) *Stream {
	config.Shards = 1
	processor := New(config)
	run, _ := processors.Start(processor) // an empty shard in memory always opens
	return &Stream{Reader: processor.Reader, processor: processor, run: run}
}

// Step applies a minibatch, and returns the results that changed and the labels that were rejected.
// They last until the next call. The order of all labels so far stands in for any time that they lack.
// If a label is invalid, none is applied. With no labels, it does some of the pending work.
func (s *Stream) Step(labels ...schemas.Label) (*processors.Effects, error) {
	events, err := s.stamper.prepare(labels)
	if err != nil {
		return nil, err
	}
	return s.run.Step(events)
}

// Pending reports whether earlier tasks or workers have yet to catch up with what has been learned.
func (s *Stream) Pending() bool { return s.processor.Pending(0) }

// Settle does all the pending work. Queries then give the results.
func (s *Stream) Settle(ctx context.Context) error {
	for s.Pending() && ctx.Err() == nil {
		if _, err := s.Step(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
