package learner

import (
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// News tells a shard that a project has changed, so that it may have work to do.
type News struct {
	Project string
	// Workers are those at home on the shard whose sums have changed. If they would be too many,
	// AllWorkers stands for them.
	Workers    []string
	AllWorkers bool
	// Folds is the project's Moment.Folds with those changes, or zero if that is not known.
	Folds int64
	// Check says that earlier news may have been lost.
	Check bool
}

// MaxWorkersNamed bounds the workers that wait by name to be judged, on one shard for one project.
const MaxWorkersNamed = 1 << 16

// Inbox holds a shard's news, once for each project.
type Inbox struct {
	news      []*News
	byProject map[string]*News
}

func (in *Inbox) about(project string) *News {
	news := in.byProject[project]
	if news == nil {
		if in.byProject == nil {
			in.byProject = map[string]*News{}
		}
		news = &News{Project: project}
		in.byProject[project] = news
		in.news = append(in.news, news)
	}
	return news
}

// notice is news for any shard.
type notice struct {
	workers []string
	folds   int64
	// wake sends it even to the shards that none of the workers is at home on.
	wake, check bool
}

func (l *Learner) tell(project string, n notice) {
	project = strings.Clone(project)
	l.mu.Lock()
	defer l.mu.Unlock()
	homes := make([]*News, len(l.inboxes))
	for _, worker := range n.workers {
		home := schemas.PartitionOf(worker, len(homes))
		if homes[home] == nil && l.inboxes[home] != nil {
			homes[home] = l.inboxes[home].about(project)
		}
		if news := homes[home]; news != nil && len(news.Workers) < MaxWorkersNamed {
			news.Workers = append(news.Workers, worker)
		} else if news != nil {
			news.AllWorkers = true
		}
	}
	for shard, inbox := range l.inboxes {
		if inbox != nil && (n.wake || homes[shard] != nil) {
			news := inbox.about(project)
			news.Folds = n.folds
			news.Check = news.Check || n.check
		}
	}
}

// HasNews reports whether TakeNews may return any.
func (l *Learner) HasNews(shard int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	inbox := l.inboxes[shard]
	return inbox != nil && (len(inbox.news) > 0 || l.survey.shard < len(l.archives))
}

// TakeNews empties a shard's inbox. surveyed is false while some projects have yet to be checked.
func (l *Learner) TakeNews(shard int) (news []*News, surveyed bool, err error) {
	if err := l.advanceSurvey(); err != nil {
		return nil, false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if inbox := l.inboxes[shard]; inbox != nil {
		news = inbox.news
		*inbox = Inbox{}
	}
	return news, l.survey.shard == len(l.archives), nil
}

// survey is a cursor through every shard's projects.
type survey struct {
	round, shard int
	cursor       string
}

// Survey has the owned shards check every project.
func (l *Learner) Survey() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.survey = survey{round: l.survey.round + 1}
}

// advanceSurvey reads about a page of projects. Shards that do so at once only repeat each other.
func (l *Learner) advanceSurvey() error {
	const pageSize = 4096
	archives, err := l.Archives()
	for listed := 0; listed < pageSize && err == nil; {
		l.mu.Lock()
		at := l.survey
		l.mu.Unlock()
		if at.shard == len(archives) {
			break
		}
		var page []schemas.Entry
		next := at
		if page, next.cursor, err = archives[at.shard].Scan(records.Headers, at.cursor, pageSize); err != nil {
			break
		}
		for _, entry := range page {
			l.tell(entry.Key, notice{wake: true, check: true})
		}
		listed += len(page) + 1
		if next.cursor == "" {
			next.shard++
		}
		l.mu.Lock()
		if l.survey == at {
			l.survey = next
		}
		l.mu.Unlock()
	}
	return err
}
