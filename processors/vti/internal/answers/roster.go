package answers

import "strings"

// Roster numbers the workers that are in use. Number 0 is Gold, which has no name.
type Roster struct {
	names  []string
	byName map[string]uint32
	// expected is how many workers there were before Reset.
	expected int
}

// Number returns the worker's number, which it adds if need be.
func (r *Roster) Number(name string) uint32 {
	if number, known := r.byName[name]; known || name == "" {
		return number
	}
	if r.byName == nil {
		r.byName = make(map[string]uint32, r.expected)
	}
	name = strings.Clone(name)
	r.names = append(r.names, name)
	r.byName[name] = uint32(len(r.names))
	return uint32(len(r.names))
}

// Reset forgets every worker, and expects as many again.
func (r *Roster) Reset() { *r = Roster{expected: len(r.names)} }

// Name undoes Number.
func (r *Roster) Name(number uint32) string {
	if number == Gold {
		return ""
	}
	return r.names[number-1]
}

// Names lists the workers from number 1 on.
func (r *Roster) Names() []string { return r.names }

// Len is one more than the greatest number.
func (r *Roster) Len() int { return len(r.names) + 1 }
