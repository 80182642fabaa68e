//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/schemas"
)

// What an operator or a user does to a deployment, from outside.

// produceTo writes events to one partition, with a timestamp, and waits until Kafka has them.
func (d *deployment) produceTo(topic schemas.Topic, partition int, at time.Time, events ...string) {
	d.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(d.brokers, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(d.t, err)
	defer client.Close()
	var records []*kgo.Record
	for _, event := range events {
		records = append(records, &kgo.Record{Topic: topic.In(d.name), Partition: int32(partition), Timestamp: at, Value: []byte(event)})
	}
	must(d.t, client.ProduceSync(d.t.Context(), records...).FirstErr())
}

// each fills a format with the numbers up to count.
func each(count int, format string) (events []string) {
	for i := range count {
		events = append(events, fmt.Sprintf(format, i))
	}
	return events
}

// expire deletes the records now in some partitions, as retention would.
func (d *deployment) expire(topic schemas.Topic, partitions ...int32) {
	d.t.Helper()
	var offsets kadm.Offsets
	for _, partition := range partitions {
		offsets.AddOffset(topic.In(d.name), partition, -1, -1)
	}
	deleted, err := kadm.NewClient(d.producer()).DeleteRecords(d.t.Context(), offsets)
	must(d.t, err)
	must(d.t, deleted.Error())
}

func (d *deployment) call(method, path, body string) string {
	d.t.Helper()
	answer, err := d.instances[0].Call(d.t.Context(), method, path, []byte(body))
	must(d.t, err)
	return string(answer)
}

// exported returns the given field of each task, worker or user, once the stream is idle.
func (d *deployment) exported(what, field string) (values []string) {
	d.t.Helper()
	must(d.t, d.awaitIdle())
	for line := range strings.Lines(d.call(http.MethodGet, "/v1/export/"+what+"?format=jsonl", "")) {
		var fields map[string]any
		must(d.t, json.Unmarshal([]byte(line), &fields))
		values = append(values, fmt.Sprint(fields[field]))
	}
	return values
}

// command runs crowdstream on the deployment, and returns all that it says.
func (d *deployment) command(args ...string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), d.binary, append(args, "--name", d.name, "--brokers", d.brokers)...)
	cmd.Env = append(cmd.Environ(), "CROWDSTREAM_REDIS="+d.redisURL)
	said, err := cmd.CombinedOutput()
	require.NoError(d.t, err, "%s", said)
	return string(said)
}

// restartAfter stops the one instance for a change, and waits until its successor is idle.
func (d *deployment) restartAfter(change func()) {
	d.t.Helper()
	must(d.t, d.awaitIdle())
	d.stop(d.instances[0])
	change()
	d.startAll(1)
	must(d.t, d.awaitIdle())
}

func (d *deployment) reset() { d.command("reset", "--yes") }

func (d *deployment) emptyRedis() { must(d.t, d.openStore().Clear(d.t.Context())) }

// backUp copies the deployment's keys, and returns a function that goes back to them.
func (d *deployment) backUp() (restore func()) {
	options, err := goredis.ParseURL(d.redisURL)
	must(d.t, err)
	ctx, client, dumps := d.t.Context(), goredis.NewClient(options), map[string]string{}
	d.t.Cleanup(func() { client.Close() })
	for _, key := range client.Keys(ctx, "{"+d.name+":*").Val() {
		dumps[key] = client.Dump(ctx, key).Val()
	}
	return func() {
		d.emptyRedis()
		for key, dump := range dumps {
			must(d.t, client.Restore(ctx, key, 0, dump).Err())
		}
	}
}

func (d *deployment) count(topic schemas.Topic) (records int) {
	d.read(topic, func(*kgo.Record) error {
		records++
		return nil
	})
	return records
}

// current returns the ids that a consumer of a result topic is left with.
func (d *deployment) current(topic schemas.Topic) (ids []string) {
	found := findings{}
	for key := range d.results(topic, found) {
		ids = append(ids, key.id)
	}
	require.Empty(d.t, found)
	return ids
}
