package consumers

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/crowdstream/crowdstream/schemas"
)

var (
	onlySeed = flag.Uint64("seed", 0, "replay one seed of the fault simulation")
	seeds    = flag.Uint64("seeds", 300, "how many seeds of the fault simulation to run")
)

// simulation runs the commit protocol on one goroutine. Any instance may claim any shard at
// any time. Any request may fail, lose its reply, or stall while other instances run.
type simulation struct {
	random  *rand.Rand
	config  *Config
	log     *simLog
	store   *simStore
	ledger  *ledger
	actors  []*actor
	faulty  bool
	stalled int
	fatal   error
	// requestsLeft, unless zero, counts down to a kill, after which every request fails.
	requestsLeft int
	// trace records every request's fate, to show that a seed replays exactly.
	trace []byte
}

// actor is one instance's hold on one shard.
type actor struct {
	*shard
	owner    *owner
	readers  []*reader
	outboxes []*outbox
	running  bool
}

const simShards, simInstances = 2, 3

func newSimulation(seed uint64, unfenced bool) *simulation {
	d := Deployment{Name: "sim", Shards: simShards}
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), ledger: newLedger(d, seed), store: &simStore{}, faulty: true}
	s.config = &Config{Deployment: d, Compress: seed%2 == 0, Logger: slog.New(slog.DiscardHandler), Committed: func(schemas.Topic, time.Duration) {}}
	s.log = &simLog{
		random: s.random, call: s.call, unfenced: unfenced,
		topics: map[string][]*simPartition{}, epochs: map[string]int{}, open: map[string]*simTransaction{},
	}
	for range simShards {
		s.store.shards = append(s.store.shards, &simShard{call: s.call, unfenced: unfenced})
		for _, topic := range d.topics(nil) {
			s.log.topics[topic.Name] = append(s.log.topics[topic.Name], &simPartition{})
		}
	}
	s.startActors()
	return s
}

func (s *simulation) startActors() {
	s.actors = nil
	for i := range s.config.Shards * simInstances {
		s.actors = append(s.actors, s.newActor(i%s.config.Shards))
	}
}

func (s *simulation) newActor(number int) *actor {
	config := *s.config
	config.erasures = &erasureLog{}
	return &actor{shard: newShard(&config, NewPipeline(schemas.TopicLabels, newTally(config.Shards)), number, s.log, s.store)}
}

func (s *simulation) call(unavailable error, request func() error) error {
	switch {
	case s.requestsLeft > 1:
		s.requestsLeft--
	case s.requestsLeft == 1:
		s.requestsLeft = -1
		if s.random.IntN(2) == 0 {
			_ = request()
		}
		return unavailable
	case s.requestsLeft < 0:
		return unavailable
	}
	if !s.faulty {
		return request()
	}
	fate := s.random.IntN(100)
	s.trace = append(s.trace, byte(fate))
	switch {
	case fate == 0:
		return unavailable
	case fate == 1:
		_ = request() // its reply is lost
		return unavailable
	case fate < 5 && s.stalled < 2:
		s.stalled++
		for range s.random.IntN(30) {
			s.tick()
		}
		s.stalled--
	}
	return request()
}

func (s *simulation) tick() {
	input := schemas.TopicLabels.In(s.config.Name)
	index := s.random.IntN(len(s.actors))
	a := s.actors[index]
	history := &s.store.shards[a.number].history
	switch event := s.random.IntN(1000); {
	case event < 200:
		s.log.topics[input][s.random.IntN(len(s.log.topics[input]))].add(s.ledger.next(), committedAlone)
	case event < 202:
		s.log.topics[input] = append(s.log.topics[input], &simPartition{})
	case event < 208: // a failover
		*history = (*history)[:max(len(*history)-s.random.IntN(8), 0)]
	case event < 209: // the store is emptied
		*history = nil
	case event < 212:
		s.store.shards[a.number].restoreFormat1(s.random.IntN(8))
	case a.running:
	case event < 220: // a crash
		s.actors[index] = s.newActor(a.number)
	case a.owner != nil || event < 300:
		s.advance(a, s.random.IntN(8))
	}
}

// advance runs one of the steps that the shard's loop would, and ends the tenure on an error.
func (s *simulation) advance(a *actor, step int) {
	ctx := context.Background()
	a.running = true
	defer func() { a.running = false }()
	var err error
	switch {
	case a.owner == nil:
		if a.owner, err = a.takeOver(ctx); err == nil {
			a.readers, a.outboxes = a.owner.readers(), nil
		}
	case step == 0:
		err = a.owner.tidy(ctx)
	case step == 7 && a.owner.checkpoint.Stale && a.owner.target == nil && a.owner.publishedKeys.Load() == nil:
		err = a.owner.readPublishedKeys(ctx)
	case len(a.outboxes) > outboxQueue || (step < 4 && len(a.outboxes) > 0):
		count := 1 + s.random.IntN(len(a.outboxes))
		err, a.outboxes = a.owner.publish(ctx, a.outboxes[:count]), a.outboxes[count:]
	default:
		err = a.commit(ctx)
	}
	if err == nil {
		return
	}
	a.owner = nil
	if errors.Is(err, errForked) {
		s.store.shards[a.number].history = nil // as the message tells the operator to
	} else if fatal := a.tolerate(err); fatal != nil && s.fatal == nil {
		s.fatal = fatal
	}
}

func (a *actor) commit(ctx context.Context) error {
	var runs []run
	for _, reader := range a.readers {
		if reader.next < reader.limit {
			read, err := reader.read(ctx)
			if err != nil {
				return err
			}
			runs = append(runs, read...)
		}
	}
	replaying := a.owner.target != nil
	out, err := a.owner.commit(ctx, runs)
	if out != nil {
		a.outboxes = append(a.outboxes, out)
	}
	if err == nil && replaying && a.owner.target == nil {
		return errCaughtUp
	}
	return err
}

func (s *simulation) run() error {
	for range 600 {
		s.tick()
	}
	s.faulty = false
	survivors := s.actors[:s.config.Shards]
	for _, a := range survivors {
		a.owner = nil
	}
	for step := range 600 {
		for _, a := range survivors {
			s.advance(a, step%8)
		}
	}
	return errors.Join(s.fatal, s.ledger.check(context.Background(), s.log), s.checkState())
}

func (s *simulation) checkState() error {
	stored := map[string]int{}
	for _, shard := range s.store.shards {
		counts, err := readCounts(shard, "tasks")
		if err != nil || len(shard.now().outboxes) > 0 || shard.now().head.Checkpoint.Stale {
			return errors.Join(err, errors.New("an idle shard still stores outboxes, or has stale results to retire"))
		}
		maps.Copy(stored, counts)
		for _, entry := range shard.now().entries {
			if entry.Table != "tasks" && entry.Table != "totals" {
				return fmt.Errorf("the table %s was left behind", entry.Table)
			}
		}
	}
	statuses, err := s.config.Status(context.Background(), s.log)
	if err != nil {
		return err
	}
	if labels := statuses[0]; labels.Lag != 0 || int(labels.Events) != s.ledger.events || int(labels.DeadLetters) != s.ledger.deadLetters {
		return fmt.Errorf("the status is %+v, want %d events and %d dead letters", labels, s.ledger.events, s.ledger.deadLetters)
	}
	if !maps.Equal(stored, s.ledger.counts) {
		return fmt.Errorf("stored counts are %v, want %v", stored, s.ledger.counts)
	}
	return nil
}

func TestEveryEventCountsOnceThroughAnyFault(t *testing.T) { simulate(t, *seeds, (*simulation).run) }

func simulate(t *testing.T, seeds uint64, run func(*simulation) error) {
	first, last := uint64(1), seeds
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		if err := run(newSimulation(seed, false)); err != nil {
			t.Fatalf("%v\nreplay with: go test ./consumers -run %s -seed %d", err, t.Name(), seed)
		}
	}
}

func TestSimulationFailsWithoutFencing(t *testing.T) {
	for seed := range uint64(50) {
		s := newSimulation(seed, true)
		_ = s.run()
		if s.ledger.check(t.Context(), s.log) != nil {
			return
		}
	}
	t.Fatal("no seed found a wrong output with fencing off")
}

func TestSimulationReplaysFromItsSeed(t *testing.T) {
	first, second := newSimulation(7, false), newSimulation(7, false)
	if err := errors.Join(first.run(), second.run()); err != nil {
		t.Fatal(err)
	}
	if len(first.trace) == 0 || string(first.trace) != string(second.trace) {
		t.Fatalf("one seed gave traces of %d and %d requests that differ", len(first.trace), len(second.trace))
	}
}
