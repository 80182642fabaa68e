package e2e

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/redis"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the present format")

func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("skipped: needs -write-fixture")
	}
	dir := t.TempDir()
	// A subtest, so that the broker and the store are closed before they are packed.
	if !t.Run("crash", func(t *testing.T) { crashIn(t, dir) }) {
		return
	}
	// A released fixture must never be replaced.
	file, err := os.OpenFile(fixturePath(state.Format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	archive := zip.NewWriter(file)
	must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

func crashIn(t *testing.T, dir string) {
	d, server := folderDeployment(t, dir), miniredis.RunT(t)
	inRedis, err := redis.Open(t.Context(), redis.Config{URL: "redis://" + server.Addr()}, d.name)
	must(t, err)
	defer inRedis.Close()
	stores := &twinStores{Store: d.openStore(), twin: inRedis}
	running, producer, input := d.serveHere(stores), d.producer(), newWorkload(d.name, 1)
	some := func(count int) (records []*kgo.Record) {
		for range count {
			records = append(records, input.next())
		}
		return records
	}
	for _, records := range [][]*kgo.Record{{input.settings()}, some(150), input.rareEvents()} {
		must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		must(t, d.awaitQuiet(running.Status))
	}

	stores.shards.Add(2 * d.shards)
	stores.crashing.Store(true)
	must(t, producer.ProduceSync(t.Context(), some(60)...).FirstErr())
	stores.shards.Wait()
	running.stop()

	for file, value := range map[string]any{redisFile: dumpRedis(t, server), factorsFile: d.factors(stores)} {
		data, err := json.Marshal(value)
		must(t, cmp.Or(err, os.WriteFile(filepath.Join(dir, file), data, 0o600)))
	}
}

// rareEvents returns what a short run lacks, so that every table has entries.
func (w *workload) rareEvents() (records []*kgo.Record) {
	const largeTask, largeProject, spilledViews = 300, 1100, 1600
	for i := range largeProject {
		records = append(records, w.label(schemas.Label{Project: "busy", Task: "t" + strconv.Itoa(i), Worker: "regular", Class: "dog"}))
	}
	for i := range largeTask {
		records = append(records, w.label(schemas.Label{Project: "poll", Task: "question", Worker: "voter" + strconv.Itoa(i), Class: "cat"}))
	}
	for i := range spilledViews {
		view := schemas.Session{ID: "rare" + strconv.Itoa(i), User: "regular", Video: "v1", Length: schemas.Known(60), Played: schemas.Known(30)}
		records = append(records, w.record(schemas.TopicSessions, []byte(view.User), view.AppendJSON(nil)))
	}
	ahead := schemas.Label{Project: "busy", Task: "t0", Worker: "early", Class: "cat"}
	ahead.SetTime(w.clock.AddDate(45, 0, 0))
	records = append(records, w.label(ahead))
	for range 20 {
		w.next() // moves the clock
		records = append(records, w.label(w.order()))
	}
	return append(records, w.label(schemas.Label{Project: declaredProject, Task: "t0", Worker: "w0", Class: "unicorn"}), w.bad())
}

func dumpRedis(t *testing.T, server *miniredis.Miniredis) (dump redisDump) {
	for _, key := range server.Keys() {
		if server.TTL(key) > 0 {
			continue
		}
		if value, err := server.Get(key); err == nil {
			dump = append(dump, [][]byte{[]byte("SET"), []byte(key), []byte(value)})
			continue
		}
		fields, err := server.HKeys(key)
		must(t, err)
		command := [][]byte{[]byte("HSET"), []byte(key)}
		for _, field := range fields {
			command = append(command, []byte(field), []byte(server.HGet(key, field)))
		}
		dump = append(dump, command)
		t.Log(key, len(fields))
	}
	return dump
}

// twinStores writes to two stores. Once crashing is set, each shard stores one more outbox,
// and then never gets to publish it.
type twinStores struct {
	state.Store
	twin     state.Store
	crashing atomic.Bool
	shards   sync.WaitGroup
}

type twinShards struct {
	state.Shard
	twin    state.Shard
	stores  *twinStores
	crashed bool
}

func (s *twinStores) Shard(pipeline schemas.Topic, number int) state.Shard {
	return &twinShards{Shard: s.Store.Shard(pipeline, number), twin: s.twin.Shard(pipeline, number), stores: s}
}

func (s *twinShards) Claim(ctx context.Context, owner string) (state.Head, error) {
	if s.crashed {
		return state.Head{}, state.ErrUnavailable
	}
	if _, err := s.twin.Claim(ctx, owner); err != nil {
		return state.Head{}, err
	}
	return s.Shard.Claim(ctx, owner)
}

func (s *twinShards) Commit(ctx context.Context, commit *state.Commit) error {
	err := cmp.Or(s.twin.Commit(ctx, commit), s.Shard.Commit(ctx, commit))
	if s.crashed = s.stores.crashing.Load() && commit.Outbox != nil; s.crashed {
		s.stores.shards.Done()
		return state.ErrUnavailable
	}
	return err
}
