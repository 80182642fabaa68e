package query

import (
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// ProjectSummary describes a project as a withAnswers.
type ProjectSummary struct {
	Project     string                  `json:"project"`
	Settings    schemas.ProjectSettings `json:"settings" doc:"The settings in effect, with the stopping rule's defaults filled in."`
	Classes     []ClassSummary          `json:"classes"`
	Labels      int                     `json:"labels" doc:"How many answers count."`
	Tasks       TaskCounts              `json:"tasks"`
	Workers     WorkerCounts            `json:"workers"`
	Confidence  []int                   `json:"confidence" doc:"Tasks in ten equal bins of confidence, from 0 to 1."`
	Difficulty  []int                   `json:"difficulty" doc:"Tasks in ten equal bins of difficulty, from 0 to 1."`
	Temperature float64                 `json:"temperature" doc:"The global temperature of a task with the project's mean number of labels."`
	Alpha       *float64                `json:"alpha,omitempty" doc:"Krippendorff's alpha, ordinal if the classes are ordered. Absent until two answers to a task can be compared."`
}

// ClassSummary describes one class of a project.
type ClassSummary struct {
	Class string  `json:"class"`
	Votes int     `json:"votes" doc:"How many counted answers name the class, gold included."`
	Share float64 `json:"share" minimum:"0" maximum:"1" doc:"The inferred share of tasks that have the class."`
}

// TaskCounts counts the tasks that have a result.
type TaskCounts struct {
	Total        int `json:"total"`
	Open         int `json:"open"`
	Settled      int `json:"settled"`
	Escalate     int `json:"escalate"`
	Gold         int `json:"gold"`
	GoldDisputed int `json:"gold_disputed"`
}

// WorkerCounts counts the workers by verdict.
type WorkerCounts struct {
	Total       int `json:"total"`
	TooEarly    int `json:"too_early"`
	Reliable    int `json:"reliable"`
	Weak        int `json:"weak"`
	Spammer     int `json:"spammer"`
	Adversarial int `json:"adversarial"`
}

// Project summarises a project from the shards' sums.
func (r *Reader) Project(name string) (ProjectSummary, error) {
	p, err := r.project(name)
	if err != nil {
		return ProjectSummary{}, err
	}
	summary := ProjectSummary{
		Project: name, Settings: p.Settings, Classes: make([]ClassSummary, len(p.Classes)), Labels: int(p.Totals.Labels),
		Tasks: countTasks(&p.Totals), Workers: p.countWorkers(), Temperature: p.Temperature(),
	}
	summary.Settings.StoppingRule = p.Rule
	for k, class := range p.Classes {
		summary.Classes[k] = ClassSummary{Class: class.Name, Votes: int(p.Totals.Classes[k].Uses), Share: p.Share(k)}
	}
	for bin := range sums.Bins {
		summary.Confidence = append(summary.Confidence, int(p.Totals.Confidence[bin]))
		summary.Difficulty = append(summary.Difficulty, int(p.Totals.Difficulty[bin]))
	}
	if alpha, defined := p.Agreement(); defined {
		summary.Alpha = &alpha
	}
	return summary, nil
}

func countTasks(totals *sums.Project) TaskCounts {
	counts := TaskCounts{
		Open: int(totals.Statuses[model.Open]), Settled: int(totals.Statuses[model.Settled]),
		Escalate: int(totals.Statuses[model.Escalate]), Gold: int(totals.Gold), GoldDisputed: int(totals.Disputed),
	}
	counts.Total = counts.Open + counts.Settled + counts.Escalate
	return counts
}

func (p *project) countWorkers() (counts WorkerCounts) {
	for _, part := range p.parts {
		count := func(verdict schemas.Verdict) int { return int(part.Verdicts[slices.Index(model.Verdicts[:], verdict)]) }
		counts.Total += int(part.Judged())
		counts.TooEarly += count(schemas.VerdictTooEarly)
		counts.Reliable += count(schemas.VerdictReliable)
		counts.Weak += count(schemas.VerdictWeak)
		counts.Spammer += count(schemas.VerdictSpammer)
		counts.Adversarial += count(schemas.VerdictAdversarial)
	}
	return counts
}
