package sums

import "github.com/crowdstream/crowdstream/processors/vti/internal/wire"

// Worker is one worker's sum over some tasks, or a change to it.
type Worker struct {
	Cells Cells
	Terms [11]int64
	Record
}

// Record is the part of a worker's sum that is the same for every kind of answer.
type Record struct {
	// Stored includes void answers. Answers are the counted and the banned, and Votes the counted.
	Stored, Answers, Votes   int64
	GoldAnswers, GoldCorrect int64
	Timeline                 Timeline
	Sketch                   Sketch
}

func (w *Record) fields() [5]*int64 {
	return [...]*int64{&w.Stored, &w.Answers, &w.Votes, &w.GoldAnswers, &w.GoldCorrect}
}

// Reset empties the sum and keeps its memory.
func (w *Worker) Reset() {
	cells, periods := w.Cells[:0], w.Timeline.Periods[:0]
	*w = Worker{}
	w.Cells, w.Timeline.Periods = cells, periods
}

// Add adds another sum.
func (w *Worker) Add(other *Worker) {
	addInts(w.Terms[:], other.Terms[:])
	w.Cells.Add(other.Cells)
	mine, theirs := w.fields(), other.fields()
	addFields(mine[:], theirs[:])
	w.Timeline.add(&other.Timeline)
	for i, cell := range &other.Sketch {
		w.Sketch[i] += cell
	}
}

// IsZero reports whether the sum counts nothing.
func (w *Worker) IsZero() bool {
	w.Cells.dropZeros()
	w.Timeline.Tidy()
	for _, field := range w.fields() {
		if *field != 0 {
			return false
		}
	}
	return len(w.Cells)+len(w.Timeline.Periods) == 0 && w.Terms == [len(w.Terms)]int64{} && w.Sketch == Sketch{}
}

// AppendTo appends the sum's bytes.
func (w *Worker) AppendTo(buf []byte) []byte {
	buf = wire.AppendInts(buf, []int64{w.Stored, w.Answers, w.Votes, w.GoldAnswers, w.GoldCorrect})
	buf = wire.AppendInts(buf, w.Terms[:])
	return w.Sketch.appendTo(w.Timeline.appendTo(w.Cells.appendTo(buf)))
}

// AddEncoded adds sign times the sum that AppendTo wrote. No bytes are zero.
func (w *Worker) AddEncoded(data []byte, sign int64) error {
	if len(data) == 0 {
		return nil
	}
	r, fields := wire.NewReader(data), w.fields()
	r.AddFields(sign, fields[:]...)
	r.AddInts(w.Terms[:], sign)
	w.Cells.addEncoded(&r, sign)
	w.Timeline.addEncoded(&r, sign)
	w.Sketch.addEncoded(&r, sign)
	return r.End()
}

// Workers holds a sum for each worker that has been asked for, by number in a roster.
type Workers struct {
	// Numbers lists those workers.
	Numbers  []uint32
	byNumber []*Worker
	// spare are empty sums, whose memory is used again.
	spare []*Worker
}

// At returns the worker's sum.
func (w *Workers) At(number uint32) *Worker {
	if int(number) < len(w.byNumber) && w.byNumber[number] != nil {
		return w.byNumber[number]
	}
	return w.add(number)
}

// Find returns the worker's sum, or nil if it was never asked for.
func (w *Workers) Find(number uint32) *Worker {
	if int(number) < len(w.byNumber) {
		return w.byNumber[number]
	}
	return nil
}

func (w *Workers) add(number uint32) *Worker {
	for int(number) >= len(w.byNumber) {
		w.byNumber = append(w.byNumber, nil)
	}
	if len(w.spare) == 0 {
		block := make([]Worker, min(len(w.Numbers)+1, 256))
		for i := range block {
			w.spare = append(w.spare, &block[len(block)-1-i])
		}
	}
	last := len(w.spare) - 1
	w.byNumber[number], w.spare = w.spare[last], w.spare[:last]
	w.Numbers = append(w.Numbers, number)
	return w.byNumber[number]
}

// Reset empties every sum, and keeps their memory.
func (w *Workers) Reset() {
	for i := len(w.Numbers) - 1; i >= 0; i-- {
		sum := w.byNumber[w.Numbers[i]]
		sum.Reset()
		w.spare = append(w.spare, sum)
		w.byNumber[w.Numbers[i]] = nil
	}
	w.Numbers = w.Numbers[:0]
}

// Warm reads a little of each cache line that an answer changes, and returns any sum of it.
func (w *Workers) Warm(numbers []uint32) (read int64) {
	for _, number := range numbers {
		if sum := w.Find(number); sum != nil {
			read += sum.Terms[0] + sum.Terms[6] + sum.Stored + int64(sum.Sketch[len(sum.Sketch)-1])
		}
	}
	for _, number := range numbers {
		sum := w.Find(number)
		if sum != nil && len(sum.Cells) > 0 {
			read += sum.Cells[0].Amount + sum.Cells[len(sum.Cells)/2].Amount + sum.Cells[len(sum.Cells)-1].Amount
		}
		if sum != nil && len(sum.Timeline.Periods) > 0 {
			read += sum.Timeline.Periods[len(sum.Timeline.Periods)-1].Right
		}
	}
	return read
}
