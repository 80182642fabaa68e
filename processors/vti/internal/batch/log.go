package batch

import (
	"iter"
	"math"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/schemas"
)

// log holds answers in the order they came, until it is known how many each task has.
type log struct {
	rows chunks[row]
	// rich has the answers that a row cannot describe.
	rich chunks[answers.Answer]
}

// row is an answer of one class, with no time, id or group, in a quarter of the room. An order of
// zero stands for the next rich answer.
type row struct {
	task          int32
	worker, order uint32
	class         answers.Class
}

func (l *log) add(task int32, a *answers.Answer) {
	plain := answers.Origin{Stamp: schemas.Stamp{Order: a.Stamp.Order & math.MaxUint32}}
	if a.Origin == plain && a.Stamp.Order != 0 && a.Form == answers.Single && a.Group == 0 {
		l.rows.add(row{task, a.Worker, uint32(a.Stamp.Order), a.Class})
		return
	}
	l.rows.add(row{task: task})
	l.rich.add(*a)
}

// copyOut writes each answer where place says for its task, unless that is nil.
func (l *log) copyOut(place func(task int32) *answers.Answer) {
	rich := 0
	for r := range l.rows.all() {
		switch to := place(r.task); {
		case to == nil:
		case r.order != 0:
			to.Worker, to.Class, to.Stamp.Order = r.worker, r.class, uint64(r.order)
		default:
			*to = l.rich.parts[rich/chunkSize][rich%chunkSize]
		}
		if r.order == 0 {
			rich++
		}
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

func (c *chunks[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, chunk := range c.parts {
			for _, item := range chunk {
				if !yield(item) {
					return
				}
			}
		}
	}
}
