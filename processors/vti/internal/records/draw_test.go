package records

import (
	"math"

	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

var (
	names     = rapid.StringMatching(`[a-cA1é][ a1/]{0,3}`)
	classes   = rapid.Map(rapid.Uint32Range(0, 2), func(number uint32) answers.Class { return answers.Class(number) })
	millionth = rapid.Int32Range(0, model.Million)
)

func draw[T any](r *rapid.T) T { return rapid.Make[T]().Draw(r, "value") }

// few returns nil for none, as decoding does.
func few[T any](r *rapid.T, of *rapid.Generator[T], least int) []T {
	return append([]T(nil), rapid.SliceOfN(of, least, 4).Draw(r, "few")...)
}

func threeClasses() *answers.Catalog {
	return &answers.Catalog{Classes: []answers.Spelling{{Key: "a"}, {Key: "b"}, {Key: "c"}}}
}

var shares = rapid.Custom(func(r *rapid.T) model.Share {
	return model.Share{Class: classes.Draw(r, "class"), Amount: millionth.Draw(r, "amount")}
})

func drawTask(r *rapid.T, roster *answers.Roster) *model.Task {
	task := &model.Task{Sheet: answers.Sheet{Task: answers.Hash("t")}}
	task.Belief = model.Belief{Shares: few(r, shares, 0), Terms: few(r, rapid.Int64(), 0), Flags: draw[uint8](r)}
	if draw[bool](r) {
		task.Result = drawResult(r)
	}
	if o := &task.Overflow; draw[bool](r) {
		o.Records, o.Answers, o.Lists, o.Weight = 3, 2, 1, draw[int64](r)
		o.Classes, o.Weights = []model.Share{shares.Draw(r, "votes")}, []int64{draw[int64](r)}
	}
	for _, worker := range few(r, rapid.OneOf(names, rapid.Just("")), 1) {
		task.Answers = append(task.Answers, drawAnswer(r, roster.Number(worker), &task.Sheet))
	}
	task.CountVotes()
	return task
}

func drawResult(r *rapid.T) model.Result {
	result := model.Result{
		Version: draw[uint64](r), Labels: int(draw[uint16](r)), Status: model.Status(rapid.IntRange(1, 3).Draw(r, "status")),
		Probabilities: few(r, shares, 1), Payload: few(r, rapid.Byte(), 0), Multi: draw[bool](r), Gold: draw[bool](r),
		Disputed: draw[bool](r), Difficulty: millionth.Draw(r, "difficulty"), Target: millionth.Draw(r, "target"),
	}
	result.Chosen, result.Confidence = 1, result.Probabilities[0].Amount
	if result.Multi || result.Payload != nil {
		result.Chosen = rapid.IntRange(0, len(result.Probabilities)).Draw(r, "chosen")
		result.Confidence = millionth.Draw(r, "confidence")
	}
	return result
}

func drawAnswer(r *rapid.T, worker uint32, sheet *answers.Sheet) answers.Answer {
	a := answers.Answer{
		Origin: draw[answers.Origin](r), Worker: worker, Group: draw[uint32](r), Grade: draw[uint8](r) % 8,
		Form: answers.Form(draw[uint8](r)) % answers.Forms, Terms: draw[[answers.Terms]int16](r),
	}
	if a.Form != answers.Retraction && a.Form != answers.Deletion {
		a.Standing = answers.Standing(draw[uint8](r) % 3)
	}
	clear(a.Terms[rapid.IntRange(0, answers.Terms).Draw(r, "terms"):])
	switch a.Form {
	case answers.Single:
		a.Class = classes.Draw(r, "class")
	case answers.List:
		list := few(r, classes, 0)
		a.Class, a.Size = answers.Class(len(sheet.Choices)), uint32(len(list))
		sheet.Choices = append(sheet.Choices, list...)
	case answers.Payload:
		payload := few(r, rapid.Byte(), 0)
		a.Class, a.Size = answers.Class(len(sheet.Payloads)), uint32(len(payload))
		sheet.Payloads = append(sheet.Payloads, payload...)
	}
	return a
}

func drawCells(r *rapid.T) (cells sums.Cells) {
	for _, cell := range few(r, rapid.Make[sums.Cell](), 0) {
		cell.Amount = cell.Amount%1000 + 1000
		cells.Add(sums.Cells{cell})
	}
	return cells
}

func drawHeader(r *rapid.T) *Header {
	header := draw[Header](r)
	totals := &header.Totals
	totals.Matrices = [2]sums.Cells{drawCells(r), drawCells(r)}
	totals.Classes = append(few(r, rapid.Make[sums.Class](), 0), sums.Class{Stored: 1})
	return &header
}

func drawRegister(r *rapid.T, values *rapid.Generator[string]) answers.Register {
	return few(r, rapid.Custom(func(r *rapid.T) answers.Claim {
		return answers.Claim{Origin: draw[answers.Origin](r), Value: values.Draw(r, "value")}
	}), 0)
}

func drawCatalog(r *rapid.T) answers.Catalog {
	catalog := answers.Catalog{Settings: drawRegister(r, rapid.SampledFrom([]string{`{}`, `{"classes":["a","b"]}`}))}
	for _, name := range append(few(r, rapid.OneOf(names, rapid.Just("")), 0), "last") {
		spelling := answers.NewSpelling(name, draw[schemas.Stamp](r))
		if name != "" && draw[bool](r) {
			spelling.Shown = names.Draw(r, "shown")
		}
		catalog.Classes = append(catalog.Classes, spelling)
	}
	return catalog
}

func drawVerdict(r *rapid.T) model.WorkerResult {
	verdict, positive := draw[model.WorkerResult](r), rapid.Int64Range(1, math.MaxInt64/2)
	verdict.Labels, verdict.Alpha, verdict.Beta = positive.Draw(r, "labels"), positive.Draw(r, "alpha"), positive.Draw(r, "beta")
	verdict.Verdict %= uint8(len(model.Verdicts))
	return verdict
}

func drawWorker(r *rapid.T) *sums.Worker {
	sum := &sums.Worker{Cells: drawCells(r), Terms: draw[[11]int64](r)}
	sum.Stored, sum.Answers, sum.Votes = draw[int64](r), draw[int64](r), draw[int64](r)
	sum.GoldAnswers, sum.GoldCorrect, sum.Sketch = draw[int64](r), draw[int64](r), draw[sums.Sketch](r)
	for _, micros := range rapid.SliceOf(rapid.Int64Range(1, 1<<55)).Draw(r, "times") {
		sum.Timeline.Count(schemas.Stamp{Micros: micros}, draw[bool](r), 1)
	}
	return sum
}
