package ledger

import (
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/schemas"
)

// Spelling is one way in which a class was written.
type Spelling struct {
	Name string
	// First is the least stamp of an event that wrote it so. The earliest spelling is shown.
	First schemas.Stamp
	// Key is the same for all spellings of the class, and Hash is its hash. Neither is stored.
	Key  string
	Hash uint64
}

// NewSpelling derives the key and hash.
func NewSpelling(name string, first schemas.Stamp) Spelling {
	key := schemas.ClassKey(name)
	return Spelling{name, first, key, Hash(key)}
}

// Catalog is what one shard knows of a project's classes and settings. Spellings are only
// ever appended, so a Class means the same in every later catalog.
type Catalog struct {
	Spellings []Spelling
	// Settings' values are JSON.
	Settings Register
}

// AppendTo appends the entry's value.
func (c *Catalog) AppendTo(buf []byte) []byte {
	buf = appendUint(buf, len(c.Spellings))
	for _, spelling := range c.Spellings {
		buf = appendStamp(appendText(buf, spelling.Name), spelling.First)
	}
	return c.Settings.appendTo(buf)
}

// Decode undoes AppendTo.
func (c *Catalog) Decode(data []byte) error {
	r := reader{data: data}
	c.Spellings = nil
	for range min(r.count(), MaxSpellings) {
		c.Spellings = append(c.Spellings, NewSpelling(r.text(), r.stamp()))
	}
	c.Settings = r.register()
	return r.end()
}

// Marker holds the bans and erasures of a worker, who is known to it only by a salted hash.
type Marker struct {
	// Bans' values are event kinds.
	Bans, Erasures Register
}

// Add records a ban, an unban or an erasure, and reports whether it is news.
func (m *Marker) Add(kind schemas.Kind, origin Origin) bool {
	if kind == schemas.KindErase {
		claim := Claim{Origin: origin}
		if origin.ID == 0 && !origin.Timed() { // each partition keeps its latest; see Erases
			partition, _ := origin.Stamp.Place()
			claim.Value = strconv.Itoa(int(partition))
		}
		return m.Erasures.Add(claim)
	}
	return m.Bans.Add(Claim{origin, kind.String()})
}

// Erases reports whether an event is erased.
func (m *Marker) Erases(event Origin) bool {
	// Not the latest alone: of two in one instant, each wins the ties in the other's partition.
	return slices.ContainsFunc(m.Erasures, func(erasure Claim) bool {
		return erasure.Stamp.Erases(event.Stamp, event.Timed() && event.Ahead() == 0)
	})
}

// Banned reports whether the worker is banned now. An erasure lifts earlier bans. A nil marker is not.
func (m *Marker) Banned() bool {
	if m == nil {
		return false
	}
	ban, _ := m.Bans.Winner()
	return ban.Value == schemas.KindBan.String() && !m.Erases(ban.Origin)
}

// AppendTo appends the entry's value.
func (m *Marker) AppendTo(buf []byte) []byte { return m.Erasures.appendTo(m.Bans.appendTo(buf)) }

// Decode undoes AppendTo.
func (m *Marker) Decode(data []byte) error {
	r := reader{data: data}
	m.Bans, m.Erasures = r.register(), r.register()
	return r.end()
}

// Progress is one shard's unfinished work on a project, so that a restart resumes it.
type Progress struct {
	Salt uint64
	// Rules is a hash of the settings and class names that the tasks are, or are being, held to.
	Rules uint64
	// RepublishBelow is the version that every result must reach.
	RepublishBelow uint64
	// Reviewing and Sweeping are true while a pass is under way or owed.
	Reviewing, Sweeping bool
	// ListsStale is true if the shortlists are behind the results.
	ListsStale bool
	// Events is the project's count at the last sweep, and Sweeps how many began at that count.
	Events, Sweeps int64
	// Temperature is the project's at the last full sweep, in units.
	Temperature int64
	// Copies is how many workers were known as copies at the last full sweep, and Moved the project's then.
	Copies, Moved int64
	// LastDrift is the drift between the last two full sweeps, in units.
	LastDrift int64
	// Swept is the project's drift at the last sweep of each reach.
	Swept [Reaches]int64
}

// Reaches is the number of sizes of sweep.
const Reaches = 8

// AppendTo appends the entry's value.
func (p *Progress) AppendTo(buf []byte) []byte {
	buf = appendUint(appendHash(appendHash(buf, p.Salt), p.Rules), p.RepublishBelow)
	buf = appendUint(buf, flag(p.Reviewing, 1)|flag(p.Sweeping, 2)|flag(p.ListsStale, 4))
	buf = appendInts(buf, &p.Events, &p.Sweeps, &p.Temperature, &p.Copies, &p.Moved, &p.LastDrift)
	for _, drift := range p.Swept {
		buf = appendInt(buf, drift)
	}
	return buf
}

// Decode undoes AppendTo.
func (p *Progress) Decode(data []byte) error {
	r := reader{data: data}
	p.Salt, p.Rules, p.RepublishBelow = r.hash(), r.hash(), r.uint()
	flags := r.uint()
	p.Reviewing, p.Sweeping, p.ListsStale = flags&1 != 0, flags&2 != 0, flags&4 != 0
	r.ints(&p.Events, &p.Sweeps, &p.Temperature, &p.Copies, &p.Moved, &p.LastDrift)
	for reach := range p.Swept {
		p.Swept[reach] = r.int()
	}
	return r.end()
}

// Shortlist names the tasks that rank highest in some respect.
type Shortlist []string

// AppendTo appends the entry's value.
func (s Shortlist) AppendTo(buf []byte) []byte {
	buf = appendUint(buf, len(s))
	for _, name := range s {
		buf = appendText(buf, name)
	}
	return buf
}

// Decode undoes AppendTo.
func (s *Shortlist) Decode(data []byte) error {
	r := reader{data: data}
	*s = nil
	for range r.count() {
		*s = append(*s, r.text())
	}
	return r.end()
}
