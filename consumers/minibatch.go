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

	decoders decoders
	// decoded is borrowed for the length of apply.
	*decoded
	received []original
	effects  processors.Effects
	outputs  *outputs
	// counts belongs to the checkpoint being built.
	counts *state.Counts
	stored []byte
}

func newMinibatch(o *owner) *minibatch {
	return &minibatch{
		deployment: o.config.Deployment, input: o.pipeline.input, shard: o.number,
		stampLimit: o.stampLimit, erasures: o.config.erasures, recalled: map[schemas.Person]bool{},
		decoders: o.pipeline.decoders, outputs: newOutputs(o.config, o.pipeline.input, o.number, o.resultShards()),
	}
}

func (m *minibatch) add(r *run) {
	for i := range r.records {
		record := originalOf(r.Partition, &r.records[i])
		if r.Topic == m.input {
			m.route(&record, true)
			continue
		}
		var err error
		if m.received, err = appendForwarded(m.received[:0], record.value); err != nil {
			m.reject(r.Topic, &record, err)
		}
		m.counts.Received += int64(len(m.received))
		for i := range m.received {
			m.route(&m.received[i], false)
		}
	}
}

// route keeps an event for this shard's step, forwards it, or both.
func (m *minibatch) route(record *original, mayForward bool) {
	m.stampLimit.apply(&record.stamp)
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
		if who, stamp := m.decodedPerson(); stamp.Micros <= m.erasedUntil && who.ID != "" {
			m.recall(who)
		}
	}
	m.keep()
	counted := !everyShard || m.shard == 0
	m.kept = append(m.kept, keptEvent{original: *record, counted: counted})
	if counted {
		m.counts.Events++
	}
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
		m.kept = append(m.kept, keptEvent{})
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
	m.decoded = <-m.decoders
	defer func() {
		m.decoders.giveBack(m.decoded)
		m.decoded = nil
	}()
	m.erasedUntil = m.erasures.latest(m.input)
	for _, who := range unerased {
		m.recall(who)
	}
	for i := range runs {
		m.add(&runs[i])
	}
	if err := m.step(m.shard, number, republish, &m.effects); err != nil {
		return err
	}
	for _, rejection := range m.effects.Rejected {
		if event := &m.kept[rejection.Event]; event.counted {
			m.counts.Events--
			m.reject(m.input, &event.original, rejection.Reason)
		}
	}
	for _, index := range m.effects.Erased {
		if m.kept[index].counted {
			who, when := m.keptErasure(index)
			m.outputs.addErasure(erasureOf(m.input, who, when))
		}
	}
	m.outputs.addResults(&m.effects)
	return nil
}

// reset lets go of the fetched records.
func (m *minibatch) reset() {
	m.effects.Reset()
	clear(m.recalled)
	clear(m.received[:cap(m.received)])
}
