package consumers

import (
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// minibatch turns fetched records into entries and outputs. It does no I/O, and reuses its
// memory from one commit to the next.
type minibatch struct {
	deployment Deployment
	input      schemas.Topic
	shard      int

	stampLimit stampLimit
	erasures   *erasureLog
	// erasedUntil is the last stamp that the log's erasures can reach. recalled are the people
	// whose erasures this minibatch has put back.
	erasedUntil int64
	recalled    map[schemas.Person]bool

	events
	// origins has, for each kept event, its place among the minibatch's originals, or uncounted.
	origins  []int
	place    int
	received []original
	effects  processors.Effects
	outputs  *outputs
	// counts belongs to the checkpoint being built.
	counts *state.Counts
	stored []byte
}

// uncounted is the origin of an erasure that was put back, and on all shards but one that of an
// event that goes to every shard.
const uncounted = -1

func newMinibatch(events events) *minibatch {
	return &minibatch{events: events, recalled: map[schemas.Person]bool{}}
}

// begin makes the minibatch an owner's.
func (m *minibatch) begin(o *owner) {
	if m.outputs == nil || m.deployment != o.config.Deployment || len(m.outputs.tasks) != o.resultShards() {
		m.outputs = newOutputs(o.config, o.pipeline.input, o.resultShards())
	}
	m.outputs.aim(o.number)
	m.deployment, m.input, m.shard = o.config.Deployment, o.pipeline.input, o.number
	m.stampLimit, m.erasures = o.stampLimit, o.config.erasures
}

// eachOriginal visits the runs' input records, and those that their forwards carry, with m.place
// counting them. A forward that cannot be read is visited itself, with the reason.
func (m *minibatch) eachOriginal(runs []run, visit func(from *run, record *original, fault error)) {
	m.place = 0
	for i := range runs {
		from := &runs[i]
		for j := range from.records {
			var fault error
			m.received = append(m.received[:0], originalOf(from.Partition, &from.records[j]))
			if from.Topic != m.input {
				m.received, fault = unpack(m.received)
			}
			for k := range m.received {
				m.stampLimit.apply(&m.received[k].stamp)
				visit(from, &m.received[k], fault)
				m.place++
			}
		}
	}
}

// unpack replaces one forward with its originals, unless it is corrupt.
func unpack(one []original) ([]original, error) {
	forward := one[0]
	originals, err := appendForwarded(one[:0], forward.value)
	if err != nil {
		return append(originals, forward), err
	}
	return originals, nil
}

func (m *minibatch) add(from *run, record *original, fault error) {
	switch {
	case fault != nil:
		m.reject(from.Topic, record, fault)
	case from.Topic == m.input:
		m.route(record, true)
	default:
		m.counts.Received++
		m.route(record, false)
	}
}

// route keeps an event for this shard's step, forwards it, or both.
func (m *minibatch) route(record *original, mayForward bool) {
	key, everyShard, err := m.decode(record.value, record.stamp)
	if err != nil {
		m.reject(m.input, record, err)
		return
	}
	switch {
	case !mayForward:
	case everyShard:
		for shard := range m.deployment.Shards {
			if shard != m.shard {
				m.forward(shard, record)
			}
		}
	default:
		if home := schemas.PartitionOf(key, m.deployment.Shards); home != m.shard {
			m.forward(home, record)
			return
		}
	}
	if m.erasedUntil != never {
		if who := m.decodedPerson(m.erasedUntil); who.ID != "" {
			m.recall(who)
		}
	}
	m.keep()
	if everyShard && m.shard != 0 {
		m.origins = append(m.origins, uncounted)
		return
	}
	m.origins = append(m.origins, m.place)
	m.counts.Events++
}

// recall puts a person's erasures back, if there are any. The processor ignores those that it has.
func (m *minibatch) recall(who schemas.Person) {
	erasures := m.erasures.of(m.input, who)
	if len(erasures) == 0 || m.recalled[who] {
		return
	}
	m.recalled[who] = true
	for _, when := range erasures {
		m.keepErasure(who, when)
		m.origins = append(m.origins, uncounted)
	}
}

func (m *minibatch) forward(shard int, record *original) {
	m.outputs.forward(shard, record)
	m.counts.Forwarded++
}

func (m *minibatch) reject(topic schemas.Topic, record *original, reason error) {
	m.outputs.add(&m.outputs.deadLetters, record.deadLetter(topic.In(m.deployment.Name), reason))
	m.counts.DeadLetters++
}

// apply routes the runs' records and steps the processor.
func (m *minibatch) apply(runs []run, unerased []schemas.Person, number uint64, republish bool) error {
	count := 0
	for i := range runs {
		count += runs[i].events()
	}
	m.reserve(min(count, minibatchEvents*5/4)) // more only if many are forwarded, and so not kept
	m.erasedUntil = m.erasures.latest(m.input)
	for _, who := range unerased {
		m.recall(who)
	}
	m.eachOriginal(runs, m.add)
	at := stepping{shard: m.shard, number: number, republish: republish, behind: leaveBacklog(runs)}
	if err := m.step(at, &m.effects); err != nil {
		return err
	}
	m.rejectRefused(runs)
	for _, index := range m.effects.Erased {
		if m.origins[index] != uncounted {
			who, when := m.keptErasure(index)
			m.outputs.addErasure(erasureOf(m.input, who, when))
		}
	}
	m.outputs.addResults(&m.effects)
	return nil
}

// rejectRefused makes dead letters of the events that the processor could not take. They are
// rare, so it finds their originals again, where keeping them all would take megabytes.
func (m *minibatch) rejectRefused(runs []run) {
	if len(m.effects.Rejected) == 0 {
		return
	}
	reasons := map[int]error{}
	for _, rejection := range m.effects.Rejected {
		reasons[m.origins[rejection.Event]] = rejection.Reason
	}
	m.eachOriginal(runs, func(_ *run, record *original, _ error) {
		if reason, refused := reasons[m.place]; refused {
			m.counts.Events--
			m.reject(m.input, record, reason)
		}
	})
}

// reset lets go of the fetched records, and of any outputs that a failed step left behind.
func (m *minibatch) reset() {
	m.events.reset()
	m.origins = m.origins[:0]
	m.outputs.take()
	m.effects.Reset()
	clear(m.recalled)
	clear(m.received[:cap(m.received)])
}
