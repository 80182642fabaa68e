package consumers

import (
	"runtime"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// Pipeline joins an input topic to the processor of its events.
type Pipeline struct {
	input schemas.Topic
	model
	// keeper and migrator are the model again, or nil if it is no such thing.
	keeper   processors.Keeper
	migrator processors.Migrator
	decoders decoders
}

// decoders lends out room for decoded events. A pipeline's shards share as many as there are
// cores, since more could not be used at once, and each takes megabytes.
type decoders chan *decoded

// decoded is a minibatch's events, each with its original.
type decoded struct {
	events
	kept []keptEvent
}

type keptEvent struct {
	original
	// counted is false on all shards but one for an event that goes to every shard, and for an
	// erasure that was put back.
	counted bool
}

// giveBack lets go of the fetched records.
func (d decoders) giveBack(room *decoded) {
	room.reset()
	clear(room.kept)
	room.kept = room.kept[:0]
	d <- room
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
	// decode returns the route of an event, which joins the minibatch only if keep follows.
	decode(value []byte, at schemas.Stamp) (key string, everyShard bool, err error)
	keep()
	// decodedPerson says whom the event just decoded is about, and its stamp.
	decodedPerson() (schemas.Person, schemas.Stamp)
	// keepErasure adds an erasure to the minibatch, and keptErasure describes one that is in it.
	keepErasure(who schemas.Person, when schemas.Timing)
	keptErasure(index int) (schemas.Person, *schemas.Timing)
	step(shard int, number uint64, republish bool, out *processors.Effects) error
	reset()
}

// NewPipeline returns the pipeline that reads the given topic.
func NewPipeline[E any, P schemas.Event[E]](input schemas.Topic, processor processors.Processor[E]) Pipeline {
	rooms := make(decoders, max(runtime.GOMAXPROCS(0), 2))
	for range cap(rooms) {
		rooms <- &decoded{events: &typedEvents[E, P]{processor: processor}}
	}
	keeper, _ := processor.(processors.Keeper)
	migrator, _ := processor.(processors.Migrator)
	return Pipeline{input: input, model: processor, keeper: keeper, migrator: migrator, decoders: rooms}
}

type typedEvents[E any, P schemas.Event[E]] struct {
	processor processors.Processor[E]
	last      E
	kept      []E
}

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

func (t *typedEvents[E, P]) decodedPerson() (schemas.Person, schemas.Stamp) {
	who, _ := P(&t.last).Person()
	return who, P(&t.last).When().Stamp
}

func (t *typedEvents[E, P]) keepErasure(who schemas.Person, when schemas.Timing) {
	t.kept = append(t.kept, *new(E))
	P(&t.kept[len(t.kept)-1]).SetErasure(who, when)
}

func (t *typedEvents[E, P]) keptErasure(index int) (schemas.Person, *schemas.Timing) {
	who, _ := P(&t.kept[index]).Person()
	return who, P(&t.kept[index]).When()
}

func (t *typedEvents[E, P]) step(shard int, number uint64, republish bool, out *processors.Effects) error {
	return t.processor.Step(processors.Minibatch[E]{Shard: shard, Number: number, Events: t.kept, Republish: republish}, out)
}

func (t *typedEvents[E, P]) reset() {
	clear(t.kept)
	t.kept, t.last = t.kept[:0], *new(E)
}
