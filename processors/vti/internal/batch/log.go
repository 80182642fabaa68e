package batch

import "github.com/crowdstream/crowdstream/processors/vti/internal/answers"

// log holds answers in the order they came, until it is known how many each task has.
type log struct {
	entries chunks[entry]
	// rich has the answers that are not plain.
	rich chunks[answers.Answer]
}

// entry is a plain answer. With an order of zero, it stands for the rich one whose index is in worker.
type entry struct {
	// to is the task's number, until placeAnswers makes it the answer's place in the table.
	to            int32
	worker, order uint32
	class         answers.Class
}

func (l *log) add(task int32, a *answers.Answer) {
	if isPlain(a) {
		l.entries.add(entry{task, a.Worker, uint32(a.Stamp.Order), a.Class})
		return
	}
	l.entries.add(entry{to: task, worker: uint32(l.rich.len)})
	l.rich.add(*a)
}

// copyOut writes a range of the answers to their places.
func (l *log) copyOut(to *table, first, end int) {
	var plain answers.Answer
	for i := first; i < end; i++ {
		e, answer := l.entries.at(i), &plain
		plain.Worker, plain.Class, plain.Stamp.Order = e.worker, e.class, uint64(e.order)
		if e.order == 0 {
			answer = l.rich.at(int(e.worker))
		}
		to.set(int(e.to), answer)
	}
}

// chunks is a list that grows without being copied.
type chunks[T any] struct {
	parts [][]T
	len   int
}

const chunkSize = 1 << 14

func (c *chunks[T]) add(item T) {
	if c.len%chunkSize == 0 {
		// The first grows as it goes, since a job may have thousands of small projects.
		c.parts = append(c.parts, make([]T, 0, min(c.len, chunkSize)))
	}
	last := &c.parts[len(c.parts)-1]
	*last = append(*last, item)
	c.len++
}

func (c *chunks[T]) at(index int) *T { return &c.parts[index/chunkSize][index%chunkSize] }
