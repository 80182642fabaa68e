package processors

import "github.com/crowdstream/crowdstream/schemas"

// Effects is the outcome of one step. It is read after the step returns, while other shards
// run, so nothing in it may point at memory that the processor goes on to change.
type Effects struct {
	// Entries are changes to the shard's private tables. No key comes twice.
	Entries []schemas.Entry
	// Shared are changes to the tables that other processes mirror. No key comes twice.
	Shared []schemas.Entry

	// Tasks and Workers hold at most one result for each key.
	Tasks   []schemas.TaskResult
	Workers []schemas.WorkerResult
	Updates []schemas.ModelUpdate
	// Scores are in the order of their events.
	Scores   []schemas.Score
	Rejected []Rejection
	// Ignored are the events that rightly change nothing, such as repeats. They need no dead letter.
	Ignored []Rejection
	// Erased lists the erasures that took effect, as indexes into the minibatch.
	Erased []int

	// Bytes and Probabilities are reusable room for what entries and results point at.
	Bytes         []byte
	Probabilities schemas.Probabilities
	// Room is working memory that a processor may leave here, for whichever step next has these effects.
	Room any
}

// Rejection is a valid event that the model cannot take, such as one of an undeclared class.
type Rejection struct {
	// Event is an index into the minibatch.
	Event  int
	Reason error
}

// Keep takes Bytes with a value appended to it, and returns that value:
//
//	value := out.Keep(task.appendTo(out.Bytes))
func (e *Effects) Keep(grown []byte) []byte {
	value := grown[len(e.Bytes):len(grown):len(grown)]
	e.Bytes = grown
	// Growing by append would copy the kept values again and again, and they would pin every copy.
	if cap(grown)-len(grown) < len(value) {
		e.Bytes = make([]byte, 0, 2*cap(grown))
	}
	return value
}

// Empty reports whether the step left nothing to store or publish.
func (e *Effects) Empty() bool {
	return len(e.Entries)+len(e.Shared)+len(e.Tasks)+len(e.Workers)+len(e.Updates)+len(e.Scores)+len(e.Rejected) == 0
}

// Reset empties the effects and keeps their memory.
func (e *Effects) Reset() {
	*e = Effects{
		Entries: emptied(e.Entries), Shared: emptied(e.Shared),
		Tasks: emptied(e.Tasks), Workers: emptied(e.Workers), Updates: emptied(e.Updates),
		Scores: emptied(e.Scores), Rejected: emptied(e.Rejected), Ignored: emptied(e.Ignored), Erased: e.Erased[:0],
		Bytes: e.Bytes[:0], Probabilities: emptied(e.Probabilities), Room: e.Room,
	}
}

// emptied also drops the items' pointers, which would keep old input buffers alive.
func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}
