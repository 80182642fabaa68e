// Package evaluate compares VTI with the baselines on crowd labels whose truth is known.
package evaluate

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

type taskID struct{ project, task string }

func idOf(label *schemas.Label) taskID { return taskID{label.Project, label.Task} }

// known is a task to score. No method is told its class.
type known struct {
	taskID
	// class is a schemas.ClassKey.
	class string
}

// Data is a set of answers and the truth to score them against.
type Data struct {
	// Unanswered and GivenAsGold count the true labels that cannot be scored.
	Unanswered, GivenAsGold int

	answers, gold []schemas.Label
	truth         []known
	// settings and classes hold each project's settings, and its number of classes.
	settings map[string]schemas.ProjectSettings
	classes  map[string]int
	tuning   vti.Tuning
}

// NewData takes the answers, gold and settings that count in a job, which need not have
// learned from them. Where truth names a task twice, the later stamp stands.
func NewData(source *vti.Job, truth []schemas.Label) (*Data, error) {
	d := &Data{settings: maps.Collect(source.Projects()), classes: map[string]int{}}
	kinds, named := map[taskID]schemas.Kind{}, map[[2]string]bool{}
	for label := range source.Answers() {
		if err := checkSingle(&label); err != nil {
			return nil, err
		}
		if class := [2]string{label.Project, label.Class}; !named[class] {
			named[class] = true
			d.classes[label.Project]++
		}
		if label.Kind == schemas.KindGold {
			d.gold = append(d.gold, label)
		} else {
			d.answers = append(d.answers, label)
		}
		kinds[idOf(&label)] = max(kinds[idOf(&label)], label.Kind)
	}
	for project, settings := range d.settings {
		d.classes[project] = max(d.classes[project], len(settings.Classes))
	}
	return d, d.keepTruth(truth, kinds)
}

func checkSingle(label *schemas.Label) error {
	if label.Multi {
		return fmt.Errorf("the methods are compared on one class a task, and task %q has a list of classes", label.Task)
	}
	return nil
}

func (d *Data) keepTruth(truth []schemas.Label, kinds map[taskID]schemas.Kind) error {
	truth = slices.Clone(truth)
	slices.SortStableFunc(truth, func(a, b schemas.Label) int { return b.Stamp.Compare(a.Stamp) })
	seen := map[taskID]bool{}
	for i := range truth {
		if err := checkSingle(&truth[i]); err != nil {
			return err
		}
		id := idOf(&truth[i])
		switch kind, answered := kinds[id]; {
		case seen[id]:
		case !answered:
			d.Unanswered++
		case kind == schemas.KindGold:
			d.GivenAsGold++
		default:
			d.truth = append(d.truth, known{id, schemas.ClassKey(truth[i].Class)})
		}
		seen[id] = true
	}
	return d.checkTruth()
}

// checkTruth refuses a truth that could only give every method a score of nothing.
func (d *Data) checkTruth() error {
	if len(d.truth) == 0 && d.GivenAsGold > 0 {
		return errors.New("every task in the truth is also gold, so none is left to score")
	}
	if len(d.truth) == 0 {
		return errors.New("no task in the truth has a label; check that both files have the same task ids")
	}
	answered := classKeys{}
	for i := range d.answers {
		answered.of(d.answers[i].Class)
	}
	for _, key := range answered {
		if slices.ContainsFunc(d.truth, func(k known) bool { return k.class == key }) {
			return nil
		}
	}
	return fmt.Errorf("the truth and the labels share no class: the truth has %q, and the labels %q", d.truth[0].class, d.answers[0].Class)
}

// classKeys remembers schemas.ClassKey, which is slow.
type classKeys map[string]string

func (c classKeys) of(name string) string {
	if _, known := c[name]; !known {
		c[name] = schemas.ClassKey(name)
	}
	return c[name]
}

// declarations returns the events that give each project its settings. A rule, if any,
// replaces the projects' own.
func (d *Data) declarations(rule *schemas.StoppingRule) (events []schemas.Label) {
	for _, project := range slices.Sorted(maps.Keys(d.settings)) {
		settings := d.settings[project]
		if rule != nil {
			settings.StoppingRule, settings.PerClass = *rule, nil
		}
		events = append(events, schemas.Label{Kind: schemas.KindSettings, Project: project, Settings: &settings})
	}
	return events
}

// shuffled returns the answers in a seeded random order, stamped in that order.
func (d *Data) shuffled(seed uint64) []schemas.Label {
	answers := slices.Clone(d.answers)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(answers), func(a, b int) { answers[a], answers[b] = answers[b], answers[a] })
	for i := range answers {
		answers[i].Timing = schemas.Timing{Stamp: schemas.Stamp{Order: uint64(i + 1)}}
	}
	return answers
}

func (d *Data) with(answers []schemas.Label) *Data {
	variant := *d
	variant.answers = answers
	return &variant
}

// withLabelsPerTask keeps at most that many of each task's answers, chosen at random.
func (d *Data) withLabelsPerTask(most int) *Data {
	counts := map[taskID]int{}
	return d.with(slices.DeleteFunc(d.shuffled(1), func(answer schemas.Label) bool {
		counts[idOf(&answer)]++
		return counts[idOf(&answer)] > most
	}))
}

// withTasksPerWorker gives a worker a new name after that many answers. Each task keeps its
// answers, so only what can be known about workers changes.
func (d *Data) withTasksPerWorker(most int) *Data {
	answers, counts := d.shuffled(1), map[[2]string]int{}
	for i := range answers {
		worker := [2]string{answers[i].Project, answers[i].Worker}
		answers[i].Worker += "/" + strconv.Itoa(counts[worker]/most)
		counts[worker]++
	}
	return d.with(answers)
}

// sizes returns the number of answers of each task, and of each worker, in ascending order.
func (d *Data) sizes() (tasks, workers []int) {
	return countBy(d.answers, func(l *schemas.Label) string { return l.Task }), countBy(d.answers, func(l *schemas.Label) string { return l.Worker })
}

func countBy(answers []schemas.Label, name func(*schemas.Label) string) []int {
	counts := map[[2]string]int{}
	for i := range answers {
		counts[[2]string{answers[i].Project, name(&answers[i])}]++
	}
	return slices.Sorted(maps.Values(counts))
}
