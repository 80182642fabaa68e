package vti_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// varied has an event for each part of a record.
var varied = []string{
	answer("t", "a", "cat"), answer("t", "b", "Dog"), `{"task":"t","worker":"c","label":"cat","id":1,"group":"g","time":"2020-01-01"}`,
	answer("u", "a", []string{"cat", "dog"}), answer("u", "b", "emu"), answer("v", "a", "dog"), `{"kind":"gold","task":"v","label":"dog"}`,
	`{"kind":"ban","worker":"b"}`, `{"kind":"erase","worker":"d"}`, `{"kind":"retract","id":2}`, `{"kind":"delete","task":"w"}`,
	`{"kind":"settings","settings":{"min_labels":3}}`, answer("x", "a", "cat"), answer("x", "c", "dog"),
}

func sortedEntries(entries []schemas.Entry) []schemas.Entry {
	slices.SortFunc(entries, func(a, b schemas.Entry) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key)) })
	return entries
}

func variedEntries(t testing.TB) []schemas.Entry {
	s := newStream(t, 1, 1, 0)
	s.say(varied...)
	return sortedEntries(s.Archives[0].Entries())
}

func with(entries []schemas.Entry, at uint, value []byte) *processortest.Archive {
	archive, entry := &processortest.Archive{}, entries[at%uint(len(entries))]
	archive.Apply(append(slices.Clip(entries), schemas.Entry{Table: entry.Table, Key: entry.Key, Value: value}))
	return archive
}

// use reads an archive in every way, and returns the faults that it meets. Damage may also go unnoticed.
func use(t *testing.T, archive *processortest.Archive) (faults []error) {
	p := vti.New(vti.Config{})
	if err := p.Open(0, archive); err != nil {
		return []error{err}
	}
	faults = []error{
		second(p.Project(project)), second(p.Tasks(project, query.TaskFilter{})), second(p.Workers(project, query.WorkerFilter{})),
		second(p.Task(project, "t")), second(p.Task(project, "u")), second(p.Worker(project, "a")), second(p.Worker(project, "b")),
		second(p.NextTasks(project, "c", 5)), second(p.HardestTasks(project, 5)), p.People(0, func(schemas.Person) {}),
		vti.Audit([]processors.Archive{archive}, func(schemas.TaskResult) {}, func(schemas.WorkerResult) {}),
		p.Rewrite(processors.Rewrite{From: []processors.Archive{archive}, Format: 2, Shards: 2, Write: func(int, []schemas.Entry) error { return nil }}),
	}
	for _, err := range p.Answers("") {
		faults = append(faults, err)
	}
	events := newStream(t, 1, 1, 0).decode(append(slices.Clone(varied), answer("t", "e", "fox"), `{"kind":"erase","worker":"a"}`)...)
	for number := uint64(100); number < 110 && (events != nil || p.Pending(0)); number++ {
		var out processors.Effects
		faults = append(faults, p.Step(processors.Minibatch[schemas.Label]{Number: number, Events: events}, &out))
		archive.Apply(slices.Concat(out.Entries, out.Shared))
		events = nil
	}
	return slices.DeleteFunc(faults, func(err error) bool { return err == nil })
}

// damage changes a byte or two, or puts a huge number in the place of one.
func damage(random *rand.Rand, value []byte) []byte {
	value = slices.Clone(value)
	for range 1 + random.IntN(2) {
		switch at := random.IntN(len(value)); random.IntN(4) {
		case 0:
			value = slices.Replace(value, at, at+1, append(slices.Repeat([]byte{0xff}, 1+random.IntN(8)), 1)...)
		case 1:
			value[at] = byte(random.IntN(8))
		default:
			value[at] ^= 1 << random.IntN(8)
		}
	}
	return value
}

// addDamage seeds a fuzz target with each entry, damaged in a few ways.
func addDamage(f *testing.F, entries []schemas.Entry, ways int) {
	random := rand.New(rand.NewPCG(1, 1))
	for at, entry := range entries {
		for range ways {
			f.Add(uint(at), damage(random, entry.Value))
		}
	}
}

// requireLittleMemory bounds what work on a few kilobytes of entries may allocate.
func requireLittleMemory(t *testing.T, work func()) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	work()
	metrics.Read(allocated)
	require.Less(t, allocated[0].Value.Uint64()-before, uint64(64<<20))
}

func FuzzStoredEntries(f *testing.F) {
	entries := variedEntries(f)
	addDamage(f, entries, 20)
	f.Fuzz(func(t *testing.T, at uint, value []byte) {
		requireLittleMemory(t, func() { use(t, with(entries, at, value)) })
	})
}

func FuzzFormat1Entries(f *testing.F) {
	entries := readFixtures(f)["small"].Shards[0]
	addDamage(f, entries, 20)
	f.Fuzz(func(t *testing.T, at uint, value []byte) {
		requireLittleMemory(t, func() {
			migrated := emptyArchives(1)
			if newStream(t, 1, 1, 0).rewrite([]processors.Archive{with(entries, at, value)}, 1, migrated) == nil {
				use(t, migrated[0])
			}
		})
	})
}

func TestAnEntryThatIsCutShortIsNamed(t *testing.T) {
	entries := variedEntries(t)
	require.Empty(t, use(t, with(entries, 0, entries[0].Value)))
	for at, entry := range entries {
		for size := 1; size < len(entry.Value); size += 5 {
			faults := use(t, with(entries, uint(at), entry.Value[:size]))
			require.ErrorContains(t, errors.Join(faults...), fmt.Sprintf("entry %q of table %q: the stored entry is corrupt", entry.Key, entry.Table))
		}
	}
}

// Only a large project has an overflow, a journal and a shortlist.
func FuzzEntriesOfALargeProject(f *testing.F) {
	s := newStream(f, 1, 1, 0)
	s.feed(s.decode(slices.Concat(varied, each(records.MaxAnswers+1, `{"task":"t","worker":"w%d","label":"cat"}`))...), 2000)
	s.Settle()
	s.feed(s.decode(each(2*records.SmallPart, `{"task":"t%[1]d","worker":"w%[1]d","label":"dog"}`)...), 2000)
	entries := sortedEntries(s.Archives[0].Entries())
	random := rand.New(rand.NewPCG(1, 1))
	for _, target := range [][2]string{
		{"task/default", "t"}, {"task/default", records.OverflowKey("t", "w1000")},
		{"journal/default", fmt.Sprint(s.counts.steps, ".3")}, {records.Shortlists, project},
	} {
		at := slices.IndexFunc(entries, func(e schemas.Entry) bool { return [2]string{e.Table, e.Key} == target })
		require.NotEqual(f, -1, at, target)
		for range 2 {
			value := entries[at].Value
			head := min(len(value), 64)
			f.Add(uint(at), append(damage(random, value[:head]), value[head:]...))
		}
	}
	f.Fuzz(func(t *testing.T, at uint, value []byte) { use(t, with(entries, at, value)) })
}
