package baselines

import (
	"fmt"
	"iter"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// VTI is the name of the method that the baselines are compared with.
const VTI = "vti"

// Names lists VTI and then every baseline.
func Names() []string {
	names := []string{VTI}
	for _, method := range Methods {
		names = append(names, method.Name)
	}
	return names
}

// Start returns the named method's fit, or says why it cannot take the job. A baseline gets the
// answers that count, so edits, retractions and bans mean the same under every method.
func Start(name string, job *vti.Job) (vti.Fit, error) {
	if name == VTI {
		return job, nil
	}
	method, found := Find(name)
	if !found {
		return nil, fmt.Errorf("there is no method %q", name)
	}
	answers := slices.Collect(job.Answers())
	if at := slices.IndexFunc(answers, func(answer schemas.Label) bool { return answer.Multi }); at >= 0 {
		return nil, fmt.Errorf("%s takes one class an answer, and project %q has lists; use vti", name, answers[at].Project)
	}
	all := projectFits{job: job}
	for _, project := range NewJobs(answers) {
		fit, err := method.Start(project)
		if err != nil {
			return nil, err
		}
		all.fits = append(all.fits, fit)
	}
	return all, nil
}

// projectFits is a baseline at work on every project of a job.
type projectFits struct {
	job  *vti.Job
	fits []*Fit
}

func (p projectFits) Iterate() (more bool) {
	for _, fit := range p.fits {
		more = fit.Iterate() || more
	}
	return more
}

func (p projectFits) Tasks() iter.Seq[schemas.TaskResult] {
	return func(yield func(schemas.TaskResult) bool) {
		for _, fit := range p.fits {
			for task := range fit.Tasks() {
				result := fit.Result(task)
				result.Status = p.job.Status(&result)
				if !yield(result) {
					return
				}
			}
		}
	}
}
