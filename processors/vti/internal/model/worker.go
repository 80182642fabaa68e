package model

import (
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Verdicts numbers the verdicts, from worst to best.
var Verdicts = [...]schemas.Verdict{
	schemas.VerdictAdversarial, schemas.VerdictSpammer, schemas.VerdictWeak, schemas.VerdictTooEarly, schemas.VerdictReliable,
}

// WorkerResult is what is published for a worker. With no labels, nothing is.
type WorkerResult struct {
	Version                         uint64
	Labels, GoldLabels, GoldCorrect int64
	// Alpha and Beta are in millionths.
	Alpha, Beta int64
	// Family is as in a Voter.
	Family           uint64
	Verdict          uint8
	Banned, Declined bool
}

// Judge returns the result of a worker with that sum, but for its version, ban and family.
func (s *Snapshot) Judge(sum *sums.Worker) WorkerResult {
	if sum.Answers <= 0 {
		return WorkerResult{}
	}
	sum.Timeline.Tidy()
	j := judge(s.Performance(sum), sum.Timeline.Periods)
	return WorkerResult{
		Labels: sum.Answers, GoldLabels: sum.GoldAnswers, GoldCorrect: sum.GoldCorrect,
		Alpha: int64(math.Round(j.alpha * Million)), Beta: int64(math.Round(j.beta * Million)),
		Verdict: uint8(slices.Index(Verdicts[:], j.verdict)), Declined: j.declined,
	}
}

// Reliability returns the mean of the worker's Beta distribution.
func (w *WorkerResult) Reliability() float64 { return float64(w.Alpha) / float64(w.Alpha+w.Beta) }

// MovedFrom reports whether the result differs enough from the one before to be published.
func (w *WorkerResult) MovedFrom(before *WorkerResult) bool {
	const reliabilityTolerance, evidenceTolerance = 0.005, 0.02
	if before.Labels == 0 || w.Labels == 0 {
		return before.Labels != w.Labels
	}
	evidence := float64(w.Alpha+w.Beta) / float64(before.Alpha+before.Beta)
	return before.Labels != w.Labels || before.GoldLabels != w.GoldLabels || before.GoldCorrect != w.GoldCorrect ||
		before.Verdict != w.Verdict || before.Banned != w.Banned || before.Declined != w.Declined ||
		math.Abs(before.Reliability()-w.Reliability()) > reliabilityTolerance || math.Abs(evidence-1) > evidenceTolerance
}

// Publish returns the record for the results topic.
func (w *WorkerResult) Publish(project, worker string) schemas.WorkerResult {
	if w.Labels == 0 {
		return schemas.WorkerResult{Project: project, Worker: worker, Version: w.Version, Deleted: true}
	}
	alpha, beta := float64(w.Alpha)/Million, float64(w.Beta)/Million
	low, high := interval(alpha, beta)
	rounded := func(p float64) float64 { return float64(Millionths(p)) / Million }
	return schemas.WorkerResult{
		Project: project, Worker: worker, Alpha: alpha, Beta: beta,
		Reliability: rounded(w.Reliability()), ReliabilityLow: rounded(low), ReliabilityHigh: rounded(high),
		Labels: int(w.Labels), GoldLabels: int(w.GoldLabels), GoldCorrect: int(w.GoldCorrect),
		Verdict: Verdicts[w.Verdict], Banned: w.Banned, Declined: w.Declined, Version: w.Version,
	}
}
