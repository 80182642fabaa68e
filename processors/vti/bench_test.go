//go:build unix

package vti_test

import (
	"flag"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// workload is a simulated job, perhaps with its events rewritten.
type workload struct {
	name    string
	crowd   simulator.CrowdConfig
	rewrite func(*schemas.Label)
}

var workloads = []workload{
	{name: "usual", crowd: simulator.CrowdConfig{Tasks: 400_000, Workers: 5000, OpenTasks: 10_000}},
	{name: "scattered", crowd: simulator.CrowdConfig{Tasks: 400_000, Workers: 1000, OpenTasks: 400_000}},
	{name: "10 classes", crowd: simulator.CrowdConfig{Tasks: 200_000, Workers: 1000, Classes: 10}},
	{name: "20 classes", crowd: simulator.CrowdConfig{Tasks: 100_000, Workers: 1000, Classes: 20}},
	{name: "1000 classes", crowd: simulator.CrowdConfig{Tasks: 200_000, Workers: 1000, Classes: 1000}},
	{name: "40000 workers", crowd: simulator.CrowdConfig{Tasks: 40_000, Workers: 40_000, Classes: 10, EvenWork: true}},
	{name: "million workers", crowd: simulator.CrowdConfig{Tasks: 200_000, Workers: 1000}, rewrite: func(l *schemas.Label) {
		l.Worker = "w" + strconv.FormatUint(l.Stamp.Order, 10)
	}},
	{name: "one task", crowd: simulator.CrowdConfig{Tasks: 1, Workers: 200_000, LabelsPerTask: 100_000}},
	{name: "long ids", crowd: simulator.CrowdConfig{Tasks: 100_000, Workers: 1000}, rewrite: func(l *schemas.Label) {
		l.Task, l.Worker = strings.Repeat("t", 200)+l.Task, strings.Repeat("w", 200)+l.Worker
		l.ID = l.Task + strconv.FormatUint(l.Stamp.Order, 10)
	}},
	{name: "1000 projects", crowd: simulator.CrowdConfig{Tasks: 400_000, Workers: 20, OpenTasks: 10_000}, rewrite: func(l *schemas.Label) {
		l.Project = strconv.Itoa(schemas.PartitionOf("p"+l.Task, 1000))
	}},
}

func (w workload) labels() []schemas.Label {
	labels := slices.Collect(simulator.NewCrowd(w.crowd).All())
	for i := 0; i < len(labels) && w.rewrite != nil; i++ {
		w.rewrite(&labels[i])
	}
	return labels
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkFile is `infer` without reading and writing.
func BenchmarkFile(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			labels := w.labels()
			heap, start := heapBytes(), cpuTime()
			var p *vti.Job
			for b.Loop() {
				p = fit(b, labels)
				for result := range p.Tasks() {
					runtime.KeepAlive(result)
				}
			}
			b.ReportMetric(float64(cpuTime()-start)/float64(b.N*len(labels)), "cpu-ns/label")
			b.ReportMetric((heapBytes()-heap)/float64(len(labels)), "heap-B/label")
			runtime.KeepAlive([]any{p, labels})
		})
	}
}

// route stamps labels as a broker would, and splits them into each shard's minibatches.
func route(labels []schemas.Label, shards, size int) (batches []processors.Minibatch[schemas.Label]) {
	open, offsets := make([][]schemas.Label, shards), make([]int64, shards)
	for i, label := range labels {
		shard := schemas.PartitionOf(label.Task, shards)
		label.Stamp = schemas.Stamp{Micros: 1_800_000_000_000_000 + int64(i/500)*1000, Order: schemas.LogOrder(int32(shard), offsets[shard])}
		if offsets[shard]++; len(open[shard]) == size {
			batches, open[shard] = append(batches, processors.Minibatch[schemas.Label]{Shard: shard, Events: open[shard]}), nil
		}
		open[shard] = append(open[shard], label)
	}
	for shard, events := range open {
		batches = append(batches, processors.Minibatch[schemas.Label]{Shard: shard, Events: events})
	}
	return batches
}

const benchShards = 4

var busyOnly = flag.Bool("busy-only", false, "leave the idle work out of BenchmarkStream, as for a profile")

// BenchmarkStream is Step on four shards, entries and results included, and then the idle work.
func BenchmarkStream(b *testing.B) {
	for _, w := range workloads {
		for _, size := range []int{5000, 40_000} {
			b.Run(w.name+"/"+strconv.Itoa(size), func(b *testing.B) {
				batches := route(w.labels(), benchShards, size)
				for b.Loop() {
					benchmarkStream(b, batches, false)
				}
			})
		}
	}
}

// BenchmarkTrickle finishes all idle work after each small minibatch.
func BenchmarkTrickle(b *testing.B) {
	batches := route(workload{crowd: simulator.CrowdConfig{Tasks: 40_000, Workers: 200}}.labels(), benchShards, 20)
	for b.Loop() {
		benchmarkStream(b, batches, true)
	}
}

func benchmarkStream(b *testing.B, batches []processors.Minibatch[schemas.Label], trickle bool) {
	p, archives := vti.New(vti.Config{Shards: benchShards}), make([]processors.Memory, benchShards)
	for shard := range archives {
		require.NoError(b, p.Open(shard, &archives[shard]))
	}
	// Committing is the store's cost, and is left out.
	start, committing := cpuTime(), time.Duration(0)
	var out processors.Effects
	var number uint64
	var entries, results float64
	step := func(batch processors.Minibatch[schemas.Label]) {
		out.Reset()
		number++
		batch.Number = number
		require.NoError(b, p.Step(batch, &out))
		began := cpuTime()
		archives[batch.Shard].Apply(out.Entries)
		archives[batch.Shard].Apply(out.Shared)
		committing += cpuTime() - began
		p.Pending(batch.Shard)
		entries, results = entries+float64(len(out.Entries)+len(out.Shared)), results+float64(len(out.Tasks)+len(out.Workers))
	}
	settle := func() {
		for shard, quiet := 0, 0; quiet < benchShards; shard, quiet = (shard+1)%benchShards, quiet+1 {
			if p.Pending(shard) {
				step(processors.Minibatch[schemas.Label]{Shard: shard})
				quiet = -1
			}
		}
	}
	labels := 0.0
	for _, batch := range batches {
		labels += float64(len(batch.Events))
		if step(batch); trickle {
			settle()
		}
	}
	busy := cpuTime() - committing
	b.ReportMetric(float64(busy-start)/labels, "cpu-ns/label")
	b.ReportMetric(entries/labels, "entries/label")
	b.ReportMetric(results/labels, "results/label")
	if *busyOnly {
		return
	}
	settle()
	b.ReportMetric(float64(cpuTime()-committing-busy)/labels, "idle-ns/label")
}

// BenchmarkMillionTasks queries a project of that size on eight shards.
func BenchmarkMillionTasks(b *testing.B) {
	s := newStream(b, 8, 1, 0)
	s.Observe = nil
	batch := make([]schemas.Label, 0, 80_000)
	for label := range simulator.NewCrowd(simulator.CrowdConfig{Tasks: 1_000_000, Workers: 1000}).All() {
		if batch = append(batch, label); len(batch) == cap(batch) {
			s.Send(batch...)
			batch = batch[:0]
		}
	}
	archives := make([]processors.Memory, len(s.Archives))
	for shard, archive := range s.Archives {
		archives[shard].Apply(archive.Entries())
	}
	p := vti.New(vti.Config{Shards: len(archives)})
	for shard := range archives {
		require.NoError(b, p.Mirror(shard, &archives[shard]))
	}
	for name, work := range map[string]func() error{
		"project": func() error { return second(p.Project(project)) },
		"task":    func() error { return second(p.Task(project, "t5")) },
		"tasks":   func() error { return second(p.Tasks(project, query.TaskFilter{Status: schemas.StatusOpen})) },
		"hardest": func() error { return second(p.HardestTasks(project, 50)) },
		"workers": func() error { return second(p.Workers(project, query.WorkerFilter{})) },
		"next":    func() error { return second(p.NextTasks(project, "w1", 10)) },
	} {
		b.Run(name, func(b *testing.B) {
			runtime.GC()
			start := cpuTime()
			for b.Loop() {
				require.NoError(b, work())
			}
			b.ReportMetric((cpuTime()-start).Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}
