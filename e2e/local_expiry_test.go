//go:build integration

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
)

func (d *deployment) post(route, format string, args ...any) {
	d.t.Helper()
	_, err := d.instances[0].Call(d.t.Context(), http.MethodPost, route, fmt.Appendf(nil, format, args...))
	must(d.t, err)
}

func (d *deployment) restartWith(flags ...string) {
	d.t.Helper()
	d.remove(d.instances[0]).Kill()
	d.flags = append(d.flags, flags...)
	d.startAll(1)
}

// Nothing in these repeats, so compression leaves their first appearance in a batch as it is.
const erasedWorker, erasedUser = "Wq7Zx3Kj9Vb5", "Um4Yh8Gf2Pd6"

func (d *deployment) feedAndErase() {
	producer := d.producer()
	for i := range 20 {
		for _, worker := range []string{erasedWorker, "stays"} {
			d.post("/v1/labels", `{"project":"p","task":"t%d","worker":%q,"label":"cat"}`, i, worker)
		}
		// Without a key most are forwarded, and without a video each is a dead letter.
		for _, rest := range []string{`,"video":"v","played_s":30,"video_length_s":60`, ``} {
			view := fmt.Appendf(nil, `{"user":%q,"session":"s%d"%s}`, erasedUser, i, rest)
			must(d.t, producer.ProduceSync(d.t.Context(), &kgo.Record{Topic: schemas.TopicSessions.In(d.name), Value: view}).FirstErr())
		}
	}
	must(d.t, d.awaitIdle())
	for _, id := range []string{erasedWorker, erasedUser} {
		require.Contains(d.t, testkit.FilesWith(d.t, filepath.Dir(d.stateFile), id), d.stateFile)
	}
	d.post("/v1/labels", `{"kind":"erase","project":"p","worker":%q}`, erasedWorker)
	d.post("/v1/sessions", `{"kind":"erase","user":%q}`, erasedUser)
}

func (d *deployment) awaitErased(meanwhile func()) {
	must(d.t, d.await(func(context.Context) error {
		meanwhile()
		for _, id := range []string{erasedWorker, erasedUser} {
			if files := testkit.FilesWith(d.t, filepath.Dir(d.stateFile), id); len(files) > 0 {
				return fmt.Errorf("%s is in %v", id, files)
			}
		}
		return nil
	}))
	live := map[string]bool{}
	for _, topic := range []schemas.Topic{schemas.TopicTaskResults, schemas.TopicWorkerResults} {
		d.read(topic, func(record *kgo.Record) error {
			if live[string(record.Key)] = true; bytes.Contains(append(record.Key, record.Value...), []byte(erasedWorker)) {
				return errors.New("a result still names the erased worker")
			}
			return nil
		})
	}
	require.Len(d.t, live, 20+1, "each task and the other worker keep a result")
}

func TestErasedIDsLeaveALocalFolder(t *testing.T) {
	t.Run("idle", func(t *testing.T) {
		t.Parallel()
		d := newLocalDeployment(t, "--retention", "2s")
		d.startAll(1)
		d.feedAndErase()
		d.awaitErased(func() {})
	})
	t.Run("busy", func(t *testing.T) {
		t.Parallel()
		d := newLocalDeployment(t, "--retention", "2s")
		d.startAll(1)
		d.feedAndErase()
		round := 0
		d.awaitErased(func() {
			round++
			d.post("/v1/labels", `{"project":"p","task":"t%d","worker":"stays","label":"c%d"}`, round%20, round%3)
			d.post("/v1/sessions", `{"user":"u%d","video":"v","played_s":30,"video_length_s":60}`, round)
		})
	})
	t.Run("restarted", func(t *testing.T) {
		t.Parallel()
		d := newLocalDeployment(t, "--retention", "0")
		d.startAll(1)
		d.feedAndErase()
		must(t, d.awaitIdle())
		d.restartWith("--retention", "2s")
		d.awaitErased(func() {})
	})
}

// The time of a start and the broker's memory follow the size of the log.
func TestALocalLogDoesNotGrowWithSingleEvents(t *testing.T) {
	const rounds, eventsPerRound, boundBytes = 2, 300, 30_000
	d := newLocalDeployment(t, "--retention", "1s", "--commit-interval", "1ms")
	d.startAll(1)
	for round := 1; round <= rounds; round++ {
		for i := range eventsPerRound {
			d.post("/v1/labels", `{"project":"p","task":"t%d","worker":"w%d","label":"c%d"}`, i%10, i%7, round)
			d.post("/v1/sessions", `{"user":"u%d","video":"v","played_s":30,"video_length_s":60}`, i%10)
		}
		d.restartWith()
		must(t, d.await(func(ctx context.Context) error {
			pipelines, err := d.statuses(ctx)
			for _, pipeline := range pipelines {
				if pipeline.Events != int64(round*eventsPerRound) {
					return fmt.Errorf("%s has applied %d events of %d", pipeline.Name, pipeline.Events, round*eventsPerRound)
				}
			}
			size := 0
			testkit.EachFile(t, filepath.Dir(d.stateFile), func(path string, data []byte) {
				if strings.HasSuffix(path, ".dat") {
					size += len(data)
				}
			})
			if size > boundBytes {
				return fmt.Errorf("the log takes %d bytes", size)
			}
			return err
		}))
	}
}
