//go:build integration

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

var firstBinary = flag.String("first-binary", "", "the build that creates the deployment that is resharded, such as an earlier release")

// reshard runs the command, and kills it when it says the given words, if any.
func (d *deployment) reshard(shards int, killAt string) (said string, err error) {
	args := append([]string{"reshard", "--name", d.name, "--shards", strconv.Itoa(shards)}, d.flags...)
	cmd := exec.CommandContext(d.t.Context(), d.binary, args...)
	log, err := cmd.StderrPipe()
	must(d.t, err)
	must(d.t, cmd.Start())
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said += lines.Text() + "\n"
		if killAt != "" && strings.Contains(lines.Text(), killAt) {
			_ = cmd.Process.Kill() // it may have finished
		}
	}
	return said, cmd.Wait()
}

// reshardThroughKills waits for killed instances to leave the group, and is itself killed in each phase.
func (d *deployment) reshardThroughKills(shards int) {
	d.t.Helper()
	for _, phase := range []string{"applying what is on its way", "writing the new shards", "replacing the old state", "replacing the forwards", ""} {
		must(d.t, d.await(func(context.Context) error {
			said, err := d.reshard(shards, phase)
			if strings.Contains(said, "is running") {
				return errors.New(said)
			}
			if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.Exited() {
				d.t.Fatal(said)
			}
			return nil
		}))
	}
	d.shards = shards
}

func onTime(record *kgo.Record) *kgo.Record {
	record.Timestamp = time.Now()
	return record
}

// plain leaves out the events that format 1's release took in another way: those with a time of
// their own, erasures that race with views, and views that differ under one name.
func (w *workload) plain() *kgo.Record {
	for {
		record := w.next()
		if !changedEvents.Match(record.Value) {
			return onTime(record)
		}
	}
}

var changedEvents = regexp.MustCompile(`"time"|erase|delete|playing`)

func TestReshardingBetweenCrashesLosesNothing(t *testing.T) {
	t.Parallel()
	for mode, create := range map[string]func(t *testing.T) (*deployment, int){
		"kafka": func(t *testing.T) (*deployment, int) { return newDeployment(t, 4), 2 },
		"local": func(t *testing.T) (*deployment, int) { return newLocalDeployment(t), 1 },
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			d, instances := create(t)
			input := newWorkload(d.name, 1)
			send := func(count int, next func() *kgo.Record) {
				must(t, harness.Produce(t.Context(), d.producer(), count, func(int) *kgo.Record { return next() }))
			}
			crashAndReshard := func(shards int) {
				for len(d.instances) > 0 {
					d.remove(d.instances[0]).Kill()
				}
				d.reshardThroughKills(shards)
				d.startAll(instances)
			}
			d.binary = cmp.Or(*firstBinary, binary)
			d.startAll(instances)
			d.binary = binary
			must(t, d.producer().ProduceSync(t.Context(), input.settings()).FirstErr())
			must(t, d.awaitIdle())
			said, err := d.reshard(16, "")
			require.Error(t, err)
			require.Regexp(t, "is running|another crowdstream process", said)

			send(3000, input.plain)
			must(t, d.awaitIdle())
			order := func() *kgo.Record { return onTime(input.label(input.order())) }
			send(40, order)
			erasure := schemas.Session{User: input.lastView.User, Erase: true}
			send(1, func() *kgo.Record {
				return onTime(input.record(schemas.TopicSessions, []byte(erasure.User), erasure.AppendJSON(nil)))
			})
			must(t, d.awaitIdle())
			// The kills leave some of these unread, between shards or unpublished.
			send(3000, input.plain)
			crashAndReshard(16)
			send(3000, input.next)
			send(40, order)
			crashAndReshard(2)
			send(3000, input.next)
			d.verify()
		})
	}
}
