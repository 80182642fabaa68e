// Package learner adds up the shards' sums, and gives out immutable snapshots of the parameters.
// It knows nothing of tasks.
//
// It holds only what the shards have committed, whether they are in this process or another.
// So it is a cache: anything in it can be dropped, and read from the archives again.
package learner

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// ErrNotReady means that a shard has been neither opened nor mirrored yet.
var ErrNotReady = errors.New("the stored state is still loading")

// Learner serves all the shards of a process at once.
type Learner struct {
	kinds model.Kinds
	// maxWorkers bounds memory. A project itself counts as projectWeight workers.
	maxWorkers int

	// mu is never held while a project's lock is taken, or an archive is read.
	mu       sync.Mutex
	archives []processors.Archive
	projects map[string]*Project
	clock    uint64
	// inboxes are by shard, and nil for one that is owned elsewhere.
	inboxes []*Inbox
	survey  survey
}

const projectWeight = 16

// New returns a learner with no shards attached.
func New(kinds model.Kinds, shards, maxWorkers int) *Learner {
	return &Learner{kinds: kinds, maxWorkers: maxWorkers, archives: make([]processors.Archive, shards), inboxes: make([]*Inbox, shards)}
}

// Attach says where a shard's entries are, and whether this process owns it. They may have changed
// in any way, so the learner forgets what it holds, and has the owned shards check every project.
func (l *Learner) Attach(shard int, archive processors.Archive, owned bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.archives = slices.Clone(l.archives)
	l.archives[shard] = archive
	l.inboxes[shard] = nil
	if owned {
		l.inboxes[shard] = &Inbox{}
	}
	l.projects = map[string]*Project{}
	l.survey = survey{round: l.survey.round + 1}
}

// Archives returns every shard's.
func (l *Learner) Archives() ([]processors.Archive, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.archives, nil) {
		return nil, ErrNotReady
	}
	return l.archives, nil
}

// Owned counts the shards that this process owns.
func (l *Learner) Owned() (shards int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, inbox := range l.inboxes {
		if inbox != nil {
			shards++
		}
	}
	return shards
}

// Projects returns the named projects, which need not exist yet. Use them for one step only.
func (l *Learner) Projects(names []string) ([]*Project, error) {
	archives, err := l.Archives()
	if err != nil {
		return nil, err
	}
	// A project is listed before it is read, so that Merge brings whatever the read misses.
	projects := l.list(names, archives)
	var unread []*Project
	var unreadNames []string
	for _, p := range projects {
		if !p.loaded.Load() {
			unread = append(unread, p)
			unreadNames = append(unreadNames, p.name)
		}
	}
	for shard := 0; shard < len(archives) && len(unread) > 0; shard++ {
		parts, err := records.ReadParts(archives[shard], unreadNames)
		if err != nil {
			return nil, err
		}
		for i, p := range unread {
			p.install(shard, parts[i])
		}
	}
	return projects, nil
}

func (l *Learner) list(names []string, archives []processors.Archive) []*Project {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock++
	l.evict()
	projects := make([]*Project, len(names))
	for i, name := range names {
		p := l.projects[name]
		if p == nil {
			p = &Project{learner: l, name: strings.Clone(name), archives: archives}
			l.projects[p.name] = p
		}
		p.lastUse = l.clock
		projects[i] = p
	}
	return projects
}

// evict drops the idlest projects if they hold too much, but never the last. That one drops its own idle workers.
func (l *Learner) evict() {
	weight := 0
	for _, p := range l.projects {
		weight += p.weight()
	}
	if weight <= 2*l.maxWorkers {
		return
	}
	idlest := slices.SortedFunc(maps.Values(l.projects), func(a, b *Project) int {
		return cmp.Or(cmp.Compare(a.lastUse, b.lastUse), strings.Compare(a.name, b.name))
	})
	for _, p := range idlest[:len(idlest)-1] {
		if weight <= 3*l.maxWorkers/2 {
			break
		}
		weight -= p.weight()
		delete(l.projects, p.name)
	}
}

// Merge takes shared entries that a shard has committed, and keeps their values.
func (l *Learner) Merge(shard int, entries []schemas.Entry) error {
	// A project takes all its entries at once, so that its headers and workers never disagree.
	var names []string
	byProject := map[string][]schemas.Entry{}
	for len(entries) > 0 {
		name, count := projectOf(&entries[0]), 1
		for count < len(entries) && projectOf(&entries[count]) == name {
			count++
		}
		if byProject[name] == nil {
			names = append(names, name)
		}
		byProject[name] = append(byProject[name], entries[:count]...)
		entries = entries[count:]
	}
	for _, name := range names {
		l.mu.Lock()
		p := l.projects[name]
		l.mu.Unlock()
		if p == nil {
			l.tell(name, notice{workers: workersIn(byProject[name]), wake: true})
		} else if err := p.merge(shard, byProject[name]); err != nil {
			return err
		}
	}
	return nil
}

func projectOf(entry *schemas.Entry) string {
	if project, is := records.ProjectOfWorkers(entry.Table); is {
		return project
	}
	return entry.Key
}

func workersIn(entries []schemas.Entry) (names []string) {
	for _, entry := range entries {
		if _, is := records.ProjectOfWorkers(entry.Table); is {
			names = append(names, entry.Key)
		}
	}
	return names
}
