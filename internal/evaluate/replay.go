package evaluate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// replaySteps is about how many minibatches a replay is cut into.
const replaySteps = 200

// Budget is the outcome of replaying the answers under a stopping rule.
type Budget struct {
	// Rule is nil for each project's own.
	Rule *schemas.StoppingRule
	// Used is the share of the answers that were bought.
	Used float64
	Score
}

// replay offers the answers, in a seeded random order, to VTI running as a stream. An answer
// is bought only while the last result published for its task is open. One that is passed
// over stays on offer, in case the task opens again.
func (d *Data) replay(ctx context.Context, rule *schemas.StoppingRule, seed uint64) (Budget, error) {
	s := &stream{processor: vti.New(vti.Config{ResidentTasks: math.MaxInt32, Tuning: d.tuning}), results: map[taskID]*published{}}
	var err error
	if s.run, err = processors.Start(s.processor); err != nil {
		return Budget{}, err
	}
	for minibatch := range slices.Chunk(slices.Concat(d.declarations(rule), d.gold), minibatchSize) {
		if err := s.step(ctx, minibatch); err != nil {
			return Budget{}, err
		}
	}
	bought, err := s.buy(ctx, d.shuffled(seed))
	if err != nil {
		return Budget{}, err
	}
	score := d.score(func(id taskID) schemas.Probabilities { return s.results[id].probabilities })
	return Budget{rule, float64(bought) / float64(len(d.answers)), score}, nil
}

// minibatchSize bounds the events of one step.
const minibatchSize = 4096

// stream drives VTI as serve does, and keeps what a consumer of its results would know.
type stream struct {
	processor *vti.Processor
	run       *processors.Run[schemas.Label]
	results   map[taskID]*published
	wanted    []*published
}

type published struct {
	closed        bool
	probabilities schemas.Probabilities
	// offers are the task's answers that have been offered and not bought.
	offers []schemas.Label
	wanted bool
}

func (s *stream) task(id taskID) *published {
	if s.results[id] == nil {
		s.results[taskID{strings.Clone(id.project), strings.Clone(id.task)}] = &published{}
	}
	return s.results[id]
}

// consider lists the task as wanted if it is open and has an offer.
func (s *stream) consider(task *published) {
	if !task.wanted && !task.closed && len(task.offers) > 0 {
		task.wanted, s.wanted = true, append(s.wanted, task)
	}
}

// buy returns how many of the answers it took.
func (s *stream) buy(ctx context.Context, answers []schemas.Label) (bought int, err error) {
	size := min(1+len(answers)/replaySteps, minibatchSize)
	for err == nil && (len(answers)+len(s.wanted) > 0 || s.processor.Pending(0)) {
		arrivals := answers[:min(size, len(answers))]
		answers = answers[len(arrivals):]
		for i := range arrivals {
			task := s.task(idOf(&arrivals[i]))
			task.offers = append(task.offers, arrivals[i])
			s.consider(task)
		}
		minibatch := s.takeOffers()
		bought += len(minibatch)
		// People label slowly, so the processor has time for idle work between minibatches.
		if err = s.step(ctx, minibatch); err == nil && s.processor.Pending(0) {
			err = s.step(ctx, nil)
		}
	}
	return bought, err
}

// takeOffers takes one answer for each open task, so that each decision sees the result of
// the one before.
func (s *stream) takeOffers() (minibatch []schemas.Label) {
	wanted := s.wanted
	s.wanted = nil
	for _, task := range wanted {
		if task.wanted = false; !task.closed {
			minibatch, task.offers = append(minibatch, task.offers[0]), task.offers[1:]
			s.consider(task)
		}
	}
	return minibatch
}

func (s *stream) step(ctx context.Context, events []schemas.Label) error {
	effects, err := s.run.Step(events)
	if err == nil && len(effects.Rejected) > 0 {
		err = effects.Rejected[0].Reason // a score must cover every answer
	}
	for _, result := range effects.Tasks {
		task := s.task(taskID{result.Project, result.Task})
		task.closed, task.probabilities = result.Status != schemas.StatusOpen, append(task.probabilities[:0], result.Probabilities...)
		s.consider(task)
	}
	return cmp.Or(err, ctx.Err())
}
