package model

import (
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// None stands for no class.
const None = -1

// Part is one shard's share of a project, or a whole file's.
type Part struct {
	Catalog *answers.Catalog
	Totals  *sums.Project
}

// Class is a class in the model.
type Class struct {
	// Name is the declared spelling, or else the earliest.
	answers.Spelling
	Rule schemas.StoppingRule
}

// Snapshot is a project's settings, classes and parameters at one moment. It never changes.
type Snapshot struct {
	*declaration
	// Classes are the declared ones, or else those in use, in order of key. An index into them is
	// how the mathematics names a class, and Totals' classes follow them.
	Classes []Class
	Totals  sums.Project
	// Census counts the classes of all stored answers.
	Census answers.Census
	Parameters
	// Newcomer is a worker of whom nothing is known.
	Newcomer *Voter

	// indexes has the key of every class that is stored or declared, with its index or None.
	indexes map[string]int
}

// declaration is what follows from the settings alone.
type declaration struct {
	Settings schemas.ProjectSettings
	Kind     Kind
	// Rule is the project's stopping rule, with its defaults filled in.
	Rule schemas.StoppingRule

	encoded  string
	declared []answers.Spelling
	rules    map[string]schemas.StoppingRule
}

func newDeclaration(kinds Kinds, encoded string) *declaration {
	d := &declaration{encoded: encoded}
	d.Settings, _ = answers.ParseSettings(encoded) // they were checked when they came or were loaded
	d.Kind = kinds(&d.Settings)
	d.Rule = completeRule(d.Settings.StoppingRule, DefaultStoppingRule)
	for _, name := range d.Settings.Classes {
		d.declared = append(d.declared, answers.NewSpelling(name, answers.Unseen))
	}
	if len(d.Settings.PerClass) > 0 {
		d.rules = map[string]schemas.StoppingRule{}
	}
	for name, special := range d.Settings.PerClass {
		d.rules[schemas.ClassKey(name)] = completeRule(special, d.Rule)
	}
	return d
}

// RuleFor returns the stopping rule for the tasks whose likeliest class has that key.
func (d *declaration) RuleFor(key string) schemas.StoppingRule {
	if rule, special := d.rules[key]; special {
		return rule
	}
	return d.Rule
}

// NewSnapshot adds the parts up and learns from them. copies is as for Kind.Learn. An earlier
// snapshot of the project, if there is one, spares some work.
func NewSnapshot(kinds Kinds, parts []Part, copies *sums.Worker, earlier *Snapshot) *Snapshot {
	s := &Snapshot{indexes: map[string]int{}}
	var latest answers.Claim
	for _, part := range parts {
		s.Totals.AddAllButClasses(part.Totals)
		if claim, ok := part.Catalog.Settings.Winner(); ok && (latest.Value == "" || claim.Stamp.Compare(latest.Stamp) > 0) {
			latest = claim
		}
	}
	if earlier != nil && earlier.encoded == latest.Value {
		s.declaration = earlier.declaration
	} else {
		s.declaration = newDeclaration(kinds, latest.Value)
	}
	s.chooseClasses(parts)
	s.Parameters = s.Kind.Learn(s, copies)
	s.Newcomer = s.Voter(&sums.Worker{}, 0)
	return s
}

// Voter derives the parameters of a worker with that sum, in that family.
func (s *Snapshot) Voter(sum *sums.Worker, family uint64) *Voter {
	return &Voter{Parameters: s.Worker(sum, family != 0), Family: family}
}

// mergedClass is a class's earliest spelling and its sum, over all parts.
type mergedClass struct {
	answers.Spelling
	sum sums.Class
}

// mergeClasses also returns each key's place among the classes.
func mergeClasses(parts []Part) (classes []mergedClass, places map[string]int) {
	places = map[string]int{}
	for _, part := range parts {
		for number := range part.Catalog.Classes {
			spelling := &part.Catalog.Classes[number]
			if spelling.Key == "" {
				continue
			}
			at, known := places[spelling.Key]
			if !known {
				at = len(classes)
				places[spelling.Key] = at
				classes = append(classes, mergedClass{Spelling: *spelling})
			} else if spelling.Before(&classes[at].Spelling) {
				classes[at].Spelling = *spelling
			}
			if number < len(part.Totals.Classes) {
				classes[at].sum.Add(&part.Totals.Classes[number])
			}
		}
	}
	return classes, places
}

func (s *Snapshot) chooseClasses(parts []Part) {
	known, places := mergeClasses(parts)
	s.Census.Labels = s.Totals.Labels
	var chosen []mergedClass
	for _, class := range known {
		if class.sum.Stored > 0 {
			s.indexes[class.Key] = None
			s.Census.Count(class.Key)
		}
		if class.sum.Uses > 0 && len(s.declared) == 0 {
			chosen = append(chosen, class)
		}
	}
	slices.SortFunc(chosen, func(a, b mergedClass) int { return strings.Compare(a.Key, b.Key) })
	for _, spelling := range s.declared {
		chosen = append(chosen, mergedClass{Spelling: spelling})
		if at, stored := places[spelling.Key]; stored {
			chosen[len(chosen)-1].sum = known[at].sum
		}
	}
	s.Classes, s.Totals.Classes = make([]Class, len(chosen)), make([]sums.Class, len(chosen))
	for index, class := range chosen {
		s.indexes[class.Key] = index
		s.Classes[index] = Class{Spelling: class.Spelling, Rule: s.RuleFor(class.Key)}
		s.Totals.Classes[index] = class.sum
	}
}

// Knows reports whether the class with that key is stored or declared.
func (s *Snapshot) Knows(key string) bool {
	_, known := s.indexes[key]
	return known
}

// Rules changes whenever every task must be looked at again. It is never zero.
func (s *Snapshot) Rules() int64 {
	return int64(answers.Mix(answers.Hash(s.encoded), s.Structure())>>16 | 1)
}

// SameClasses reports whether a Voter of the other snapshot can be used with this one.
func (s *Snapshot) SameClasses(other *Snapshot) bool {
	return s.declaration == other.declaration &&
		slices.EqualFunc(s.Classes, other.Classes, func(a, b Class) bool { return a.Key == b.Key })
}
