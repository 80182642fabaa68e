package answers

import (
	"math"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// Class is a class's number in a Catalog.
type Class uint32

// MaxNumbers bounds a catalog: the classes of stored answers, and those that only results name.
const MaxNumbers = 8 * schemas.MaxClasses

// Spelling is how a class is written.
type Spelling struct {
	// Key is the same for all spellings of the class, and empty if the number is free.
	Key  string
	Hash uint64
	// Name is the earliest spelling that this catalog has met, and First its stamp.
	Name  string
	First schemas.Stamp
	// Shown is the spelling in the results, which may be declared or from another shard.
	Shown string
}

// Unseen is the First of a class that no event here has named.
var Unseen = schemas.Stamp{Micros: math.MaxInt64}

// NewSpelling derives the key and the hash.
func NewSpelling(name string, first schemas.Stamp) Spelling {
	key := schemas.ClassKey(name)
	return Spelling{Key: key, Hash: Hash(key), Name: name, First: first, Shown: name}
}

// Before reports whether s is the spelling to show, rather than other.
func (s *Spelling) Before(other *Spelling) bool {
	order := s.First.Compare(other.First)
	return order < 0 || (order == 0 && s.Name < other.Name)
}

// Catalog numbers the classes of a project, for one shard or file, and holds its settings.
type Catalog struct {
	Classes []Spelling
	// Settings' values are JSON.
	Settings Register
	// Changed is set by every change, for the owner to clear.
	Changed bool

	byKey map[string]Class
	// byName spares schemas.ClassKey, which is slow.
	byName map[string]Class
	// free is a number below which none is free.
	free int
}

// Find returns the number of the class with that key.
func (c *Catalog) Find(key string) (Class, bool) {
	if c.byKey == nil {
		c.byKey = map[string]Class{}
		for number, spelling := range c.Classes {
			c.byKey[spelling.Key] = Class(number)
		}
		delete(c.byKey, "")
	}
	number, found := c.byKey[key]
	return number, found
}

// Add returns the number of the spelling's class, and keeps the spelling if it is the earliest.
func (c *Catalog) Add(spelling Spelling) Class {
	number, found := c.Find(spelling.Key)
	if found {
		c.respell(number, spelling.Name, spelling.First)
		return number
	}
	for c.free < len(c.Classes) && c.Classes[c.free].Key != "" {
		c.free++
	}
	if c.free == len(c.Classes) {
		c.Classes = append(c.Classes, Spelling{})
	}
	c.Classes[c.free] = spelling
	c.byKey[spelling.Key] = Class(c.free)
	c.Changed = true
	return Class(c.free)
}

func (c *Catalog) respell(number Class, name string, stamp schemas.Stamp) {
	if held := &c.Classes[number]; stamp.Compare(held.First) < 0 {
		held.Name = strings.Clone(name)
		held.First = stamp
		c.Changed = true
	}
}

// Free gives up the number of a class that nothing names any more.
func (c *Catalog) Free(number Class) {
	delete(c.byKey, c.Classes[number].Key)
	c.Classes[number] = Spelling{}
	c.byName = nil
	c.free = min(c.free, int(number))
	c.Changed = true
}

// Label returns the shown names of some classes, in order and between bars.
func (c *Catalog) Label(classes []Class) string {
	if len(classes) == 1 {
		return c.Classes[classes[0]].Shown
	}
	return strings.Join(c.Names(classes), "|")
}

// Names returns the shown names of some classes, in order.
func (c *Catalog) Names(classes []Class) []string {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = c.Classes[class].Shown
	}
	slices.Sort(names)
	return names
}
