package model

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// Families are the workers found to be copies of one another. Each family has one vote.
type Families struct {
	// Of gives each member's Voter.Family.
	Of map[string]uint64
	// Copies names all but the first of each family.
	Copies []string
}

// suspect is a worker who may be a copy of another.
type suspect struct {
	Performance
	name    string
	answers float64
	sketch  sums.Sketch
	// agreement is the share of the worker's answers that match their tasks' labels.
	agreement float64
}

const (
	// minCopyAnswers is the fewest answers that can mark a worker as a copy.
	minCopyAnswers = 10
	// Copies disagree under this share of what unrelated answers would.
	copyDisagreement = 0.15
	// maxComparisons bounds the search, so a large crowd is checked only among near neighbours.
	maxComparisons = 200_000
	// A family errs if it agrees with the labels less than this, or if the errors of all other
	// workers are correlated by that many standard errors.
	fallibleAgreement, fallibleSigmas = 0.9, 3
)

// FindCopies finds the workers who gave nearly the same answers to nearly the same tasks, and
// who err. Those that an earlier search found need not be seen to err again.
//
// Flawless workers are alike too, and must keep their votes. Copies differ from them in being
// outvoted or, where they outvote everyone, in that the rest agree against them.
func (s *Snapshot) FindCopies(workers iter.Seq2[string, *sums.Worker], earlier Families) (found Families) {
	var suspects []suspect
	var crowd Performance
	for name, sum := range workers {
		performance := s.Performance(sum)
		crowd.Shared += performance.Shared
		crowd.Noise += performance.Noise
		if sum.Answers >= minCopyAnswers {
			checked := total(sum.Timeline.Periods)
			agreement := float64(checked.Right+1) / float64(checked.Answers+1)
			suspects = append(suspects, suspect{performance, name, float64(sum.Answers), sum.Sketch, agreement})
		}
	}
	for _, family := range findAlike(suspects) {
		known := slices.ContainsFunc(family, func(s *suspect) bool { return earlier.Of[s.name] != 0 })
		if known || errs(family, crowd) {
			found.add(family)
		}
	}
	return found
}

func (f *Families) add(family []*suspect) {
	if f.Of == nil {
		f.Of = map[string]uint64{}
	}
	for i, member := range family {
		f.Of[member.name] = answers.Hash(family[0].name)
		if i > 0 {
			f.Copies = append(f.Copies, member.name)
		}
	}
}

// Sum adds up the copies whose answers count, for Kind.Learn.
func (f *Families) Sum(sumOf func(worker string) *sums.Worker) *sums.Worker {
	if len(f.Copies) == 0 {
		return nil
	}
	all := &sums.Worker{}
	for _, name := range f.Copies {
		if sum := sumOf(name); sum.Votes > 0 {
			all.Add(sum)
		}
	}
	return all
}

func errs(family []*suspect, crowd Performance) bool {
	agreement := 0.0
	for _, member := range family {
		crowd.Shared -= member.Shared
		crowd.Noise -= member.Noise
		agreement += member.agreement / float64(len(family))
	}
	// Each pair of workers is in the sums twice.
	return agreement < fallibleAgreement || crowd.Shared > fallibleSigmas*math.Sqrt(2*max(crowd.Noise, 1))
}

func findAlike(suspects []suspect) (families [][]*suspect) {
	slices.SortFunc(suspects, func(a, b suspect) int {
		if a.answers != b.answers {
			return cmp.Compare(b.answers, a.answers)
		}
		return cmp.Or(slices.Compare(a.sketch[:], b.sketch[:]), cmp.Compare(a.name, b.name))
	})
	neighbours, familyOf := max(2, maxComparisons/(len(suspects)+1)), map[int]int{}
	for i := range suspects {
		s := &suspects[i]
		if s.answers*s.Variety < minCopyAnswers/2 {
			continue
		}
		limit := 2 * copyDisagreement * s.answers * s.Variety
		for j := i - 1; j >= max(0, i-neighbours) && suspects[j].answers-s.answers <= limit; j-- {
			other := &suspects[j]
			if !s.sketch.Near(&other.sketch, limit) {
				continue
			}
			if _, found := familyOf[j]; !found {
				familyOf[j] = len(families)
				families = append(families, []*suspect{other})
			}
			familyOf[i] = familyOf[j]
			families[familyOf[j]] = append(families[familyOf[j]], s)
			break
		}
	}
	return families
}
