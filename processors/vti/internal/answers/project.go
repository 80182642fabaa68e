package answers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// ErrUndeclaredClass is the reason for rejecting an answer that the project's settings rule out.
var ErrUndeclaredClass = errors.New("the class is not one that the project declares")

// Project is what one shard, or one file, knows of a project beyond its tasks.
type Project struct {
	Name     string
	Catalog  Catalog
	Roster   Roster
	Settings schemas.ProjectSettings
	Census   Census

	orders    *Orders
	deletions Register
	salts     []uint64
	// scopes are the hashes of the projects whose retractions by id reach this one.
	scopes []uint64
	// sanctions are by worker's number, as far as they have been looked up.
	sanctions    []sanction
	settingsJSON string
	declared     map[string]bool
}

// NewProject returns a project under those orders.
func NewProject(name string, catalog Catalog, orders *Orders) *Project {
	p := &Project{Name: strings.Clone(name), Catalog: catalog, orders: orders, scopes: []uint64{Hash(name)}}
	if job := schemas.JobOf(name); job != name {
		p.scopes = append(p.scopes, Hash(job))
	}
	for _, salt := range orders.Registers[SaltsKey(name)] {
		p.salts = append(p.salts, salt.ID)
	}
	if len(p.salts) == 0 {
		p.salts = []uint64{SaltsKey(name)}
	}
	p.deletions = orders.Registers[deletionsKey(name)].lastInstant()
	p.declare()
	return p
}

// ForgetWorkers empties the roster. No answer that uses its numbers may be left.
func (p *Project) ForgetWorkers() {
	p.Roster.Reset()
	p.sanctions = nil
}

// ParseSettings reads the value of a claim. None at all are the defaults.
func ParseSettings(encoded string) (settings schemas.ProjectSettings, err error) {
	if encoded == "" {
		return settings, nil
	}
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		return settings, err
	}
	return settings, settings.Validate()
}

// declare follows the winning settings, and reports whether they are other than before.
func (p *Project) declare() bool {
	winner, _ := p.Catalog.Settings.Winner()
	if winner.Value == p.settingsJSON {
		return false
	}
	p.settingsJSON = winner.Value
	p.Settings, _ = ParseSettings(winner.Value) // they were checked when they came or were loaded
	p.declared = make(map[string]bool, len(p.Settings.Classes))
	for _, class := range p.Settings.Classes {
		p.declared[schemas.ClassKey(class)] = true
	}
	return true
}

// Accepts reports whether answers of the class count.
func (p *Project) Accepts(class Class) bool {
	return len(p.declared) == 0 || p.declared[p.Catalog.Classes[class].Key]
}

// Read appends the answer that an event gives, which is its payload if payloadOf finds one.
//
// An answer of an undeclared class is kept although it is rejected. Otherwise what counts would
// depend on whether the answer or the settings came first.
func (p *Project) Read(event *schemas.Label, payloadOf func(*schemas.Label) ([]byte, error), to *Sheet) (kept bool, rejection error) {
	var payload []byte
	if event.Kind == schemas.KindLabel || event.Kind == schemas.KindGold {
		if payload, rejection = payloadOf(event); rejection != nil {
			return false, rejection
		}
	}
	answer := Answer{Origin: OriginAt(event.Timing, event.ID), Group: uint32(Hash(event.Group))}
	var err error
	switch {
	case event.Kind == schemas.KindDelete:
		answer = Answer{Origin: Origin{Stamp: answer.arrival()}, Form: Deletion}
	case event.Kind == schemas.KindRetract:
		answer.Form, answer.Group = Retraction, 0
	case payload != nil:
		answer.Form, answer.Class, answer.Size = Payload, Class(len(to.Payloads)), uint32(len(payload))
		to.Payloads = append(to.Payloads, payload...)
	case event.Multi:
		err = p.readList(event, &answer, to)
	default:
		answer.Class, err = p.readClass(event.Class, event.Stamp)
	}
	if err != nil {
		return false, err
	}
	if event.Kind != schemas.KindGold && event.Kind != schemas.KindDelete {
		answer.Worker = p.Roster.Number(event.Worker)
	}
	to.Answers = append(to.Answers, answer)
	for _, class := range to.Named(&to.Answers[len(to.Answers)-1]) {
		if !p.Accepts(class) {
			return true, p.undeclared(p.Catalog.Classes[class].Name)
		}
	}
	return true, nil
}

func (p *Project) readList(event *schemas.Label, answer *Answer, to *Sheet) error {
	from := len(to.Choices)
	for _, name := range event.Choices {
		class, err := p.readClass(name, event.Stamp)
		if err != nil {
			return err
		}
		to.Choices = append(to.Choices, class)
	}
	slices.Sort(to.Choices[from:])
	answer.Form, answer.Class, answer.Size = List, Class(from), uint32(len(slices.Compact(to.Choices[from:])))
	return nil
}

func (p *Project) readClass(name string, stamp schemas.Stamp) (Class, error) {
	catalog := &p.Catalog
	p.Census.Labels++
	if class, known := catalog.byName[name]; known {
		catalog.respell(class, name, stamp)
		return class, nil
	}
	spelling := NewSpelling(strings.Clone(name), stamp)
	if _, known := catalog.Find(spelling.Key); !known {
		if err := p.screen(&spelling); err != nil {
			return 0, err
		}
	}
	if catalog.byName == nil || len(catalog.byName) >= MaxNumbers {
		catalog.byName = map[string]Class{}
	}
	catalog.byName[spelling.Name] = catalog.Add(spelling)
	return catalog.byName[name], nil
}

func (p *Project) undeclared(name string) error {
	const listed = 10
	classes := strings.Join(p.Settings.Classes[:min(len(p.Settings.Classes), listed)], ", ")
	if len(p.Settings.Classes) > listed {
		classes += ", …"
	}
	return fmt.Errorf("label %q: %w (%s)", name, ErrUndeclaredClass, classes)
}
