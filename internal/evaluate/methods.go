package evaluate

import (
	"context"

	"github.com/crowdstream/crowdstream/processors/baselines"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// The two methods that the budget is judged by.
const (
	methodVTI      = baselines.VTI
	methodMajority = "mv"
)

// Outcome is how one method did.
type Outcome struct {
	Method string
	// Refusal says why the method cannot take the data. The rest is then empty.
	Refusal error
	Score
	Iterations int
	// Errors is the share of wrong labels after each iteration, if it was traced.
	Errors []float64
}

// job returns the data's settings, answers and gold as infer would hold them.
func (d *Data) job() (*vti.Job, error) {
	job := vti.NewJob(vti.Config{Tuning: d.tuning})
	for _, events := range [][]schemas.Label{d.declarations(nil), d.answers, d.gold} {
		// A score must cover every answer.
		if rejected := job.Add(events); len(rejected) > 0 {
			return nil, rejected[0].Reason
		}
	}
	return job, nil
}

// fit runs a method until it is done.
func (d *Data) fit(ctx context.Context, method string, traced bool) (Outcome, error) {
	outcome := Outcome{Method: method}
	job, err := d.job()
	if err != nil {
		return outcome, err
	}
	fit, refusal := baselines.Start(method, job)
	if fit == nil {
		return Outcome{Method: method, Refusal: refusal}, nil
	}
	for ctx.Err() == nil && fit.Iterate() {
		outcome.Iterations++
		if traced {
			score := d.scoreFit(fit)
			outcome.Errors = append(outcome.Errors, 1-score.Accuracy())
		}
	}
	outcome.Score = d.scoreFit(fit)
	return outcome, ctx.Err()
}

func (d *Data) scoreFit(fit vti.Fit) Score {
	results := make(map[taskID]schemas.Probabilities, len(d.truth))
	for result := range fit.Tasks() {
		results[taskID{result.Project, result.Task}] = result.Probabilities
	}
	return d.score(func(id taskID) schemas.Probabilities { return results[id] })
}
