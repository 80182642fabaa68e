package classes

// In a wide project a worker either knows the class or answers as the crowd does overall.
// Only the classes named on a task then differ from the prior, so inference takes time in
// proportion to the votes, however many classes there are.

// wideAnswers returns π[k,y] = skill·[y=k] + (1−skill)·votes[y].
func (p *Project) wideAnswers(skill float64, k, y int) float64 {
	if k == y {
		return mix(p.votes[y], 1, skill)
	}
	return (1 - skill) * p.votes[y]
}

// nominate makes the class a candidate, and returns its place in Classes.
func (f *Fit) nominate(class int) int {
	if at := f.candidate[class]; at < len(f.Classes) && f.Classes[at] == class {
		return at
	}
	f.candidate[class] = len(f.Classes)
	f.Classes = append(f.Classes, class)
	return f.candidate[class]
}

// startCandidates empties the candidates, but for gold. Stale places are harmless to nominate.
func (f *Fit) startCandidates() {
	if f.Classes = f.Classes[:0]; len(f.candidate) < f.project.classes {
		f.candidate = make([]int, 2*f.project.classes)
	}
	for _, class := range f.Gold {
		f.nominate(class)
	}
}

func (f *Fit) scoreWide() {
	f.startCandidates()
	for i := range f.Votes {
		f.Votes[i].candidate = f.nominate(f.Votes[i].Class)
	}
	f.Classes = append(f.Classes, None)
	f.scores = sized(f.scores, len(f.Classes))
	f.scoreWideLevel(f.scores, usual)
}

// scoreWideLevel fills in the candidates' scores, but for a term that no level or class changes.
func (f *Fit) scoreWideLevel(scores []float64, level int) {
	p, rest, guesses := f.project, 1.0, 0.0
	for i, class := range f.Classes[:len(f.Classes)-1] {
		scores[i], rest = p.logPrior[class], rest-p.Prior[class]
	}
	scores[len(scores)-1] = log(max(rest, 1e-12))
	for i := range f.Votes {
		vote := &f.Votes[i]
		skill := float64(vote.Worker.Skill)
		switch level {
		case easy:
			skill = mix(skill, 1, levelPull*skill)
		case hard:
			skill = mix(skill, 0, levelPull)
		}
		scores[vote.candidate] += vote.weight * log(1+skill/((1-skill)*p.votes[vote.Class]))
		guesses += vote.weight * log(1-skill)
	}
	for i := range scores {
		scores[i] += guesses
	}
}
