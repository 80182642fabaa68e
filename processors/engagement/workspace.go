package engagement

import "github.com/crowdstream/crowdstream/processors/interest"

// workspace is one goroutine's private copy of the shared parameters that it needs. Queries and
// steps predict from it with no lock. A step also learns in it, and then merges it.
type workspace struct {
	formula    *formula
	interest   *interest.Learner
	intervals  intervals
	regression *regression
	// videos has one for each view or candidate.
	videos []*interest.Copy
}

// borrow returns a workspace that has fetched all but videos and levels.
func (p *Processor) borrow() *workspace {
	w, reused := p.workspaces.Get().(*workspace)
	if !reused {
		w = &workspace{formula: p.formula, interest: p.interest.NewLearner()}
		w.intervals.Draft = p.intervals.NewDraft()
	}
	w.regression = p.regression.Load()
	w.intervals.fetch()
	return w
}

func (p *Processor) giveBack(w *workspace) {
	w.interest.Reset()
	w.intervals.Reset()
	w.videos = w.videos[:0]
	p.workspaces.Put(w)
}

// want adds to videos one that interest.Videos.Fetch will fill in.
func (w *workspace) want(video string) { w.videos = append(w.videos, w.interest.Videos.Want(video)) }

// levels returns those of a length and a context.
func (w *workspace) levels(length float32, context string) *interest.Levels {
	return w.interest.Levels(w.formula.setting(length, context))
}
