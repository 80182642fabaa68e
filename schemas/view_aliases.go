package schemas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// alias is one name in the ViewLayouts.
type alias struct {
	name string
	// meanings has an element for each layout. Its field is empty where the name means nothing.
	meanings []meaning
}

type meaning struct {
	field string
	// tier is the name's place in the field's Aliases.
	tier     int
	unit     float64
	required bool
}

// aliasIndex finds an alias by any spelling.
type aliasIndex struct {
	byLooseName map[string]*alias
	// endings has, for each first letter, a bit for each last letter. It turns most unknown
	// names away before they are made loose.
	endings [32]uint32
}

var viewAliases = indexAliases()

func indexAliases() *aliasIndex {
	index := &aliasIndex{byLooseName: map[string]*alias{}}
	for at, layout := range ViewLayouts {
		for i, field := range ViewFields {
			for tier, names := range layout.Fields[field] {
				for name := range strings.FieldsSeq(names) {
					index.add(name).meanings[at] = meaning{field, tier, layout.UnitOf(field, name), i < RequiredViewFields}
				}
			}
		}
	}
	return index
}

func (x *aliasIndex) add(name string) *alias {
	loose := LooseName(name)
	if x.byLooseName[loose] == nil {
		x.byLooseName[loose] = &alias{name: name, meanings: make([]meaning, len(ViewLayouts))}
	}
	x.endings[name[0]%32] |= 1 << (name[len(name)-1] % 32)
	return x.byLooseName[loose]
}

func (x *aliasIndex) find(name string) *alias {
	if name == "" {
		return nil
	}
	first, last := name[0], name[len(name)-1]
	if isLetter(first) && isLetter(last) && x.endings[first%32]&(1<<(last%32)) == 0 {
		return nil
	}
	var buf [32]byte
	found := x.byLooseName[string(appendLoose(buf[:0], name))]
	if found != nil && strings.HasSuffix(found.name, "_s") && last == 's' && isLetter(name[len(name)-2]) {
		return nil // buffers and lengths are plurals, and no number of seconds
	}
	return found
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// AliasedFields holds the fields that an event gives under the other names that a file may use.
type AliasedFields []aliasedField

type aliasedField struct {
	*alias
	spelling, text string
}

// Decode keeps the value of a field that is not documented, if its name is an alias, or skips it.
func (a *AliasedFields) Decode(d *jx.Decoder, key []byte) error { return a.decode(d, stringOf(key)) }

func (a *AliasedFields) decode(d *jx.Decoder, name string) error {
	found := viewAliases.find(name)
	if found == nil || d.Next() == jx.Object || d.Next() == jx.Array {
		return malformed(d.Skip())
	}
	text, err := DecodeText(d, name)
	*a = append(*a, aliasedField{found, name, strings.TrimSpace(text)})
	return err
}

// Fill gives a view the fields that it lacks under their documented names.
func (a AliasedFields) Fill(s *Session) error {
	if len(a) == 0 {
		return nil
	}
	layout := a.layout()
	slices.SortStableFunc(a, func(x, y aliasedField) int { return x.meanings[layout].tier - y.meanings[layout].tier })
	for i, given := range a {
		m := given.meanings[layout]
		if m.field == "" || given.text == "" || s.has(m.field) {
			continue
		}
		for _, other := range a[i+1:] {
			rival := other.meanings[layout]
			differs := other.text != "" && (other.text != given.text || rival.unit != m.unit)
			if m.required && rival.field == m.field && rival.tier == m.tier && differs {
				return fmt.Errorf("%s could be %s or %s; give it under its own name", m.field, given.name, other.name)
			}
		}
		if err := given.fill(s, m); err != nil {
			return err
		}
	}
	return nil
}

// layout returns the first layout whose signature the event has.
func (a AliasedFields) layout() int {
	return slices.IndexFunc(ViewLayouts, func(layout ViewLayout) bool {
		return !slices.ContainsFunc(layout.Signature, func(name string) bool {
			return !slices.ContainsFunc(a, func(given aliasedField) bool { return given.name == name })
		})
	})
}

// fill refuses a bad measure, whose name leaves no doubt of what was meant. A name such as
// timestamp may belong to something else, so there a value that does not fit is passed over.
func (f aliasedField) fill(s *Session, m meaning) error {
	measure := s.Measure(m.field)
	switch {
	case measure == nil && (m.required || len(f.text) <= MaxIDBytes):
		_ = s.Set(m.field, f.text)
	case measure != nil && !MeansUnknown(f.text):
		if err := measure.parse(excerpt(f.spelling), f.text); err != nil {
			return err
		}
		measure.Value *= cmp.Or(m.unit, 1)
	}
	return nil
}

// has reports whether the field of that JSON name has a value.
func (s *Session) has(field string) bool {
	switch field {
	case "session":
		return s.ID != ""
	case "user":
		return s.User != ""
	case "video":
		return s.Video != ""
	case "context":
		return s.Context != ""
	case "time":
		return s.HasTime || s.Erase // no stray field may make an erasure reach less far
	case "kind":
		return s.Erase || s.Played.Known // no stray field may turn a whole view into an erasure
	}
	return s.Measure(field).Known
}
