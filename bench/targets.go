package main

type bound string

const (
	atLeast bound = "at least"
	atMost  bound = "at most"
)

// target bounds the median of a figure, or its ratio to the median of another.
type target struct {
	name     string
	of, over figure
	bound    bound
	limit    float64
}

var labelsRate, streamsRate = usual.its(eventRate), streams.its(eventRate)

// keeps is the target that a subject keeps a share of the usual rate.
func keeps(s subject, share float64) target {
	return target{string(s) + ", share of the usual rate", s.its(eventRate), labelsRate, atLeast, share}
}

// Ten times the input in at most 12 times the time is a rate at most 1.2 times lower.
var targets = []target{
	{"Labels, times Kafka Streams", labelsRate, streamsRate, atLeast, 2},
	{"Labels, times Kafka Streams: the goal", labelsRate, streamsRate, atLeast, 3},
	{"Labels, times Quix Streams", labelsRate, quix.its(eventRate), atLeast, 10},
	{"Unkeyed labels, times Kafka Streams' keyed", unkeyed.its(eventRate), streamsRate, atLeast, 1.5},
	{"Unkeyed labels, times Kafka Streams' unkeyed", unkeyed.its(eventRate), streamsUnkeyed.its(eventRate), atLeast, 1.5},
	{"Views, times Kafka Streams' labels", views.its(eventRate), streamsRate, atLeast, 1.5},
	{"Label to result p99, times Kafka Streams", labelP99, streamsP99, atMost, 1},
	{"infer, times crowd-kit", inferRate, crowdKitRate, atLeast, 10},
	{"score, times River", scoreRate, riverRate, atLeast, 10},
	{"Scoring 1,000 candidates p99, ms", scoreP99, "", atMost, 2},
	{"Top 10 p99, ms", topP99, "", atMost, 5},
	{"HTTP ingest, times Kafka Streams", ingestRate, streamsRate, atLeast, 1},
	{"Bytes a label in the process", processPerLabel, "", atMost, 100},
	{"Bytes a label in Redis", redisPerLabel, "", atMost, 60},
	{"Process and Redis, times Kafka Streams' resident size", totalMemory, streams.its(peakMemory), atMost, 0.5},
	{"Restart until ready, s", usual.its(restartTime), "", atMost, 2},
	{"Stream driver alone, two cores over one", driverTwoCores, driverOneCore, atLeast, 1.7},
	keeps(manyShards, 0.8),
	keeps(smallProjects, 1.0/3),
	keeps(oneOffWorkers, 1.0/3),
	keeps(manyClasses, 1.0/3),
	keeps(hugeTask, 1.0/3),
	keeps(realData, 1.0/3),
	{"One huge task: the last quarter's CPU over the first's", quarterCPU(4), quarterCPU(1), atMost, 1.2},
	{"Ten times the labels through Kafka: CPU per label", usual.its(processCPU), tenth.its(processCPU), atMost, 1.2},
	{"Ten times the labels through Kafka: time per label", tenth.its(eventRate), labelsRate, atMost, 1.2},
	{"Ten times the labels through Kafka: memory", usual.its(peakMemory), tenth.its(peakMemory), atMost, 12},
	{"Ten times the input to infer: time per label", tenthInferRate, inferRate, atMost, 1.2},
	{"Ten times the input to infer: memory", inferMemory, tenthInferMemory, atMost, 12},
	{"Ten times the input to score: time per view", tenthScoreRate, scoreRate, atMost, 1.2},
	{"Ten times the input to score: memory", scoreMemory, tenthScoreMemory, atMost, 12},
	{"Idle CPU, % of a core", idleCPU, "", atMost, 2},
}

func (t target) value(f *figures) (value float64, measured bool) {
	value, measured = f.median(t.of)
	if !measured || t.over == "" {
		return value, measured
	}
	base, measured := f.median(t.over)
	return value / base, measured
}

func (t target) verdict(value float64) string {
	if t.bound == atLeast && value >= t.limit || t.bound == atMost && value <= t.limit {
		return "met"
	}
	return "**missed**"
}
