package classes

import "slices"

// Report is what to publish about a task.
type Report struct {
	// Likeliest runs from the likeliest class down. The first Chosen make the label.
	Likeliest  []Likelihood
	Chosen     int
	Confidence float64
	// Disputed is true if the votes confidently contradict the gold.
	Disputed bool
}

// Likelihood is a class and its probability.
type Likelihood struct {
	Class       int
	Probability float64
}

// Gold is disputed when this many votes, by themselves, would give another label this confidence.
const (
	disputeVotes      = 3
	disputeConfidence = 0.8
)

// Report applies the global temperature to the last inference. Classes from named on exist
// only to keep a lone class from being certain, and are left out.
func (f *Fit) Report(r *Report, named int) {
	p := f.project
	r.Likeliest, r.Disputed = r.Likeliest[:0], false
	if temperature := p.Temperature(f.evidence); f.Multi {
		f.reportLists(r, temperature)
	} else {
		for i, probability := range f.temper(temperature) {
			if class := f.Classes[i]; class == None {
				f.shareOut(r, probability)
			} else if class < named {
				r.list(class, probability, Likeliest)
			}
		}
		r.Chosen, r.Confidence = 1, r.Likeliest[0].Probability
	}
	if f.HasGold {
		f.reportGold(r)
	}
}

// temper returns q^(1/T), normalised and raised to the floor. It lasts until the next call on f.
func (f *Fit) temper(temperature float64) []float64 {
	p := f.project
	f.room = append(f.room[:0], f.scores...)
	coolness := 1 / temperature
	for i := range f.room {
		f.room[i] *= coolness
	}
	softmax(f.room)
	floor := p.Floor / float64(p.classes)
	for i, class := range f.Classes {
		if f.room[i] = (1-p.Floor)*f.room[i] + floor; class == None {
			f.room[i] += floor * float64(p.classes-len(f.Classes))
		}
	}
	return f.room
}

// shareOut lists the commonest of the classes that nobody named, which have that probability together.
func (f *Fit) shareOut(r *Report, probability float64) {
	p, rest := f.project, 1.0
	for _, class := range f.Classes[:len(f.Classes)-1] {
		rest -= p.Prior[class]
	}
	least := 1.0
	for _, listed := range r.Likeliest {
		least = listed.Probability
	}
	for _, class := range p.Commonest {
		if at := f.candidate[class]; at >= len(f.Classes) || f.Classes[at] != class {
			// A class that nobody named never outranks one that somebody did.
			r.list(class, min(probability*p.Prior[class]/rest, 0.999*least), Likeliest)
		}
	}
}

func (f *Fit) reportGold(r *Report) {
	agrees := r.Chosen == len(f.Gold) &&
		!slices.ContainsFunc(r.Likeliest[:r.Chosen], func(l Likelihood) bool { return !slices.Contains(f.Gold, l.Class) })
	r.Disputed = !agrees && len(f.Votes) >= disputeVotes && r.Confidence >= disputeConfidence
	r.Likeliest, r.Chosen, r.Confidence = r.Likeliest[:0], len(f.Gold), 1
	for _, class := range f.Gold {
		r.list(class, 1, len(f.Gold))
	}
}

// list puts a class in its place among at most limit. Rounding errors depend on the order
// of the votes, so near ties go to the class with the lower number.
func (r *Report) list(class int, probability float64, limit int) {
	const tie = 1e-9
	at := len(r.Likeliest)
	if at < limit {
		r.Likeliest = append(r.Likeliest, Likelihood{})
	}
	for ; at > 0; at-- {
		above := r.Likeliest[at-1]
		if above.Probability > probability+tie || (above.Probability >= probability-tie && above.Class < class) {
			break
		}
		if at < limit {
			r.Likeliest[at] = above
		}
	}
	if at < limit {
		r.Likeliest[at] = Likelihood{class, probability}
	}
}

// Difficulty returns the posterior mean of the task's level: 0 if easy, ½ if usual, 1 if hard.
func (f *Fit) Difficulty() float64 {
	if f.Multi {
		return f.listDifficulty()
	}
	p, size := f.project, len(f.Classes)
	f.room = append(f.room[:0], f.scores...)
	if p.Wide() {
		f.room = append(append(f.room, f.scores...), f.scores...)
		f.scoreWideLevel(f.room[easy*size:][:size], easy)
		f.scoreWideLevel(f.room[hard*size:][:size], hard)
	} else {
		f.room = append(append(f.room, p.logPrior...), p.logPrior...)
		scores := f.room[size:]
		for i := range f.Votes {
			vote := &f.Votes[i]
			for at, likelihood := range vote.column[size:][:len(scores)] {
				scores[at] += vote.weight * float64(likelihood)
			}
		}
	}
	if f.HasGold {
		gold := slices.Index(f.Classes, f.Gold[0])
		f.room, size = append(f.room[:0], f.room[usual*size+gold], f.room[easy*size+gold], f.room[hard*size+gold]), 1
	}
	softmax(f.room)
	difficulty := 0.0
	for i := range size {
		difficulty += f.room[usual*size+i]/2 + f.room[hard*size+i]
	}
	return difficulty
}
