package vti_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// numbers is a toy kind of answer. A task's label is the mean of its answers, each weighted by
// its worker's precision. Payloads and the belief's one term are in units.
type numbers struct{}

// The terms of a worker's sum.
const compared, squaredError, agreeing = 0, 1, 2

func encodeNumber(units int64) []byte { return binary.AppendVarint(nil, units) }

func decodeNumber(payload []byte) int64 {
	units, _ := binary.Varint(payload)
	return units
}

func formatNumber(payload []byte) string {
	return strconv.FormatFloat(sums.Real(decodeNumber(payload)), 'f', 1, 64)
}

func (numbers) Payload(event *schemas.Label) ([]byte, error) {
	number, err := strconv.ParseFloat(event.Class, 64)
	if err != nil {
		return nil, fmt.Errorf("label %q is not a number", event.Class)
	}
	return encodeNumber(sums.Fixed[int64](number)), nil
}

func (n numbers) Learn(*model.Snapshot, *sums.Worker) model.Parameters      { return n }
func (numbers) NewSolver() model.Solver                                     { return &mean{} }
func (numbers) AddTask(*sums.Project, *model.Task, *answers.Catalog, int64) {}

func (n numbers) AddAnswers(to *sums.Workers, task *model.Task, _ *answers.Catalog, sign int64) {
	for i := range task.Answers {
		if a := &task.Answers[i]; a.Evidence() && len(task.Belief.Terms) > 0 {
			gap, terms := decodeNumber(task.Payload(a))-task.Belief.Terms[0], &to.At(a.Worker).Terms
			terms[compared] += sign
			terms[squaredError] += sign * (gap * gap / sums.Unit)
			terms[agreeing] += sums.Count(n.Agrees(task, a), sign)
		}
	}
}

func (numbers) Agrees(task *model.Task, a *answers.Answer) bool {
	return len(task.Belief.Terms) > 0 && model.Distance(decodeNumber(task.Payload(a)), task.Belief.Terms[0]) < 3*sums.Unit
}

func (numbers) Label(sheet *answers.Sheet, a *answers.Answer, _ *answers.Catalog) string {
	return formatNumber(sheet.Payload(a))
}

func (numbers) Publish(to *schemas.TaskResult, result *model.Result, _ *answers.Catalog, _ *schemas.Probabilities) {
	to.Label = formatNumber(result.Payload)
}

// Worker returns a precision.
func (numbers) Worker(sum *sums.Worker, _ bool) any {
	return float64(sum.Terms[compared]+1) / (sums.Real(sum.Terms[squaredError]) + 100)
}

func (numbers) Performance(sum *sums.Worker) model.Performance {
	accuracy := float64(sum.Terms[agreeing]) / float64(max(sum.Terms[compared], 1))
	return model.Performance{Accuracy: accuracy, Chance: 0.1, Questions: 1, Variety: 1}
}

func (numbers) Weight(any, bool) float64     { return 1 }
func (numbers) Temperature() float64         { return 1 }
func (numbers) Structure() uint64            { return 0 }
func (numbers) Prior() schemas.Probabilities { return nil }
func (numbers) Share(int) float64            { return 0 }
func (numbers) Agreement() (float64, bool)   { return 0, false }

func (numbers) Evidence(*sums.Worker) (float64, []string, [][]float64) { return 1, nil, nil }

func (numbers) Information(*sums.Worker) func(*model.View, *model.Result) float64 {
	return func(_ *model.View, result *model.Result) float64 { return 1 / float64(result.Labels+1) }
}

// mean is the solver of numbers. terms are the outcome, as a belief's.
type mean struct {
	terms []int64
	gold  bool
}

func (m *mean) Infer(view *model.View, task *model.Task, _ bool) (shift float64) {
	var total, weight float64
	for i := range task.Answers {
		if a := &task.Answers[i]; a.Votes() {
			precision := view.Voter(a.Worker).Parameters.(float64)
			total += precision * sums.Real(decodeNumber(task.Payload(a)))
			weight += precision
		}
	}
	m.terms, m.gold = nil, task.Gold() != nil
	if m.gold {
		m.terms = []int64{decodeNumber(task.Payload(task.Gold()))}
	} else if weight > 0 {
		m.terms = []int64{sums.Fixed[int64](total / weight)}
	}
	if len(m.terms) == 0 || len(task.Belief.Terms) == 0 {
		return float64(max(len(m.terms), len(task.Belief.Terms)))
	}
	return min(math.Abs(sums.Real(m.terms[0]-task.Belief.Terms[0])), 1)
}

func (m *mean) Adopt(task *model.Task)    { task.Belief.Set(&model.Belief{Terms: m.terms}) }
func (m *mean) Warm([]*model.Voter) int64 { return 0 }
func (m *mean) Difficulty() float64       { return 0 }

func (m *mean) Conclude(result *model.Result) bool {
	if len(m.terms) > 0 {
		result.Payload, result.Confidence, result.Gold = encodeNumber(m.terms[0]), model.Million, m.gold
	}
	return len(m.terms) > 0
}

func TestAnotherKindOfAnswerPlugsIn(t *testing.T) {
	const tasks = 300
	random := rand.New(rand.NewPCG(1, 1))
	var lines []string
	for task := range tasks {
		for worker, noise := range []float64{1, 1, 1, 30} {
			lines = append(lines, answer(strconv.Itoa(task), "abcd"[worker:][:1], float64(task)+noise*random.NormFloat64()))
		}
	}
	lines = append(lines,
		answer("edited", "a", 5), `{"task":"edited","worker":"a","label":7,"id":1}`, answer("edited", "a", 9),
		`{"task":"edited","worker":"a","label":7.0,"id":1}`, answer("edited", "erased", 99), `{"kind":"erase","worker":"erased"}`,
		answer("gold", "a", 1), `{"kind":"gold","task":"gold","label":2.5}`, answer("deleted", "a", 1),
		`{"kind":"delete","task":"deleted"}`, answer("refused", "a", "cat"))

	config := vti.Config{Shards: 2, ResidentTasks: 100}.WithKind(numbers{})
	s := newStreamWith(t, 2, config)
	events := s.decode(lines...)
	s.feed(events[:600], 100)
	s.Restart()
	s.feed(events[600:], 100)
	s.reshard(3)
	s.say()
	require.Len(t, s.rejected, 1)
	require.EqualError(t, s.rejected[0], `label "cat" is not a number`)
	require.Empty(t, s.summary().Classes)

	job := vti.NewJob(config)
	require.Len(t, job.Add(events), 1)
	require.NoError(t, job.Close())
	require.NoError(t, vti.Converge(t.Context(), job))
	s.requireCountsOf(job.Reader())
	for _, reader := range []*query.Reader{s.Instances[0].Reader, job.Reader()} {
		results, squares := resultsOf(t, reader), 0.0
		require.Len(t, results, tasks+2)
		require.Equal(t, []string{"9.0", "2.5"}, []string{results["edited"].Label, results["gold"].Label})
		for task := range tasks {
			label, err := strconv.ParseFloat(results[strconv.Itoa(task)].Label, 64)
			require.NoError(t, err)
			squares += math.Pow(label-float64(task), 2)
		}
		require.Less(t, math.Sqrt(squares/tasks), 1.0, "the plain mean is 7.5 off")

		workers, err := reader.Workers(project, query.WorkerFilter{Verdict: schemas.VerdictReliable})
		require.NoError(t, err)
		require.Len(t, workers.Workers, 3)
		detail, err := reader.Task(project, "edited")
		require.NoError(t, err)
		require.Equal(t, []query.Vote{{Worker: "a", Label: "9.0"}}, detail.Votes)
		next, err := reader.NextTasks(project, "b", 5)
		require.NoError(t, err)
		require.Len(t, next, 1)
	}
}
