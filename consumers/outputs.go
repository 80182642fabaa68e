package consumers

import (
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// outputs encodes a shard's records. Each topic's go to the shard's own partition, so a
// transaction touches few partitions and holds up no other shard's readers.
type outputs struct {
	// tasks and workers have a builder for each of the shards that first placed their keys.
	// Until a reset changes the number of shards, only the shard's own is used.
	tasks, workers                         []kafka.Builder
	updates, scores, deadLetters, erasures kafka.Builder
	forwards                               []forwarder
	// replaying leaves out what is in Kafka already, or is published again afterwards.
	replaying bool
	// republishing is for the last minibatch of a replay, whose results are the first to come again.
	republishing bool
	millis       int64
	key, value   []byte
}

// forwarder packs the originals bound for one other shard.
type forwarder struct {
	kafka.Builder
	pack []byte
}

func newOutputs(config *Config, input schemas.Topic, resultShards int) *outputs {
	builder := func(topic schemas.Topic, partition int) kafka.Builder {
		return kafka.Builder{Topic: topic.In(config.Name), Partition: partition, Compress: config.Compress}
	}
	out := &outputs{
		updates: builder(schemas.TopicModelUpdates, 0), scores: builder(schemas.TopicScores, 0),
		deadLetters: builder(schemas.TopicDeadLetters, 0), erasures: builder(erasuresTopic, 0),
	}
	for place := range resultShards {
		out.tasks = append(out.tasks, builder(schemas.TopicTaskResults, place))
		out.workers = append(out.workers, builder(schemas.TopicWorkerResults, place))
	}
	for target := range config.Shards {
		out.forwards = append(out.forwards, forwarder{Builder: builder(forwardsOf(input), target)})
	}
	return out
}

// aim makes the outputs those of a shard.
func (out *outputs) aim(shard int) {
	out.updates.Partition, out.scores.Partition, out.deadLetters.Partition = shard, shard, shard
}

func (out *outputs) add(to *kafka.Builder, record kafka.Record) {
	if !out.replaying {
		record.Millis = out.millis
		to.Add(record)
	}
}

func (out *outputs) forward(shard int, event *original) {
	to := &out.forwards[shard]
	if to.pack = event.appendTo(to.pack); len(to.pack) >= forwardBytes {
		out.flush(to)
	}
}

func (out *outputs) flush(to *forwarder) {
	if len(to.pack) > 0 {
		out.add(&to.Builder, kafka.Record{Value: to.pack})
		to.pack = to.pack[:0]
	}
}

// addErasure does so even in a replay, since an earlier release may have applied the erasure.
func (out *outputs) addErasure(e erasure) {
	record := e.record()
	record.Millis = out.millis
	out.erasures.Add(record)
}

type encodable interface{ AppendJSON([]byte) []byte }

func (out *outputs) addResults(effects *processors.Effects) {
	if out.replaying && !out.republishing {
		return
	}
	for i := range effects.Tasks {
		task := &effects.Tasks[i]
		out.addCurrent(out.tasks, task.Project, task.Task, task, task.Deleted)
	}
	for i := range effects.Workers {
		worker := &effects.Workers[i]
		out.addCurrent(out.workers, worker.Project, worker.Worker, worker, worker.Deleted)
	}
	for i := range effects.Updates {
		out.addEvent(&out.updates, effects.Updates[i].Project, &effects.Updates[i])
	}
	for i := range effects.Scores {
		out.addEvent(&out.scores, effects.Scores[i].User, &effects.Scores[i])
	}
}

func (out *outputs) retire(key processors.ResultKey) {
	to := out.tasks
	if key.Topic == schemas.TopicWorkerResults {
		to = out.workers
	}
	out.addCurrent(to, key.Project, key.ID, nil, true)
}

func (out *outputs) addCurrent(to []kafka.Builder, project, id string, result encodable, deleted bool) {
	out.key = schemas.AppendKey(out.key[:0], project, id)
	record := kafka.Record{Millis: out.millis, Key: out.key}
	if !deleted {
		out.value = result.AppendJSON(out.value[:0])
		record.Value = out.value
	}
	to[schemas.PartitionOf(id, len(to))].Add(record)
}

func (out *outputs) addEvent(to *kafka.Builder, key string, event encodable) {
	out.key, out.value = append(out.key[:0], key...), event.AppendJSON(out.value[:0])
	out.add(to, kafka.Record{Key: out.key, Value: out.value})
}

func (out *outputs) take() (batches []kafka.Batch) {
	for i := range out.tasks {
		batches = append(append(batches, out.tasks[i].Take()...), out.workers[i].Take()...)
	}
	for _, builder := range []*kafka.Builder{&out.updates, &out.scores, &out.deadLetters, &out.erasures} {
		batches = append(batches, builder.Take()...)
	}
	for i := range out.forwards {
		out.flush(&out.forwards[i])
		batches = append(batches, out.forwards[i].Take()...)
	}
	return batches
}
