package stream

import (
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
)

// agenda holds the projects that may have background work, in the order of their turns.
type agenda struct {
	// Someone is waiting for a review, so reviews have a queue of their own.
	reviews, others queue
	byProject       map[string]*work
}

// queue may still list work that has moved to the other queue.
type queue struct{ works []*work }

// work is what a shard owes a project. It outlasts the part's eviction, and the header has enough
// to find it again after a restart.
type work struct {
	project string
	// queue is the one that it waits in, or nil.
	queue *queue

	pass pass
	// review asks for a pass that holds every task to the orders and settings.
	review bool
	// search asks for a search for copies, once the sweeps have ended.
	search bool
	// roundsToWait counts the journal's rounds until the workers' sums show all of the last pass.
	roundsToWait int

	judging judging
	// folds is what the header's JudgedAt becomes once no worker waits, and check asks to compare
	// that with the project's. Both come from learner.News.
	folds int64
	check bool
}

func (w *work) reviewing() bool { return w.review || (w.pass.running && w.pass.review) }

func (a *agenda) workOn(project string) *work {
	w := a.byProject[project]
	if w == nil {
		if a.byProject == nil {
			a.byProject = map[string]*work{}
		}
		w = &work{project: strings.Clone(project)}
		a.byProject[w.project] = w
	}
	return w
}

func (a *agenda) hear(news *learner.News) {
	w := a.workOn(news.Project)
	w.judging.add(news.Workers...)
	w.judging.all = w.judging.all || news.AllWorkers
	w.folds = news.Folds
	w.check = w.check || news.Check
	a.push(w)
}

func (a *agenda) empty() bool { return len(a.reviews.works)+len(a.others.works) == 0 }

// enqueue returns the queue that the work must be added to, or nil if it is there.
func (a *agenda) enqueue(w *work) *queue {
	q := &a.others
	if w.reviewing() {
		q = &a.reviews
	}
	if w.queue == q {
		return nil
	}
	w.queue = q
	return q
}

func (a *agenda) push(w *work) {
	if q := a.enqueue(w); q != nil {
		q.works = append(q.works, w)
	}
}

// pushFront is for work that should go on before the rest.
func (a *agenda) pushFront(works []*work) {
	fronts := map[*queue][]*work{}
	for _, w := range works {
		if q := a.enqueue(w); q != nil {
			fronts[q] = append(fronts[q], w)
		}
	}
	for q, front := range fronts {
		q.works = append(front, q.works...)
	}
}

// pop gives the reviews up to half of the places, and the others the rest.
func (a *agenda) pop(most int) []*work {
	reviews := a.reviews.pop(most / 2)
	return append(reviews, a.others.pop(most-len(reviews))...)
}

func (q *queue) pop(most int) (popped []*work) {
	for len(q.works) > 0 && len(popped) < most {
		w := q.works[0]
		q.works[0], q.works = nil, q.works[1:]
		if w.queue == q {
			w.queue = nil
			popped = append(popped, w)
		}
	}
	return popped
}

// done forgets work that has nothing left, unless it waits for its turn.
func (a *agenda) done(w *work) {
	if w.queue == nil {
		delete(a.byProject, w.project)
	}
}
