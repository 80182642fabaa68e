package consumers

import (
	"runtime"
	"slices"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// Pipeline joins an input topic to the processor of its events.
type Pipeline struct {
	input schemas.Topic
	model
	// keeper is the model again, or nil if it is no such thing.
	keeper   processors.Keeper
	rewriter processors.Rewriter
	spares   *spares
	permits  permits
}

// model is the part of processors.Processor that does not depend on the type of event.
type model interface {
	Open(shard int, archive processors.Archive) error
	Mirror(shard int, archive processors.Archive) error
	Merge(shard int, entries []schemas.Entry) error
	Pending(shard int) bool
	People(shard int, visit func(schemas.Person)) error
}

// events collects the decoded events of one minibatch.
type events interface {
	// reserve makes room for that many events.
	reserve(count int)
	// decode returns the route of an event, which joins the minibatch only if keep follows.
	decode(value []byte, at schemas.Stamp) (key string, everyShard bool, err error)
	keep()
	// decodedPerson says whom the event just decoded is about, unless its stamp is later than until.
	decodedPerson(until int64) schemas.Person
	// keepErasure adds an erasure to the minibatch, and keptErasure describes one that is in it.
	keepErasure(who schemas.Person, when schemas.Timing)
	keptErasure(index int) (schemas.Person, *schemas.Timing)
	step(at stepping, out *processors.Effects) error
	reset()
}

// stepping is a processors.Minibatch without its events.
type stepping struct {
	shard             int
	number            uint64
	republish, behind bool
}

// NewPipeline returns the pipeline that reads the given topic.
func NewPipeline[E any, P schemas.Event[E]](input schemas.Topic, processor processors.Processor[E]) Pipeline {
	spares := &spares{newEvents: func() events { return &typedEvents[E, P]{processor: processor} }}
	// With one core there are still two, so that a shard works while another waits for Kafka or Redis.
	permits := make(permits, max(runtime.GOMAXPROCS(0), 2))
	keeper, _ := processor.(processors.Keeper)
	rewriter, ok := processor.(processors.Rewriter)
	if !ok {
		rewriter = noRewriter{}
	}
	return Pipeline{input: input, model: processor, keeper: keeper, rewriter: rewriter, spares: spares, permits: permits}
}

type typedEvents[E any, P schemas.Event[E]] struct {
	processor processors.Processor[E]
	last      E
	kept      []E
}

func (t *typedEvents[E, P]) reserve(count int) { t.kept = slices.Grow(t.kept, count) }

func (t *typedEvents[E, P]) decode(value []byte, at schemas.Stamp) (string, bool, error) {
	event := P(&t.last)
	if err := event.DecodeJSON(value); err != nil {
		return "", false, err
	}
	event.When().Arrived(at)
	key, everyShard := event.Route()
	return key, everyShard, nil
}

func (t *typedEvents[E, P]) keep() { t.kept = append(t.kept, t.last) }

func (t *typedEvents[E, P]) decodedPerson(until int64) (who schemas.Person) {
	if P(&t.last).When().Stamp.Micros <= until {
		who, _ = P(&t.last).Person()
	}
	return who
}

func (t *typedEvents[E, P]) keepErasure(who schemas.Person, when schemas.Timing) {
	t.kept = append(t.kept, *new(E))
	P(&t.kept[len(t.kept)-1]).SetErasure(who, when)
}

func (t *typedEvents[E, P]) keptErasure(index int) (schemas.Person, *schemas.Timing) {
	who, _ := P(&t.kept[index]).Person()
	return who, P(&t.kept[index]).When()
}

func (t *typedEvents[E, P]) step(at stepping, out *processors.Effects) error {
	batch := processors.Minibatch[E]{Shard: at.shard, Number: at.number, Events: t.kept, Republish: at.republish, Behind: at.behind}
	return t.processor.Step(batch, out)
}

func (t *typedEvents[E, P]) reset() {
	clear(t.kept)
	t.kept, t.last = t.kept[:0], *new(E)
}
