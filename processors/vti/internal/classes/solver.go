package classes

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
)

// overlapScale is what a change in a vote's overlap counts for, beside one in a probability.
const overlapScale = 0.1

// solver carries a task to a Fit, and its outcome back.
type solver struct {
	view   *model.View
	fit    Fit
	report Report
	belief model.Belief
	// voted has the index among the task's answers of each of the fit's votes, but for the bulk ones.
	voted   []int
	choices []int
}

// pack keeps the 11 leading bits of x, which must be under 2^14, above a 4-bit exponent.
func pack(x float64) int16 {
	units := sums.Fixed[int32](x)
	exponent := bits.Len32(uint32(units^units>>31) >> 11)
	return int16(units>>exponent<<4 | int32(exponent))
}

// unpack returns the number in units, exactly as it is added to the sums.
func unpack(packed int16) int64 { return int64(packed>>4) << (packed & 15) }

func (s *solver) Infer(view *model.View, t *model.Task, restart bool) float64 {
	project, fit := view.Parameters.(*parameters).project, &s.fit
	s.view = view
	fit.Restart, fit.Multi = restart, isMulti(t)
	s.gatherVotes(t)
	if t.Overflow.Answers > 0 {
		s.gatherOverflow(&t.Overflow)
	}
	belief := &s.belief
	belief.Shares, belief.Terms = belief.Shares[:0], belief.Terms[:0]
	belief.Flags = flagsOf(fit.Multi, project.Wide())
	if s.empty() {
		return s.shift(t)
	}
	project.Infer(fit)
	for i, k := range fit.Classes {
		if amount := sums.Fixed[int32](fit.Posterior[i]); amount > 0 && k != None && k < len(view.Classes) {
			belief.Shares = append(belief.Shares, model.Share{Class: view.Number(k), Amount: amount})
		}
	}
	belief.Terms = append(belief.Terms, sums.Fixed[int64](fit.Shared), sums.Fixed[int64](fit.Pairs))
	for _, loss := range fit.GoldLoss {
		belief.Terms = append(belief.Terms, sums.Fixed[int64](loss))
	}
	return s.shift(t)
}

func (s *solver) empty() bool { return len(s.fit.Votes) == 0 && !s.fit.HasGold }

// gatherVotes leaves out the classes that are not in the model. Another shard has then met new
// settings, which are on their way here.
func (s *solver) gatherVotes(t *model.Task) {
	fit := &s.fit
	fit.Votes, fit.Gold, fit.HasGold = fit.Votes[:0], nil, false
	s.voted, s.choices = s.voted[:0], s.choices[:0]
	for i := range t.Answers {
		a := &t.Answers[i]
		if a.Standing != answers.Counted {
			continue
		}
		named := s.indexes(t.Named(a)...)
		switch {
		case len(named) == 0 && !fit.Multi:
		case a.Worker == answers.Gold:
			fit.Gold, fit.HasGold = named, true
		default:
			voter := s.view.Voter(a.Worker)
			s.vote(voter, named).Group = cmp.Or(uint64(a.Group), voter.Family)
			s.voted = append(s.voted, i)
		}
	}
}

func (s *solver) indexes(classes ...answers.Class) []int {
	start := len(s.choices)
	for _, class := range classes {
		if index := s.view.Index(class); index != None {
			s.choices = append(s.choices, index)
		}
	}
	return s.choices[start:]
}

func (s *solver) vote(voter *model.Voter, named []int) *Vote {
	count := len(s.fit.Votes)
	s.fit.Votes = slices.Grow(s.fit.Votes, 1)[:count+1]
	vote := &s.fit.Votes[count]
	vote.Worker, vote.Group, vote.Bulk = voter.Parameters.(*Worker), 0, 0
	if s.fit.Multi {
		vote.Choices = named
	} else {
		vote.Class = named[0]
	}
	return vote
}

// gatherOverflow has a new worker cast each class's weight. Scores are linear in the votes, so for
// lists an empty one, whose weight may be negative, makes up the right number of noes.
func (s *solver) gatherOverflow(overflow *model.Overflow) {
	rest := overflow.Weight
	for i, votes := range overflow.Classes {
		if named := s.indexes(votes.Class); len(named) > 0 {
			weight := max(overflow.Weights[i], 1) // even worthless votes give their task a result
			s.vote(s.view.Newcomer, named).Bulk = sums.Real(weight)
			rest -= weight
		}
	}
	if s.fit.Multi && (rest != 0 || s.empty()) {
		s.vote(s.view.Newcomer, nil).Bulk = sums.Real(cmp.Or(rest, 1))
	}
}

func (s *solver) shift(t *model.Task) float64 {
	old, now := &t.Belief, &s.belief
	if old.Flags != now.Flags || len(old.Terms) != len(now.Terms) {
		return 1
	}
	most := int32(0)
	for _, share := range now.Shares {
		most = max(most, model.Distance(share.Amount, model.AmountOf(old.Shares, share.Class)))
	}
	for _, share := range old.Shares {
		if share.Amount > most && model.AmountOf(now.Shares, share.Class) == 0 {
			most = share.Amount
		}
	}
	for i := beliefGoldLoss; i < len(now.Terms); i++ {
		most = max(most, int32(overlapScale*float64(model.Distance(now.Terms[i], old.Terms[i]))))
	}
	overlap := 0.0
	for vote, at := range s.voted {
		for _, term := range [...]int{Own, Shared, GroupShared} {
			overlap += math.Abs(s.fit.Overlaps[vote][term] - sums.Real(unpack(t.Answers[at].Terms[term])))
		}
	}
	return min(1, max(sums.Real(most), overlapScale*overlap/float64(max(len(s.voted), 1))))
}

func (s *solver) Adopt(t *model.Task) {
	t.Belief.Set(&s.belief)
	for vote, at := range s.voted {
		for term, amount := range &s.fit.Overlaps[vote] {
			t.Answers[at].Terms[term] = pack(amount)
		}
	}
}

func (s *solver) Conclude(result *model.Result) bool {
	if s.empty() {
		return false
	}
	s.fit.Report(&s.report, len(s.view.Classes))
	for _, likely := range s.report.Likeliest {
		share := model.Share{Class: s.view.Number(likely.Class), Amount: max(1, model.Millionths(likely.Probability))}
		result.Probabilities = append(result.Probabilities, share)
	}
	result.Chosen, result.Confidence = s.report.Chosen, max(1, model.Millionths(s.report.Confidence))
	result.Multi, result.Gold, result.Disputed = s.fit.Multi, s.fit.HasGold, s.report.Disputed
	return true
}

func (s *solver) Difficulty() float64 { return s.fit.Difficulty() }

func (s *solver) Warm(voters []*model.Voter) int64 {
	var read float32
	for _, voter := range voters {
		read += voter.Parameters.(*Worker).Skill
	}
	for _, voter := range voters {
		if table := voter.Parameters.(*Worker).table; len(table) > 0 {
			read += table[0] + table[len(table)-1]
		}
	}
	return int64(read)
}
