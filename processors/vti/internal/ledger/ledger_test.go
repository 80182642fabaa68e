package ledger

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestVarintsMatchTheStandardLibrary(t *testing.T) {
	for shift := range 64 {
		for _, value := range []uint64{1<<shift - 1, 1 << shift, math.MaxUint64 >> shift, 0xa5a5a5a5a5a5a5a5 >> shift} {
			want := binary.AppendUvarint([]byte{7}, value)
			require.Equal(t, want, appendVaried([]byte{7}, value))
			for _, tail := range [][]byte{nil, slices.Repeat([]byte{0xff}, 9)} {
				r := reader{data: slices.Concat(want, tail), at: 1}
				require.Equal(t, []any{value, len(want)}, []any{r.uint(), r.at})
			}
		}
	}
}

func TestPackKeepsThreeDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-16000, 16000).Draw(t, "x")
		require.InDelta(t, x, Real(Pack(x).Units()), max(1.0/Unit, math.Abs(x)/800))
	})
}

func TestATimelineIsAnExactSumInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(1, 1<<50), 1, 300).Draw(t, "times")
		var plain WorkerSums
		for _, at := range slices.Sorted(slices.Values(times)) {
			plain.Timeline.Regrade(schemas.Stamp{Micros: at}, Unchecked, Right)
		}
		var shards [2]WorkerSums
		for i, at := range times {
			shards[i%2].Timeline.Regrade(schemas.Stamp{Micros: at}, Unchecked, Wrong)
		}
		for i, at := range times {
			shards[i%2].Timeline.Regrade(schemas.Stamp{Micros: at}, Wrong, Right)
		}
		shards[0].Merge(&shards[1])
		require.Equal(t, plain.AppendTo(nil, ""), shards[0].AppendTo(nil, ""))
		require.LessOrEqual(t, len(plain.Timeline.Periods), 2*51)
	})
}

const testClasses = 300

// recoders decode an entry of each kind and encode it again.
var recoders = map[string]func(data []byte) ([]byte, error){
	"task": func(data []byte) ([]byte, error) {
		var task Task
		if err := task.Decode(data, testClasses); err != nil {
			return nil, err
		}
		if task.Result.Status != NoResult {
			task.Result.Publish("", "", make([]Spelling, testClasses), new(schemas.Probabilities))
		}
		tally := Tally{Totals: &Totals{}, Worker: func(uint32) *WorkerSums { return &WorkerSums{} }}
		tally.AddWhole(&task, 0, make([]Spelling, testClasses))
		return task.AppendTo(nil), nil
	},
	"page": func(data []byte) ([]byte, error) {
		var task Task
		err := task.LoadPage(data, testClasses)
		return task.appendAnswers(nil, task.Answers), err
	},
	"worker": func(data []byte) ([]byte, error) {
		var sums WorkerSums
		name, _ := WorkerName(data)
		err := sums.Decode(data)
		return sums.AppendTo(nil, name), err
	},
	"totals": func(data []byte) ([]byte, error) {
		var totals Totals
		activity, err := totals.Decode(data)
		return totals.AppendTo(nil, activity), err
	},
	"verdict": recode[WorkerResult], "catalog": recode[Catalog], "marker": recode[Marker],
	"progress": recode[Progress], "withdrawal": recode[Withdrawal], "shortlist": recode[Shortlist],
}

func recode[T any, P interface {
	*T
	Decode([]byte) error
	AppendTo([]byte) []byte
}](data []byte) ([]byte, error) {
	value := P(new(T))
	err := value.Decode(data)
	return value.AppendTo(nil), err
}

func samples() map[string][]byte {
	origin := Origin{Stamp: schemas.Stamp{Micros: -5, Order: math.MaxUint64}, ID: 9, clock: 77}
	task := Task{
		Result: Result{Version: 3, Labels: 2, Probabilities: []Share{{299, 7}}, Chosen: 1, Confidence: 7, Status: Open},
		Belief: Belief{Posterior: []Share{{1, Unit}}, Shared: -3, GoldLoss: make([]int32, len(Totals{}.GoldLoss))},
		Answers: []Answer{
			{Origin: origin, Class: 1, Standing: Counted},
			{Worker: 70, Form: List, To: 2, Standing: Banned, Group: 5},
			{Worker: 900, Class: 299, Standing: Counted, Grade: Wrong, Overlap: Overlap{1, -2, 3, 4, 5}},
			{Worker: 900, Form: Retraction},
		},
		Choices: []Class{1, 200},
	}
	var worker WorkerSums
	tally := Tally{Totals: &Totals{}, Worker: func(uint32) *WorkerSums { return &worker }}
	tally.AddWhole(&task, 1, make([]Spelling, testClasses))
	register := Register{{origin, "value"}}
	return map[string][]byte{
		"task": task.AppendTo(nil), "page": task.AppendPage(nil, PageOf(900)), "worker": worker.AppendTo(nil, "name"),
		"totals":     tally.Totals.AppendTo(nil, Activity{1, 2}),
		"verdict":    (&WorkerResult{Version: 1, Labels: 2, Alpha: 3, Beta: 4, Banned: true}).AppendTo(nil),
		"catalog":    (&Catalog{[]Spelling{{Name: "Cat"}}, register}).AppendTo(nil),
		"marker":     (&Marker{register, register}).AppendTo(nil),
		"progress":   (&Progress{Salt: 1, Rules: 2, Sweeping: true, Moved: 3}).AppendTo(nil),
		"withdrawal": (&Withdrawal{Until: Never, Timed: Register{{Origin: Origin{clock: math.MaxInt32}}}}).AppendTo(nil), "shortlist": Shortlist{"a", "b"}.AppendTo(nil),
	}
}

func TestEntriesSurviveDecodingAndRefuseToBeCut(t *testing.T) {
	for kind, sample := range samples() {
		again, err := recoders[kind](sample)
		require.NoError(t, err, kind)
		require.Equal(t, sample, again, kind)
		for size := 1; size < len(sample); size++ {
			_, err := recoders[kind](sample[:size])
			require.ErrorIs(t, err, ErrCorrupt, "%s cut to %d bytes", kind, size)
		}
	}
}

func FuzzDecoders(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for kind, recode := range recoders {
			if once, err := recode(data); err == nil && kind != "task" && kind != "worker" && kind != "totals" {
				twice, err := recode(once)
				require.NoError(t, err, kind)
				require.Equal(t, once, twice, kind)
			}
		}
	})
}
