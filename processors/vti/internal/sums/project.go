package sums

import "github.com/crowdstream/crowdstream/processors/vti/internal/wire"

// Bins is the number of equal bins in a histogram from 0 to 1.
const Bins = 10

// Class is one class's sum over some tasks.
type Class struct {
	// Stored counts the answers that name the class, and Inferred the beliefs and results.
	Stored, Inferred int64
	// Uses counts the votes and gold that name it. Without any it is not in the model.
	Uses  int64
	Terms [5]int64
}

func (c *Class) fields() []*int64 { return []*int64{&c.Stored, &c.Inferred, &c.Uses} }

// Add adds another sum.
func (c *Class) Add(other *Class) {
	addFields(c.fields(), other.fields())
	addInts(c.Terms[:], other.Terms[:])
}

// Project is a project's sum over some tasks.
type Project struct {
	// Records counts the stored tasks and their overflow, and Voted the tasks with a vote.
	Records, Voted int64
	// Labels counts votes, GoldVotes those on gold tasks and Lists those that are lists.
	// Identified counts the stored answers that have an id.
	Labels, GoldVotes, Lists, Identified int64
	// These count results. Statuses are by model.Status.
	Gold, Disputed         int64
	Statuses               [4]int64
	Confidence, Difficulty [Bins]int64

	Terms    [24]int64
	Matrices [2]Cells
	// Classes are by number.
	Classes []Class
}

func (p *Project) fields() []*int64 {
	return []*int64{&p.Records, &p.Voted, &p.Labels, &p.GoldVotes, &p.Lists, &p.Identified, &p.Gold, &p.Disputed}
}

func (p *Project) arrays() [4][]int64 {
	return [...][]int64{p.Statuses[:], p.Confidence[:], p.Difficulty[:], p.Terms[:]}
}

// Class returns the sum of the class with that number.
func (p *Project) Class(number uint32) *Class {
	for int(number) >= len(p.Classes) {
		p.Classes = append(p.Classes, Class{})
	}
	return &p.Classes[number]
}

// AddAllButClasses adds a sum that may number its classes otherwise.
func (p *Project) AddAllButClasses(other *Project) {
	addFields(p.fields(), other.fields())
	mine := p.arrays()
	for i, array := range other.arrays() {
		addInts(mine[i], array)
	}
	for i, matrix := range other.Matrices {
		p.Matrices[i].Add(matrix)
	}
}

// Add adds a sum that numbers its classes alike.
func (p *Project) Add(other *Project) {
	p.AddAllButClasses(other)
	for number := range other.Classes {
		p.Class(uint32(number)).Add(&other.Classes[number])
	}
}

// AppendTo appends the sum's bytes. Equal sums give equal bytes.
func (p *Project) AppendTo(buf []byte) []byte {
	buf = wire.AppendFields(buf, p.fields()...)
	for _, array := range p.arrays() {
		buf = wire.AppendInts(buf, array)
	}
	for i := range p.Matrices {
		buf = p.Matrices[i].appendTo(buf)
	}
	classes := p.Classes
	for len(classes) > 0 && classes[len(classes)-1] == (Class{}) {
		classes = classes[:len(classes)-1]
	}
	buf = wire.AppendUint(buf, len(classes))
	for i := range classes {
		buf = wire.AppendInts(wire.AppendFields(buf, classes[i].fields()...), classes[i].Terms[:])
	}
	return buf
}

// Read undoes AppendTo, on an empty sum.
func (p *Project) Read(r *wire.Reader) {
	r.AddFields(1, p.fields()...)
	for _, array := range p.arrays() {
		r.AddInts(array, 1)
	}
	for i := range p.Matrices {
		p.Matrices[i].addEncoded(r, 1)
	}
	p.Classes = make([]Class, r.Count())
	for i := range p.Classes {
		r.AddFields(1, p.Classes[i].fields()...)
		r.AddInts(p.Classes[i].Terms[:], 1)
	}
}
