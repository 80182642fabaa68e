package e2e

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	goredis "github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/broker"
	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/internal/service"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/state"
)

// A fixture is a small deployment as a crash left it, with outputs still to publish. It holds
// local mode's folder, the same state as Redis keeps it, and the factors that it must decode to.
const (
	fixtureName, fixtureShards = "fixture", 2
	redisFile, factorsFile     = "redis.json", "factors.json"
)

func fixturePath(format int) string { return fmt.Sprintf("testdata/format-%d.zip", format) }

// anyRedis returns the URL of miniredis or, with the integration tag, of Redis.
var anyRedis = func(t *testing.T, _ int) string { return "redis://" + miniredis.RunT(t).Addr() }

func TestEveryStoredFormatOpens(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		for _, store := range []string{"local", "redis"} {
			t.Run(fmt.Sprint(format, "/", store), func(t *testing.T) {
				t.Parallel()
				d, dir := unpackFixture(t, format, store, format)
				d.resume(dir)
			})
		}
	}
}

// unpackFixture keeps the state in the local store, or in the given database of Redis.
func unpackFixture(t *testing.T, format int, store string, database int) (d *deployment, dir string) {
	dir = t.TempDir()
	archive, err := zip.OpenReader(fixturePath(format))
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(dir, archive))
	d = folderDeployment(t, dir)
	if store == "redis" {
		d.stateFile, d.redisURL = "", anyRedis(t, database)
		restoreRedis(t, d.redisURL, readJSON[redisDump](t, dir, redisFile))
	}
	return d, dir
}

// resume carries on from a fixture, and holds all outputs, old and new, to all input.
func (d *deployment) resume(dir string) {
	t, store := d.t, d.openStore()
	if !reflect.DeepEqual(d.factors(store), readJSON[factors](t, dir, factorsFile)) {
		t.Error("the engagement model is not what was stored")
	}
	// The fixture's workload again, so that repeats, bans and erasures meet what was stored.
	d.serveAndCheck(newWorkload(d.name, 1), 500)
}

// serveAndCheck runs an instance in the test on some more events, and then the checker.
func (d *deployment) serveAndCheck(input *workload, events int) {
	t := d.t
	t.Helper()
	running := d.serveHere(d.openStore())
	must(t, harness.Produce(t.Context(), d.producer(), events, func(int) *kgo.Record { return input.next() }))
	must(t, d.awaitQuiet(running.Status))
	running.stop()
	if _, _, found := d.check(); len(found) > 0 {
		t.Fatalf("with %d shards: %s", d.shards, found)
	}
}

// folderDeployment starts the embedded broker on a folder of local mode.
func folderDeployment(t *testing.T, dir string) *deployment {
	embedded, err := broker.Start(filepath.Join(dir, "kafka"), "127.0.0.1:0", broker.Cleaning{})
	must(t, err)
	t.Cleanup(embedded.Close)
	return &deployment{t: t, name: fixtureName, shards: fixtureShards, brokers: embedded.Address(), stateFile: filepath.Join(dir, "state.db")}
}

// inProcess is an instance inside the test.
type inProcess struct {
	*service.Service
	stop func()
}

// backend connects a new client, which the caller must close.
func (d *deployment) backend(store state.Store) *backend.Backend {
	client, err := (&backend.KafkaFlags{Name: d.name, Brokers: []string{d.brokers}}).Connect(d.t.Context())
	must(d.t, err)
	return &backend.Backend{Name: d.name, Compress: true, Kafka: client, Store: store, TopicSettings: broker.TopicSettings}
}

func (d *deployment) serveHere(store state.Store) inProcess {
	t, b := d.t, d.backend(store)
	s, err := service.New(t.Context(), b,
		service.Flags{Shards: d.shards, CommitInterval: 10 * time.Millisecond, SessionTimeout: 6 * time.Second, ResidentTasks: 1000, ResidentUsers: 1000},
		slog.New(slog.DiscardHandler))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer b.Kafka.Close()
		if err := s.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop := func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	return inProcess{s, stop}
}

// factors is what the engagement model has learned. Task and worker results need no such
// record, since the checker compares them with those published.
type factors struct {
	Users, Videos []engagement.Factors
	Coefficients  engagement.Coefficients
}

func (d *deployment) factors(store state.Store) factors {
	model := d.engagementIn(store)
	all := factors{Videos: slices.Collect(model.Videos()), Coefficients: model.Coefficients()}
	for user, err := range model.Users() {
		must(d.t, err)
		all.Users = append(all.Users, user)
	}
	for _, list := range [][]engagement.Factors{all.Users, all.Videos} {
		slices.SortFunc(list, func(a, b engagement.Factors) int { return strings.Compare(a.ID, b.ID) })
	}
	return all
}

// redisDump lists commands, which unlike an RDB file suit any Redis. Bytes are base64 in JSON.
type redisDump [][][]byte

func restoreRedis(t *testing.T, url string, dump redisDump) {
	options, err := goredis.ParseURL(url)
	must(t, err)
	client := goredis.NewClient(options)
	defer client.Close()
	for _, command := range dump {
		args := make([]any, len(command))
		for i, arg := range command {
			args[i] = string(arg)
		}
		must(t, client.Do(t.Context(), args...).Err())
	}
}

func readJSON[V any](t *testing.T, dir, file string) (value V) {
	data, err := os.ReadFile(filepath.Join(dir, file))
	must(t, err)
	must(t, json.Unmarshal(data, &value))
	return value
}
