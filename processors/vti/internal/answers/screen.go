package answers

import (
	"errors"
	"fmt"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// ErrTooManyClasses is also the reason for rejecting labels that look like free text.
var ErrTooManyClasses = errors.New("the labels look like free text, not classes")

// Labels are free text if they hardly repeat, and either are sentences or are very many. The first
// labels of a job with a thousand classes hardly repeat either, so neither sign is enough alone.
const (
	sentenceWords = 5
	manyClasses   = 1500
	// A stream has shown only its first labels, so it must be surer than a whole file.
	streamSentences, streamNovelty = 50, 0.9
	fileSentences, fileNovelty     = 8, 0.7
)

// Census counts the classes and labels of a whole project, so that a new class can be screened.
// A stream sets it before each minibatch, and Project.Read keeps it up.
type Census struct {
	Classes, Sentences int
	Labels             int64
	// Elsewhere reports whether another shard has counted the class with that key. It is nil for
	// a file, which is screened at its end by CheckFile.
	Elsewhere func(key string) bool
	// Shrinking is true while an order that may remove classes is still being applied.
	Shrinking bool
}

// Count counts a class.
func (c *Census) Count(key string) {
	c.Classes++
	if len(strings.Fields(key)) >= sentenceWords {
		c.Sentences++
	}
}

func (c *Census) freeText(sentences int, novelty float64) bool {
	share := float64(c.Classes) / float64(c.Labels)
	return (c.Sentences >= max(sentences, c.Classes/2) && share > novelty) || (c.Classes >= manyClasses && share > streamNovelty)
}

// screen decides whether the project may have one more class, from the events before it alone.
func (p *Project) screen(class *Spelling) error {
	census, limit := &p.Census, schemas.MaxClasses
	if census.Shrinking {
		limit *= 2
	}
	switch streaming := census.Elsewhere != nil; {
	case streaming && census.Elsewhere(class.Key), p.declared[class.Key]:
		return nil
	case census.Classes >= limit && len(p.declared) > 0:
		return p.undeclared(class.Name)
	case census.Classes >= limit:
		return fmt.Errorf("label %q would be class %d of project %q, and the limit is %d: %w",
			class.Name, census.Classes+1, p.Name, schemas.MaxClasses, ErrTooManyClasses)
	case streaming && !census.Shrinking && len(p.declared) == 0 && census.freeText(streamSentences, streamNovelty):
		census.Labels-- // or refusals would pass for repeats
		return p.freeTextError(class.Name)
	}
	census.Count(class.Key)
	return nil
}

// CheckFile refuses a whole file's labels if they are free text.
func (p *Project) CheckFile() error {
	if len(p.declared) > 0 || !p.Census.freeText(fileSentences, fileNovelty) {
		return nil
	}
	return p.freeTextError(p.Catalog.Classes[len(p.Catalog.Classes)-1].Name)
}

func (p *Project) freeTextError(name string) error {
	return fmt.Errorf("label %q is new, like nearly every label of project %q: %w; if they are classes, declare them",
		name, p.Name, ErrTooManyClasses)
}
