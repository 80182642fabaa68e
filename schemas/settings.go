package schemas

import (
	"errors"
	"fmt"
)

// ProjectSettings is what a project declares about itself. A zero field takes its default.
type ProjectSettings struct {
	Classes []string `json:"classes,omitempty" doc:"The only classes the project accepts. Without it, classes are discovered."`
	Ordered bool     `json:"ordered,omitempty" doc:"The classes form a scale, in the order listed."`
	StoppingRule
	PerClass map[string]StoppingRule `json:"per_class,omitempty" doc:"Rules for tasks whose likeliest class is the key."`
}

// StoppingRule decides when a task needs no more labels.
type StoppingRule struct {
	TargetConfidence float64 `json:"target_confidence,omitempty" minimum:"0" exclusiveMaximum:"1" doc:"A task settles at this confidence."`
	MinLabels        int     `json:"min_labels,omitempty" minimum:"0" doc:"A task stays open until it has this many labels."`
	MaxLabels        int     `json:"max_labels,omitempty" minimum:"0" doc:"A task still unsettled at this many labels is escalated."`
}

// Validate tidies the class names and reports the first fault.
func (s *ProjectSettings) Validate() error {
	if count := max(len(s.Classes), len(s.PerClass)); count > MaxClasses {
		return fmt.Errorf("settings name %d classes; the limit is %d", count, MaxClasses)
	}
	if s.Ordered && len(s.Classes) < 2 {
		return errors.New("ordered needs classes, listed in order")
	}
	declared := make(map[string]bool, len(s.Classes))
	for i := range s.Classes {
		if err := checkClass(&s.Classes[i]); err != nil {
			return fmt.Errorf("classes: %w", err)
		}
		key := ClassKey(s.Classes[i])
		if declared[key] {
			return fmt.Errorf("classes lists %q twice", s.Classes[i])
		}
		declared[key] = true
	}
	ruled := make(map[string]bool, len(s.PerClass))
	for class, rule := range s.PerClass {
		if ruled[ClassKey(class)] {
			return fmt.Errorf("per_class names %q twice", excerpt(ClassKey(class)))
		}
		ruled[ClassKey(class)] = true
		if len(declared) > 0 && !declared[ClassKey(class)] {
			return fmt.Errorf("per_class names %q, which is not in classes", excerpt(class))
		}
		if err := rule.validate(); err != nil {
			return fmt.Errorf("per_class %q: %w", excerpt(class), err)
		}
	}
	return s.validate()
}

func (r StoppingRule) validate() error {
	switch {
	case !(r.TargetConfidence >= 0 && r.TargetConfidence < 1):
		return fmt.Errorf("target_confidence is %v; it must be at least 0 and under 1", r.TargetConfidence)
	case r.MinLabels < 0 || r.MaxLabels < 0:
		return errors.New("min_labels and max_labels cannot be negative")
	case r.MaxLabels > 0 && r.MinLabels > r.MaxLabels:
		return fmt.Errorf("min_labels (%d) is above max_labels (%d)", r.MinLabels, r.MaxLabels)
	}
	return nil
}
