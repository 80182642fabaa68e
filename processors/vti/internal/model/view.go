package model

import (
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
)

// View is a snapshot as one shard or file numbers its classes and workers.
type View struct {
	*Snapshot
	Catalog *answers.Catalog
	// Voter returns the worker with that number in the roster.
	Voter func(worker uint32) *Voter

	// indexes are by the catalog's number, and numbers by the model's index. Both have None for gaps.
	indexes, numbers []int32
}

// Bind points the view at a snapshot, and at the catalog as it now is. The catalog takes the
// snapshot's spellings, and Bind lists the classes that are therefore shown otherwise.
func (v *View) Bind(snapshot *Snapshot, catalog *answers.Catalog) (renamed []answers.Class) {
	v.Snapshot, v.Catalog = snapshot, catalog
	v.indexes, v.numbers = v.indexes[:0], v.numbers[:0]
	for range snapshot.Classes {
		v.numbers = append(v.numbers, None)
	}
	for number := range catalog.Classes {
		spelling := &catalog.Classes[number]
		index, known := snapshot.indexes[spelling.Key]
		if !known || index == None {
			v.indexes = append(v.indexes, None)
			continue
		}
		v.indexes = append(v.indexes, int32(index))
		v.numbers[index] = int32(number)
		if name := snapshot.Classes[index].Name; spelling.Shown != name {
			spelling.Shown, catalog.Changed = name, true
			renamed = append(renamed, answers.Class(number))
		}
	}
	return renamed
}

// Index returns the model's index of a class, or None.
func (v *View) Index(class answers.Class) int { return int(v.indexes[class]) }

// Number undoes Index. It adds the class to the catalog if need be.
func (v *View) Number(index int) answers.Class {
	if v.numbers[index] == None {
		v.addToCatalog(index)
	}
	return answers.Class(v.numbers[index])
}

func (v *View) addToCatalog(index int) {
	spelling := v.Classes[index].Spelling
	spelling.First, spelling.Shown = answers.Unseen, spelling.Name
	number := v.Catalog.Add(spelling)
	if int(number) == len(v.indexes) {
		v.indexes = append(v.indexes, None)
	}
	v.indexes[number], v.numbers[index] = int32(index), int32(number)
}
