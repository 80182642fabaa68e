package e2e

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// binary is the crowdstream built from this checkout.
var binary string

// patience bounds each wait, so that a stall fails with a reason. It is no measure of speed.
const patience = 2 * time.Minute

// deployment is a name of its own in Kafka and Redis, and the instances that serve it.
type deployment struct {
	t      *testing.T
	name   string
	shards int
	// brokers and redisURL are how the test reaches the servers.
	brokers, redisURL string
	// stateFile replaces Redis in local mode.
	stateFile string
	store     state.Store
	// binary and flags start an instance.
	binary string
	flags  []string
	// log, if set, receives what every instance says.
	log       io.Writer
	instances []*harness.Server
}

func newDeployment(t *testing.T, shards int, flags ...string) *deployment {
	d := &deployment{
		t: t, name: "e2e" + strconv.FormatInt(time.Now().UnixNano(), 36), shards: shards, binary: binary,
		brokers: setting(t, "TEST_KAFKA_BROKERS"), redisURL: setting(t, "TEST_REDIS_URL"),
	}
	d.flags = append([]string{"--brokers", d.brokers, "--redis", d.redisURL}, flags...)
	return d
}

// start adds an instance, which is killed when the test ends.
func (d *deployment) start() *harness.Server {
	d.t.Helper()
	args := append([]string{"serve", "--name", d.name, "--shards", strconv.Itoa(d.shards), "--session-timeout", "2s"}, d.flags...)
	cmd := exec.Command(d.binary, args...)
	cmd.Stderr = d.log
	instance, err := harness.Serve(cmd)
	must(d.t, err)
	d.t.Cleanup(instance.Kill)
	d.instances = append(d.instances, instance)
	return instance
}

// startAll starts instances and waits until they have shared out the shards.
func (d *deployment) startAll(count int) {
	d.t.Helper()
	for range count {
		d.start()
	}
	must(d.t, d.awaitOwners())
}

// remove takes an instance off the list of those that are waited for.
func (d *deployment) remove(instance *harness.Server) *harness.Server {
	d.instances = slices.DeleteFunc(d.instances, func(other *harness.Server) bool { return other == instance })
	return instance
}

// stop ends an instance with SIGTERM, which must succeed.
func (d *deployment) stop(instance *harness.Server) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	must(d.t, d.remove(instance).Stop(ctx))
	if instance.ExitCode() != 0 {
		d.t.Fatal(instance.Alive())
	}
}

func (d *deployment) producer(options ...kgo.Opt) *kgo.Client {
	d.t.Helper()
	client, err := harness.NewProducer(d.brokers, options...)
	must(d.t, err)
	d.t.Cleanup(client.Close)
	return client
}

// read visits what a read_committed consumer sees of a topic.
func (d *deployment) read(topic schemas.Topic, visit func(*kgo.Record) error) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	must(d.t, harness.ReadAll(ctx, d.brokers, topic.In(d.name), visit))
}
