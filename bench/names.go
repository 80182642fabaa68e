package main

import "fmt"

// figure names something measured, with its unit.
type figure string

const (
	processPerLabel   figure = "Peak resident, bytes a label"
	restoredPerLabel  figure = "Resident after a restart, bytes a label"
	redisPerLabel     figure = "Redis's peak resident, bytes a label"
	totalMemory       figure = "Peak resident of the process and Redis together, MB"
	latencyRate       figure = "Label to result: load, labels/s"
	labelP50          figure = "Label to result: p50, ms"
	labelP99          figure = "Label to result: p99, ms"
	streamsP50        figure = "Kafka Streams, label to result: p50, ms"
	streamsP99        figure = "Kafka Streams, label to result: p99, ms"
	inferRate         figure = "infer, labels/s"
	inferMemory       figure = "infer: peak resident, MB"
	crowdKitRate      figure = "crowd-kit Dawid-Skene, labels/s"
	scoreRate         figure = "score, views/s"
	scoreMemory       figure = "score: peak resident, MB"
	riverRate         figure = "River BiasedMF, views/s"
	scoreP50          figure = "Scoring 1,000 candidates: p50, ms"
	scoreP99          figure = "Scoring 1,000 candidates: p99, ms"
	topP50            figure = "Top 10 of the catalogue: p50, ms"
	topP99            figure = "Top 10 of the catalogue: p99, ms"
	ingestRate        figure = "HTTP ingest until accepted, labels/s"
	ingestResultsRate figure = "HTTP ingest until published, labels/s"
	tenthInferRate    figure = "infer on a tenth, labels/s"
	tenthInferMemory  figure = "infer on a tenth: peak resident, MB"
	tenthScoreRate    figure = "score on a tenth, views/s"
	tenthScoreMemory  figure = "score on a tenth: peak resident, MB"
	driverOneCore     figure = "Stream driver alone on one core, labels/s"
	driverTwoCores    figure = "Stream driver alone on two cores, labels/s"
	idleCPU           figure = "Idle CPU, % of a core"
)

func quarterCPU(quarter int) figure {
	return figure(fmt.Sprintf("One huge task, quarter %d: CPU of the process and Redis, µs an answer", quarter))
}

// subject is a system with an input that reaches it through Kafka.
type subject string

const (
	usual          subject = "Labels"
	streams        subject = "Kafka Streams"
	streamsUnkeyed subject = "Kafka Streams, unkeyed"
	quix           subject = "Quix Streams"
	unkeyed        subject = "Unkeyed labels"
	views          subject = "Views"
	tenth          subject = "A tenth of the labels"
	manyShards     subject = "32 shards"
	smallProjects  subject = "1,000 small projects"
	oneOffWorkers  subject = "One-off workers"
	manyClasses    subject = "20 classes"
	hugeTask       subject = "One huge task"
	realData       subject = "Real data"
	idleProjects   subject = "Projects of one label"
)

// quantity is a figure that several subjects have.
type quantity string

const (
	eventRate      quantity = "events/s"
	commitInterval quantity = "commit interval, ms"
	processCPU     quantity = "CPU of the process, µs an event"
	redisCPU       quantity = "CPU of Redis, µs an event"
	kafkaCPU       quantity = "CPU of Kafka, µs an event"
	peakMemory     quantity = "peak resident, MB"
	settlingMemory quantity = "peak resident until settled, MB"
	settledMemory  quantity = "resident once settled, MB"
	redisMemory    quantity = "Redis's peak resident, MB"
	restartTime    quantity = "restart until ready, s"
	restartMemory  quantity = "resident after a restart, MB"
)

func (s subject) its(q quantity) figure { return figure(string(s) + ": " + string(q)) }
