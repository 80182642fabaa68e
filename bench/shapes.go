package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

func (b *bench) scaled(n int) int { return max(int(float64(n)*b.Scale), 1) }

// shape sends another shape of job through Kafka, to compare its rate with the usual one.
func (b *bench) shape(ctx context.Context, of subject, file input, n int) error {
	s, _, err := b.processLabels(ctx, of, file, n)
	if err != nil {
		return err
	}
	return b.stopAndCheck(ctx, s, n)
}

func (b *bench) manyShards(ctx context.Context) error {
	defer func(shards int) { b.Shards = shards }(b.Shards)
	b.Shards = 32
	return b.shape(ctx, manyShards, b.labelsFile, b.Labels)
}

func (b *bench) smallProjects(ctx context.Context) error {
	return b.shape(ctx, smallProjects, b.jobFile("projects", thousandProjects), b.scaled(1_000_000))
}

func (b *bench) manyClasses(ctx context.Context) error {
	return b.shape(ctx, manyClasses, b.jobFile("classes", b.twentyClasses), b.scaled(2_000_000))
}

func (b *bench) realData(ctx context.Context) error {
	files, _ := filepath.Glob(filepath.Join(b.Data, "*", "labels.csv"))
	if len(files) == 0 {
		return fmt.Errorf("%w: %s has no */labels.csv", errSkipped, b.Data)
	}
	job, err := repeatedSets(files)
	if err != nil {
		return err
	}
	return b.shape(ctx, realData, b.jobFile("real", job), b.scaled(2_000_000))
}

func (b *bench) oneOffWorkers(ctx context.Context) error {
	return b.growth(ctx, oneOffWorkers, b.jobFile("workers", b.oneLabelWorkers), b.scaled(1_000_000))
}

func (b *bench) idleProjects(ctx context.Context) error {
	return b.growth(ctx, idleProjects, b.jobFile("idle-projects", oneLabelProjects), b.scaled(100_000))
}

// growth is shape for a job whose workers or projects go idle at once, and should leave memory.
func (b *bench) growth(ctx context.Context, of subject, file input, n int) error {
	s, _, err := b.processLabels(ctx, of, file, n)
	if err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	if err := harness.Sleep(ctx, b.Window); err != nil {
		return err
	}
	b.figures.add(of.its(settlingMemory), s.PeakResident()/megabyte)
	b.figures.add(of.its(settledMemory), s.Resident()/megabyte)
	b.figures.add(of.its(redisMemory), b.redis.PeakResident()/megabyte)
	seconds, resident, err := b.restart(ctx, s)
	if err != nil {
		return err
	}
	b.figures.add(of.its(restartTime), seconds)
	b.figures.add(of.its(restartMemory), resident/megabyte)
	return b.checkResults(ctx, b.name, n)
}

func (b *bench) hugeTask(ctx context.Context) error {
	return b.shape(ctx, hugeTask, b.jobFile("task", answersToOneTask(0)), 4*b.scaled(100_000))
}

// hugeTaskByQuarters sends the same answers in four backlogs. Each one's CPU includes the idle
// work that follows it.
func (b *bench) hugeTaskByQuarters(ctx context.Context) error {
	s, running, err := b.primed(ctx, schemas.TopicLabels)
	if err != nil {
		return err
	}
	n := b.scaled(100_000)
	for quarter := range 4 {
		before, err := b.cpu(ctx, running.members)
		if err != nil {
			return err
		}
		file := b.jobFile(fmt.Sprint("quarter", quarter), answersToOneTask(quarter*n))
		took, err := b.work(ctx, running, b.sending(b.name, schemas.TopicLabels, file, n))
		if err != nil {
			return err
		}
		if err := s.settle(ctx); err != nil {
			return err
		}
		after, err := b.cpu(ctx, running.members)
		if err != nil {
			return err
		}
		used := after.minus(before)
		b.figures.add(quarterCPU(quarter+1), took.microsEach(used.process+used.redis))
	}
	return b.stopAndCheck(ctx, s, 4*n)
}
