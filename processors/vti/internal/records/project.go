package records

import (
	"cmp"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// Header sums up one shard's part of a project.
type Header struct {
	Totals sums.Project
	// Workers and Journal count the entries of those tables, and Verdicts those of each verdict.
	Workers, Journal int64
	Verdicts         [len(model.Verdicts)]int64
	// Folded is the activity that the table of workers surely shows. Unfolded is the rest, some of which it may.
	Folded, Unfolded model.Activity
	// FoldedAt is the minibatch that last changed the table of workers.
	FoldedAt int64
	Progress
}

// Progress is a shard's unfinished work on a project, so that a restart resumes it.
type Progress struct {
	// Rules is the model.Snapshot.Rules that the tasks are held to, or zero for any.
	Rules int64
	// RepublishBelow is the version that every result must reach.
	RepublishBelow int64
	// JudgedAt is a hash of every shard's FoldedAt when all verdicts were last current, and
	// JudgedClasses how many classes there were.
	JudgedAt, JudgedClasses int64
	model.Schedule
	// Reviewing and Sweeping are true while such a pass is under way or owed.
	Reviewing, Sweeping bool
	// ShortlistStale is true if the shortlist is behind the results.
	ShortlistStale bool
}

func (h *Header) fields() []*int64 {
	return []*int64{
		&h.Workers, &h.Journal, &h.Folded.Edits, &h.Folded.Moved, &h.Unfolded.Edits, &h.Unfolded.Moved, &h.FoldedAt,
		&h.Rules, &h.RepublishBelow, &h.JudgedAt, &h.JudgedClasses,
		&h.Last.Edits, &h.Last.Moved, &h.Last.Temperature, &h.Last.Copies, &h.Moved, &h.Sweeps,
	}
}

// Judged counts the workers whose results are on this shard.
func (h *Header) Judged() (workers int64) {
	for _, count := range h.Verdicts {
		workers += count
	}
	return workers
}

// AppendTo appends the entry's value.
func (h *Header) AppendTo(buf []byte) []byte {
	buf = wire.AppendUint(buf, wire.Flag(h.Reviewing, 1)|wire.Flag(h.Sweeping, 2)|wire.Flag(h.ShortlistStale, 4))
	return h.Totals.AppendTo(wire.AppendInts(wire.AppendFields(buf, h.fields()...), h.Verdicts[:]))
}

// Decode undoes AppendTo. No bytes are an empty header.
func (h *Header) Decode(data []byte) error {
	*h = Header{}
	if data == nil {
		return nil
	}
	r := wire.NewReader(data)
	flags := r.Below(8)
	h.Reviewing, h.Sweeping, h.ShortlistStale = flags&1 != 0, flags&2 != 0, flags&4 != 0
	r.AddFields(1, h.fields()...)
	r.AddInts(h.Verdicts[:], 1)
	h.Totals.Read(&r)
	return r.End()
}

// AppendCatalog appends the entry's value. A free number has no name.
func AppendCatalog(buf []byte, catalog *answers.Catalog) []byte {
	classes := catalog.Classes
	for len(classes) > 0 && classes[len(classes)-1].Key == "" {
		classes = classes[:len(classes)-1]
	}
	buf = wire.AppendUint(buf, len(classes))
	for _, class := range classes {
		if class.Shown == class.Name {
			class.Shown = ""
		}
		buf = appendStamp(wire.AppendText(wire.AppendText(buf, class.Name), class.Shown), class.First)
	}
	return AppendRegister(buf, catalog.Settings)
}

// DecodeCatalog undoes AppendCatalog. No bytes are an empty catalog.
func DecodeCatalog(data []byte) (catalog answers.Catalog, err error) {
	if data == nil {
		return catalog, nil
	}
	r := wire.NewReader(data)
	catalog.Classes = make([]answers.Spelling, min(r.Count(), answers.MaxNumbers))
	for i := range catalog.Classes {
		name, shown := r.Text(), r.Text()
		catalog.Classes[i] = answers.NewSpelling(name, readStamp(&r))
		catalog.Classes[i].Shown = cmp.Or(shown, name)
	}
	catalog.Settings = readRegister(&r)
	winner, _ := catalog.Settings.Winner()
	if _, err := answers.ParseSettings(winner.Value); err != nil {
		r.Fail()
	}
	return catalog, r.End()
}

// AppendRegister appends the value of an order.
func AppendRegister(buf []byte, register answers.Register) []byte {
	buf = wire.AppendUint(buf, len(register))
	for _, claim := range register {
		buf = wire.AppendInt(wire.AppendUint(appendStamp(buf, claim.Stamp), claim.ID), claim.Clock)
		buf = wire.AppendText(buf, claim.Value)
	}
	return buf
}

// DecodeRegister undoes AppendRegister.
func DecodeRegister(data []byte) (answers.Register, error) {
	r := wire.NewReader(data)
	register := readRegister(&r)
	return register, r.End()
}

func readRegister(r *wire.Reader) (register answers.Register) {
	for range r.Count() {
		origin := answers.Origin{Stamp: readStamp(r), ID: r.Uint(), Clock: r.Int()}
		register = append(register, answers.Claim{Origin: origin, Value: r.Text()})
	}
	return register
}

func appendStamp(buf []byte, stamp schemas.Stamp) []byte {
	return wire.AppendUint(wire.AppendInt(buf, stamp.Micros), stamp.Order)
}

func readStamp(r *wire.Reader) schemas.Stamp { return schemas.Stamp{Micros: r.Int(), Order: r.Uint()} }
