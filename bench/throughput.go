package main

import (
	"context"
	"fmt"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

// process times a new instance on a backlog, and records the figures of that subject.
func (b *bench) process(ctx context.Context, of subject, pipeline schemas.Topic, input backlog) (*server, cost, error) {
	s, running, err := b.primed(ctx, pipeline)
	if err != nil {
		return nil, cost{}, err
	}
	took, err := b.work(ctx, running, input)
	if err != nil {
		return nil, cost{}, err
	}
	b.figures.addCost(of, took, s.PeakResident())
	b.figures.add(of.its(redisCPU), took.microsEach(took.cpu.redis))
	return s, took, nil
}

// processLabels is process on a file of labels, loaded with `crowdstream send`.
func (b *bench) processLabels(ctx context.Context, of subject, file input, n int) (*server, cost, error) {
	return b.process(ctx, of, schemas.TopicLabels, b.sending(b.name, schemas.TopicLabels, file, n))
}

// warmBroker is crowdstream's untimed run, as Kafka Streams has one. A broker that has yet to compile
// its code for a client's requests takes up to three times the CPU.
func (b *bench) warmBroker(ctx context.Context) error {
	_, running, err := b.primed(ctx, schemas.TopicLabels)
	if err == nil {
		_, err = b.work(ctx, running, b.keyedLabels(b.name, b.Labels))
	}
	return err
}

// labels measures rate, memory and restoring, and then the peers on the same labels.
func (b *bench) labels(ctx context.Context) error {
	if b.Peers { // first, so that both systems find the broker warm
		if _, err := b.warmStreams(ctx); err != nil {
			return fmt.Errorf("in Kafka Streams: %w", err)
		}
	}
	s, took, err := b.processLabels(ctx, usual, b.labelsFile, b.Labels)
	if err != nil {
		return err
	}
	interval := s.markers.interval(took)
	b.figures.add(usual.its(commitInterval), millis(interval))
	b.figures.add(processPerLabel, s.PeakResident()/float64(b.Labels))
	b.figures.add(redisPerLabel, b.redis.PeakResident()/float64(b.Labels))
	b.figures.add(totalMemory, (s.PeakResident()+b.redis.PeakResident())/megabyte)
	seconds, resident, err := b.restart(ctx, s)
	if err != nil {
		return err
	}
	b.figures.add(usual.its(restartTime), seconds)
	b.figures.add(restoredPerLabel, resident/float64(b.Labels))
	if err := b.checkResults(ctx, b.name, b.Labels); err != nil || !b.Peers {
		return err
	}
	if err := b.atBetterInterval(ctx, streams, interval, b.streamsLabels); err != nil {
		return fmt.Errorf("in Kafka Streams: %w", err)
	}
	if err := b.atBetterInterval(ctx, quix, interval, b.quixLabels); err != nil {
		return fmt.Errorf("in Quix Streams: %w", err)
	}
	return nil
}

// unkeyed measures labels that arrive on any partition, so that most must be forwarded.
func (b *bench) unkeyed(ctx context.Context) error {
	s, took, err := b.process(ctx, unkeyed, schemas.TopicLabels, b.unkeyedLabels(b.name, b.Labels))
	if err != nil {
		return err
	}
	if err := b.stopAndCheck(ctx, s, b.Labels); err != nil || !b.Peers {
		return err
	}
	if err := b.atBetterInterval(ctx, streamsUnkeyed, s.markers.interval(took), b.streamsUnkeyedLabels); err != nil {
		return fmt.Errorf("in Kafka Streams: %w", err)
	}
	return nil
}

// stopAndCheck stops first, so that a profile holds no idle work.
func (b *bench) stopAndCheck(ctx context.Context, s *server, labels int) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return b.checkResults(ctx, b.name, labels)
}

func (b *bench) views(ctx context.Context) error {
	input := b.sending(b.name, schemas.TopicSessions, b.viewsFile, b.Views)
	if _, _, err := b.process(ctx, views, schemas.TopicSessions, input); err != nil {
		return err
	}
	return b.checkScores(ctx, b.Views)
}

// tenth repeats the labels, infer and score rows on a tenth of the input, to show how time and
// memory grow, and watches the instance once it has nothing to do.
func (b *bench) tenth(ctx context.Context) error {
	s, _, err := b.processLabels(ctx, tenth, b.labelsFile, b.Labels/10)
	if err != nil {
		return err
	}
	if err := b.idle(ctx, s); err != nil {
		return err
	}
	if _, err := b.command(ctx, "infer", b.labelsFile, b.FileRows/10, tenthInferRate, tenthInferMemory); err != nil {
		return err
	}
	_, err = b.command(ctx, "score", b.viewsFile, b.FileRows/10, tenthScoreRate, tenthScoreMemory)
	return err
}

// idle measures the CPU of a settled instance, and stops it.
func (b *bench) idle(ctx context.Context, s *server) error {
	if err := s.settle(ctx); err != nil {
		return err
	}
	before, err := s.CPUSeconds()
	if err != nil {
		return err
	}
	if err := harness.Sleep(ctx, b.Window); err != nil {
		return err
	}
	after, err := s.CPUSeconds()
	if err != nil {
		return err
	}
	b.figures.add(idleCPU, 100*(after-before)/b.Window.Seconds())
	return s.Stop(ctx)
}
