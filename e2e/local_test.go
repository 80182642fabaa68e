//go:build integration

package e2e

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

func newLocalDeployment(t *testing.T, flags ...string) *deployment {
	dir := t.TempDir()
	broker, err := harness.FreeAddress()
	must(t, err)
	return &deployment{
		t: t, name: "crowdstream", shards: 4, binary: binary, brokers: broker, stateFile: filepath.Join(dir, "state.db"),
		flags: append(flags, "--data-dir", dir, "--kafka-listen", broker),
	}
}

func TestLocalModeSurvivesKills(t *testing.T) {
	const kills, recordsPerKill, batch = 4, 20_000, 500
	d := newLocalDeployment(t)
	d.startAll(1)
	producer, input := d.producer(), newWorkload(d.name, 1)
	input.deletes = true
	sent := []*kgo.Record{input.settings()}
	must(t, producer.ProduceSync(t.Context(), sent[0]).FirstErr())
	must(t, d.awaitIdle())

	for range kills {
		records := make([]*kgo.Record, recordsPerKill)
		for i := range records {
			records[i] = input.next()
		}
		sent = append(sent, records...)
		// The producer goes on through the kill, and retries what was not acknowledged.
		// The kill follows some batch's acknowledgement, and races with the next.
		midway, failure := make(chan struct{}), make(chan error, 1)
		killAt := batch * (1 + rand.N(len(records)/batch/2))
		go func() {
			var err error
			for i := 0; i < len(records); i += batch {
				if i == killAt {
					close(midway)
				}
				if err == nil {
					err = producer.ProduceSync(t.Context(), records[i:i+batch]...).FirstErr()
				}
			}
			failure <- err
		}()
		<-midway
		d.remove(d.instances[0]).Kill()
		d.startAll(1)
		must(t, <-failure)
	}

	acknowledged, kept, found := map[place]string{}, map[place]string{}, findings{}
	for _, record := range sent {
		acknowledged[placeOf(record)] = string(record.Value)
	}
	for _, topic := range []schemas.Topic{schemas.TopicLabels, schemas.TopicSessions} {
		d.read(topic, func(record *kgo.Record) error {
			kept[placeOf(record)] = string(record.Value)
			return nil
		})
	}
	if compare(found, "the log is what was acknowledged", kept, acknowledged); len(found) > 0 || len(kept) != len(sent) {
		t.Fatalf("%d records were acknowledged and %d kept\n%s", len(sent), len(kept), found)
	}
	d.verify()
}

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	d := newLocalDeployment(t)
	d.startAll(1)
	otherBroker, err := harness.FreeAddress()
	must(t, err)
	d.flags = slices.Concat(d.flags[:len(d.flags)-1], []string{otherBroker})
	d.expectRefusal(d.stateFile, "another crowdstream process")
	must(t, d.awaitOwners())
}
