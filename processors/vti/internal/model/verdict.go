package model

import (
	"math"

	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Performance is what a kind of answer makes of a worker's sum.
type Performance struct {
	// Accuracy is the share of answers that are right. Chance is what it would be if the
	// worker gave the same answers without looking at the tasks.
	Accuracy, Chance float64
	// Questions is how many questions an answer holds: 1, unless it is multi-label.
	Questions float64
	// Variety is the chance that two of the worker's answers differ.
	Variety float64
	// Shared sums how far the worker's errors go with co-workers', and Noise the squares of that.
	Shared, Noise float64
}

// judgement is a worker's reliability, as a Beta distribution, and its verdict.
type judgement struct {
	alpha, beta float64
	verdict     schemas.Verdict
	// declined is true if the worker has turned bad, and is judged on the answers since.
	declined bool
}

const (
	// The prior of a reliability leans toward honest work.
	priorRight, priorWrong = 2, 1
	// Skill, Cohen's kappa, parts spammers from the weak and the weak from the reliable.
	spammerSkill, reliableSkill = 0.2, 0.45
	// An adversary's accuracy is under this share of chance.
	adversaryShare = 0.7
	// No verdict rests on fewer answers than minAnswers. One that is not clear needs skill
	// known to within maxError.
	minAnswers, maxError = 10, 0.15
	// A decline is a fall of declineSigmas between two runs of at least declineAnswers.
	declineSigmas, declineAnswers = 4.5, 15
	z95                           = 1.96
)

// judge takes the answers that could be checked against gold or other answers, oldest first.
func judge(p Performance, periods []sums.Period) judgement {
	all := total(periods)
	wholeChance := math.Pow(p.Chance, p.Questions)
	recent, fell := decline(periods, all, wholeChance)
	if !fell {
		return judgeAccuracy(p.Accuracy, p.Chance, float64(all.Answers), p.Questions)
	}
	j := judgeAccuracy(float64(recent.Right)/float64(recent.Answers), wholeChance, float64(recent.Answers), 1)
	j.declined = true
	if j.verdict == schemas.VerdictTooEarly {
		j.verdict = schemas.VerdictWeak
	}
	return j
}

func total(periods []sums.Period) (all sums.Period) {
	for _, period := range periods {
		all.Answers += period.Answers
		all.Right += period.Right
	}
	return all
}

// decline returns the run of latest answers that is most clearly worse than those before, if
// it shows less than half their skill and is no longer reliable.
func decline(periods []sums.Period, all sums.Period, chance float64) (worst sums.Period, fell bool) {
	overall, most := float64(all.Right)/float64(all.Answers), declineSigmas
	var recent sums.Period
	for i := len(periods) - 1; i > 0; i-- {
		recent.Answers += periods[i].Answers
		recent.Right += periods[i].Right
		later, earlier := float64(recent.Answers), float64(all.Answers-recent.Answers)
		if min(later, earlier) < declineAnswers {
			continue
		}
		now, before := float64(recent.Right)/later, float64(all.Right-recent.Right)/earlier
		sigmas := (before - now) / math.Sqrt(overall*(1-overall)*(1/later+1/earlier))
		skill := Kappa(before, chance)
		if sigmas > most && skill > spammerSkill && Kappa(now, chance) < min(skill/2, reliableSkill) {
			worst, fell, most = recent, true, sigmas
		}
	}
	return worst, fell
}

func judgeAccuracy(accuracy, chance, answers, questions float64) judgement {
	trials := answers * questions
	j := judgement{alpha: priorRight + accuracy*trials, beta: priorWrong + (1-accuracy)*trials, verdict: schemas.VerdictTooEarly}
	if answers < minAnswers || chance > 1-1e-9 {
		return j
	}
	low, high := interval(accuracy*trials, (1-accuracy)*trials)
	spammer, precise := chance+spammerSkill*(1-chance), (high-low)/(2*z95) <= maxError*(1-chance)
	switch {
	case !precise && low < spammer && spammer < high:
	case accuracy < adversaryShare*chance && high < chance:
		j.verdict = schemas.VerdictAdversarial
	case accuracy < spammer:
		j.verdict = schemas.VerdictSpammer
	case accuracy < chance+reliableSkill*(1-chance):
		j.verdict = schemas.VerdictWeak
	default:
		j.verdict = schemas.VerdictReliable
	}
	return j
}

// interval returns Wilson's 95% interval for a rate, given the counts right and wrong.
func interval(right, wrong float64) (low, high float64) {
	const zz = z95 * z95
	trials := right + wrong
	centre, radius := (right+zz/2)/(trials+zz), z95/(trials+zz)*math.Sqrt(right*wrong/trials+zz/4)
	return max(0, centre-radius), min(1, centre+radius)
}

// Kappa is Cohen's: how far accuracy is from chance toward perfection, if it is above chance.
func Kappa(accuracy, chance float64) float64 { return max(0, (accuracy-chance)/(1-chance)) }
