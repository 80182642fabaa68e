package stream

import (
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
)

// backlog holds the projects that may have background work, in the order of their turns.
type backlog struct {
	queue     []*work
	byProject map[string]*work
}

// work is what a shard owes a project. It outlasts the part's eviction, and the header has enough
// to find it again after a restart.
type work struct {
	project string
	queued  bool

	pass pass
	// review asks for a pass that holds every task to the orders and settings.
	review bool
	// search asks for a search for copies, once the sweeps have ended.
	search bool

	judging judging
	// folds is what the header's JudgedAt becomes once no worker waits, and check asks to compare
	// that with the project's. Both come from learner.News.
	folds int64
	check bool
}

func (b *backlog) workOn(project string) *work {
	w := b.byProject[project]
	if w == nil {
		if b.byProject == nil {
			b.byProject = map[string]*work{}
		}
		w = &work{project: strings.Clone(project)}
		b.byProject[w.project] = w
	}
	return w
}

func (b *backlog) hear(news *learner.News) {
	w := b.workOn(news.Project)
	w.judging.add(news.Workers...)
	w.judging.all = w.judging.all || news.AllWorkers
	w.folds = news.Folds
	w.check = w.check || news.Check
	b.push(w)
}

func (b *backlog) push(w *work) {
	if !w.queued {
		w.queued = true
		b.queue = append(b.queue, w)
	}
}

// pushFront is for work that should go on before the rest.
func (b *backlog) pushFront(works []*work) {
	works = slices.DeleteFunc(works, func(w *work) bool { return w.queued })
	for _, w := range works {
		w.queued = true
	}
	if len(works) > 0 {
		b.queue = append(works, b.queue...)
	}
}

func (b *backlog) pop(most int) []*work {
	count := min(most, len(b.queue))
	popped := slices.Clone(b.queue[:count])
	clear(b.queue[:count])
	b.queue = b.queue[count:]
	for _, w := range popped {
		w.queued = false
	}
	return popped
}

// done forgets work that has nothing left, unless it waits for its turn.
func (b *backlog) done(w *work) {
	if !w.queued {
		delete(b.byProject, w.project)
	}
}
