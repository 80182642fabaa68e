package records

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// codec is one kind of entry.
type codec struct {
	// draw returns a value, in the form that decode gives, and its bytes.
	draw func(*rapid.T) (value any, encoded []byte)
	// decode also encodes its value again.
	decode func([]byte) (value any, encoded []byte, err error)
}

var codecs = map[string]codec{
	"task": {
		func(r *rapid.T) (any, []byte) {
			var roster answers.Roster
			task := drawTask(r, &roster)
			return []any{task, roster.Names()}, AppendTask(nil, task, &roster)
		},
		func(data []byte) (any, []byte, error) {
			var roster answers.Roster
			task := &model.Task{}
			if err := DecodeTask(task, "t", data, threeClasses(), &roster); err != nil || task.Empty() {
				return nil, nil, err
			}
			return []any{task, roster.Names()}, AppendTask(nil, task, &roster), nil
		},
	},
	"header": {
		func(r *rapid.T) (any, []byte) { header := drawHeader(r); return header, header.AppendTo(nil) },
		func(data []byte) (any, []byte, error) {
			header := &Header{}
			err := header.Decode(data)
			return header, header.AppendTo(nil), err
		},
	},
	"catalog": {
		func(r *rapid.T) (any, []byte) {
			catalog := drawCatalog(r)
			return catalog, AppendCatalog(nil, &catalog)
		},
		func(data []byte) (any, []byte, error) {
			catalog, err := DecodeCatalog(data)
			return catalog, AppendCatalog(nil, &catalog), err
		},
	},
	"register": {
		func(r *rapid.T) (any, []byte) {
			register := drawRegister(r, rapid.String())
			return register, AppendRegister(nil, register)
		},
		func(data []byte) (any, []byte, error) {
			register, err := DecodeRegister(data)
			return register, AppendRegister(nil, register), err
		},
	},
	"verdict": {
		func(r *rapid.T) (any, []byte) {
			verdict := drawVerdict(r)
			return verdict, AppendVerdict(nil, &verdict)
		},
		func(data []byte) (any, []byte, error) {
			verdict, err := DecodeVerdict(data)
			return verdict, AppendVerdict(nil, &verdict), err
		},
	},
	"worker": {
		func(r *rapid.T) (any, []byte) { sum := drawWorker(r); return plain(sum), sum.AppendTo(nil) },
		func(data []byte) (any, []byte, error) {
			sum := &sums.Worker{}
			err := sum.AddEncoded(data, 1)
			return plain(sum), sum.AppendTo(nil), err
		},
	},
}

// plain drops the zeros and merges the periods, as encoding does.
func plain(sum *sums.Worker) sums.Worker {
	sum.IsZero()
	plain := *sum
	plain.Cells = append(sums.Cells{}, sum.Cells...)
	plain.Timeline.Periods = append([]sums.Period{}, sum.Timeline.Periods...)
	return plain
}

func TestEntriesReadBackAsTheyWereAndNotInPart(t *testing.T) {
	for name, c := range codecs {
		t.Run(name, rapid.MakeCheck(func(r *rapid.T) {
			value, encoded := c.draw(r)
			decoded, again, err := c.decode(encoded)
			require.NoError(r, err)
			require.Equal(r, value, decoded)
			require.Equal(r, encoded, again)

			_, _, err = c.decode(append(encoded, 0))
			require.ErrorIs(r, err, wire.ErrCorrupt)
			for size := 1; size < len(encoded); size++ {
				_, _, err = c.decode(encoded[:size])
				require.ErrorIs(r, err, wire.ErrCorrupt)
			}
		}))
	}
}

func TestAJournalEntryHoldsEachWorkersChange(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var roster answers.Roster
		var changes sums.Workers
		for _, name := range rapid.SliceOfN(names, 0, 5).Draw(r, "workers") {
			changes.At(roster.Number(name)).Add(drawWorker(r))
		}
		entry, count := AppendChanges(nil, &changes, changes.Numbers, &roster)
		require.NoError(r, ReadChanges(entry, func(worker string, change []byte) error {
			count--
			return changes.At(roster.Number(worker)).AddEncoded(change, -1)
		}))
		require.Zero(r, count)
		for _, number := range changes.Numbers {
			require.True(r, changes.At(number).IsZero())
		}
	})
}

func TestWorkersSumsAddUpInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		parts := rapid.SliceOfN(rapid.Custom(drawWorker), 1, 5).Draw(r, "parts")
		var direct, stored sums.Worker
		for i, part := range rapid.Permutation(parts).Draw(r, "order") {
			direct.Add(parts[i])
			require.NoError(r, stored.AddEncoded(part.AppendTo(nil), 1))
		}
		require.NoError(r, direct.AddEncoded(stored.AppendTo(nil), -1))
		require.True(r, direct.IsZero())
	})
}

func TestAnOverflowKeyGivesBackItsNames(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		task, worker := names.Draw(r, "task"), names.Draw(r, "worker")
		gotTask, gotWorker := SplitTaskKey(OverflowKey(task, worker))
		require.Equal(r, []string{task, worker}, []string{gotTask, gotWorker})
	})
}

// FuzzEntries checks that whatever is accepted can be stored again, and then stays as it is.
func FuzzEntries(f *testing.F) {
	for _, c := range codecs {
		for seed := range 3 {
			f.Add(rapid.Custom(func(r *rapid.T) []byte { _, encoded := c.draw(r); return encoded }).Example(seed))
		}
	}
	f.Add(wire.AppendUint(nil, math.MaxInt64))
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, c := range codecs {
			_, encoded, err := c.decode(data)
			if err != nil {
				require.ErrorIs(t, err, wire.ErrCorrupt, name)
				continue
			}
			_, again, err := c.decode(encoded)
			require.NoError(t, err, name)
			require.Equal(t, encoded, again, name)
		}
		journalErr := ReadChanges(data, func(_ string, change []byte) error { return new(sums.Worker).AddEncoded(change, 1) })
		_, shortlistErr := DecodeShortlist(data)
		require.Subset(t, []error{nil, wire.ErrCorrupt}, []error{journalErr, shortlistErr})
	})
}
