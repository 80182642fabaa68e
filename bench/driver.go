package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// driver times the stream driver in this process, with no Kafka and a store in memory, on one core and on two.
func (b *bench) driver(ctx context.Context) error {
	if runtime.NumCPU() < 2 {
		return fmt.Errorf("%w: it needs two cores", errSkipped)
	}
	shards := make([][]schemas.Label, b.Shards)
	for i, l := range b.simulatedLabels(b.FileRows) {
		shard := schemas.PartitionOf(l.Task, b.Shards)
		event := schemas.Label{Project: schemas.DefaultProject, Task: l.Task, Worker: l.Worker, Class: l.Label}
		event.Stamp.Micros = 1_800_000_000_000_000 + int64(i/1000)*1000
		event.Stamp.Order = schemas.LogOrder(int32(shard), int64(len(shards[shard])))
		shards[shard] = append(shards[shard], event)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for i, rate := range []figure{driverOneCore, driverTwoCores} {
		runtime.GC()
		runtime.GOMAXPROCS(i + 1)
		began := time.Now()
		if err := stepAll(ctx, shards); err != nil {
			return err
		}
		b.figures.add(rate, float64(b.FileRows)/time.Since(began).Seconds())
	}
	return nil
}

// stepAll gives each shard a goroutine, and has them take turns two at a time, as serve does on one core or two.
func stepAll(ctx context.Context, shards [][]schemas.Label) error {
	const minibatch = 20_000
	p := vti.New(vti.Config{Shards: len(shards)})
	archives := make([]processors.Memory, len(shards))
	for shard := range shards {
		if err := p.Open(shard, &archives[shard]); err != nil {
			return err
		}
	}
	permits := make(chan struct{}, 2)
	commit := func(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
		permits <- struct{}{}
		defer func() { <-permits }()
		out.Reset()
		if err := p.Step(batch, out); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		archives[batch.Shard].Apply(out.Entries)
		archives[batch.Shard].Apply(out.Shared)
		p.Pending(batch.Shard) // which tells the processor that the step is committed
		return nil
	}
	var group errgroup.Group
	for shard, events := range shards {
		group.Go(func() error {
			var out processors.Effects
			batch := processors.Minibatch[schemas.Label]{Shard: shard}
			for batch.Events = range slices.Chunk(events, minibatch) {
				batch.Number++
				if err := commit(batch, &out); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
