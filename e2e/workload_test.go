package e2e

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/schemas"
)

// workload is an endless, seeded stream of labels and views, with every kind of event and of key.
type workload struct {
	name     string
	random   *rand.Rand
	crowds   []*simulator.Crowd
	audience *simulator.Audience
	// clock is the time of the latest record.
	clock time.Time
	count int
	// earlier is a sample of all answers so far, so that edits reach evicted tasks.
	earlier    []schemas.Label
	lastBanned schemas.Label
	lastView   schemas.Session
	// deletes adds deletions. Without it, the stream is the one that the format fixtures hold.
	deletes bool
}

const (
	declaredProject = "declared"
	// scratchProject is deleted again and again.
	scratchProject = "scratch"
)

func newWorkload(name string, seed uint64) *workload {
	w := &workload{
		name: name, random: rand.New(rand.NewPCG(seed, 1)), clock: time.Now(),
		audience: simulator.NewAudience(simulator.AudienceConfig{Seed: seed, Users: 50_000, Videos: 2000}),
	}
	for _, config := range []simulator.CrowdConfig{
		{Workers: 500}, {Project: "busy", Workers: 40, Classes: 2}, {Project: declaredProject, Classes: 4},
	} {
		config.Seed = seed + uint64(len(w.crowds))
		w.crowds = append(w.crowds, simulator.NewCrowd(config))
	}
	return w
}

// settings must be applied before the rest, since it decides which answers are dead letters.
func (w *workload) settings() *kgo.Record {
	return w.label(schemas.Label{Kind: schemas.KindSettings, Project: declaredProject, Settings: &schemas.ProjectSettings{Classes: w.crowds[2].Classes()}})
}

func (w *workload) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *workload) next() *kgo.Record {
	w.count++
	w.clock = time.Now()
	switch {
	case w.oneIn(1000):
		return w.bad()
	case w.oneIn(2):
		return w.view()
	case len(w.earlier) == 0:
	case w.deletes && w.oneIn(200):
		return w.label(w.deletion())
	case w.oneIn(5000):
		return w.label(w.order())
	case w.oneIn(10):
		return w.label(w.amendment())
	}
	return w.label(w.answer())
}

// anyClock returns the time by the clock of some producer. A few are wrong.
func (w *workload) anyClock() time.Time {
	if w.oneIn(20) {
		return w.clock.Add(time.Duration(w.random.IntN(21)-10) * time.Minute)
	}
	return w.clock
}

func (w *workload) answer() schemas.Label {
	answer, _ := w.crowds[w.random.IntN(len(w.crowds))].Next()
	switch {
	case w.oneIn(50): // a task too large for one stored entry
		answer.Project, answer.Task, answer.Worker = "poll", "question", "voter"+strconv.Itoa(w.random.IntN(5000))
	case w.oneIn(40):
		answer.Project, answer.Multi, answer.Choices, answer.Class = "tags", true, []string{answer.Class, "outdoors"}, ""
	case w.deletes && w.oneIn(10):
		answer.Project = scratchProject
	case answer.Project == declaredProject && w.oneIn(500):
		answer.Class = "unicorn"
	}
	if w.oneIn(2) {
		answer.SetTime(w.anyClock())
		if w.oneIn(2) {
			answer.ID = "a" + strconv.Itoa(w.count)
		}
	}
	const sample = 10_000
	if len(w.earlier) < sample {
		w.earlier = append(w.earlier, answer)
	} else if w.oneIn(10) {
		w.earlier[w.random.IntN(sample)] = answer
	}
	return answer
}

// amendment concerns one earlier answer.
func (w *workload) amendment() schemas.Label {
	old := w.earlier[w.random.IntN(len(w.earlier))]
	label := schemas.Label{Project: old.Project, Task: old.Task, Worker: old.Worker, Class: []string{"cat", "dog"}[w.random.IntN(2)]}
	switch w.random.IntN(6) {
	case 0:
		label.Kind, label.Class = schemas.KindRetract, ""
	case 1:
		label.Kind, label.Worker = schemas.KindGold, ""
	case 2: // a late edit, which may be older than the answer
		label.SetTime(w.clock.Add(-time.Duration(w.random.Int64N(int64(w.count))) * time.Millisecond).Add(time.Microsecond))
	case 3: // a producer's retry
		if old.HasTime {
			return old
		}
	}
	return label
}

// order goes to every shard, and makes each review its tasks.
func (w *workload) order() schemas.Label {
	old := w.earlier[w.random.IntN(len(w.earlier))]
	label := schemas.Label{Kind: schemas.KindBan, Project: old.Project, Worker: old.Worker}
	switch choice := w.random.IntN(4); {
	case old.ID != "":
		label = schemas.Label{Kind: schemas.KindRetract, Project: old.Project, ID: old.ID}
		label.SetTime(w.clock)
	case choice == 0:
		label.Kind = schemas.KindErase
	case choice == 1 && w.lastBanned.Worker != "":
		label = w.lastBanned
		label.Kind = schemas.KindUnban
	default:
		w.lastBanned = label
	}
	return label
}

// deletion spares the declared project, where it would race with refusals, and mostly the large task.
func (w *workload) deletion() schemas.Label {
	old := w.earlier[w.random.IntN(len(w.earlier))]
	label := schemas.Label{Kind: schemas.KindDelete, Project: old.Project, Task: old.Task}
	switch {
	case w.oneIn(40):
		label.Project, label.Task = scratchProject, ""
	case old.Project == declaredProject || (old.Project == "poll" && !w.oneIn(20)):
		label.Project = scratchProject // which may have no such task
	case w.oneIn(20): // a slip, which is refused
		label.Worker = old.Worker
	}
	if w.oneIn(2) {
		label.SetTime(w.anyClock())
	}
	return label
}

func (w *workload) label(label schemas.Label) *kgo.Record {
	return w.record(schemas.TopicLabels, w.anyKey(label.Task), label.AppendJSON(nil))
}

func (w *workload) view() *kgo.Record {
	view := w.audience.Next()
	switch {
	case w.oneIn(200) && w.lastView.User != "": // it may well overtake that view
		view = schemas.Session{User: w.lastView.User, Erase: true}
		return w.record(schemas.TopicSessions, w.anyKey(view.User), view.AppendJSON(nil))
	case w.oneIn(100): // guests are erased often, and some never come back
		view.User = "guest" + strconv.Itoa(w.count/1000+w.random.IntN(3))
		if w.oneIn(3) {
			view = schemas.Session{User: view.User, Erase: true}
		}
	case w.oneIn(500): // a player that reports its progress, under one key
		view.ID, view.User, view.Video = "playing"+strconv.Itoa(w.count/5000), "player", "v1"
		return w.record(schemas.TopicSessions, []byte(view.User), view.AppendJSON(nil))
	case w.oneIn(100) && w.lastView.ID != "":
		view = w.lastView
	case w.oneIn(2): // with no id, nothing but the commit protocol prevents a second score
		view.ID = ""
	}
	w.lastView = view
	return w.record(schemas.TopicSessions, w.anyKey(view.User), view.AppendJSON(nil))
}

func (w *workload) bad() *kgo.Record {
	number := strconv.Itoa(w.count)
	values := [][]byte{
		[]byte("not JSON " + number), []byte(`{"task":"t` + number + `","label":"cat"}`),
		[]byte(`{"user":"u` + number + `","video":"v1","video_length_s":-1,"played_s":1}`),
	}
	topic := []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions}[w.random.IntN(2)]
	return w.record(topic, w.anyKey(""), values[w.random.IntN(len(values))])
}

// anyKey returns the key that reaches the right shard, no key, or an unrelated one.
func (w *workload) anyKey(right string) []byte {
	switch choice := w.random.IntN(3); {
	case choice == 0 && right != "":
		return []byte(right)
	case choice == 1:
		return nil
	}
	return strconv.AppendInt(nil, int64(w.count), 10)
}

func (w *workload) record(topic schemas.Topic, key, value []byte) *kgo.Record {
	return &kgo.Record{Topic: topic.In(w.name), Key: key, Value: value, Timestamp: w.anyClock()}
}
