package consumers

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// logWatcher keeps a log, and calls stop when a line has the given words.
type logWatcher struct {
	strings.Builder
	words string
	stop  func()
}

func (w *logWatcher) Write(line []byte) (int, error) {
	if w.words != "" && strings.Contains(string(line), w.words) {
		w.stop()
	}
	return w.Builder.Write(line)
}

// reshard is interrupted when it logs the given words, if any. It returns its log.
func (h *harness) reshard(shards int, until string) (string, error) {
	ctx, stop := context.WithCancel(h.Context())
	defer stop()
	log := &logWatcher{words: until, stop: stop}
	err := Reshard{
		Deployment: Deployment{Name: h.ledger.Name, Shards: shards}, Store: h.store, Logger: slog.New(slog.NewTextHandler(log, nil)),
		Pipelines: func(shards int) ([]Pipeline, error) {
			return []Pipeline{NewPipeline(schemas.TopicLabels, newTally(shards))}, nil
		},
	}.Run(ctx, h.client)
	if err == nil {
		h.Shards = shards
	}
	return log.String(), err
}

func (h *harness) mustReshard(shards int) string {
	h.Helper()
	log, err := h.reshard(shards, "")
	require.NoError(h.T, err)
	return log
}

func (h *harness) serveSome() {
	h.Helper()
	r := h.start()
	h.produce(200)
	h.awaitExact(r)
	require.NoError(h.T, r.stop())
}

func (h *harness) inputPartitions() int {
	topic, err := h.client.Describe(h.Context(), h.input())
	require.NoError(h.T, err)
	return topic.Partitions
}

// backUp returns a function that restores the state, in format 1 if asked.
func (h *harness) backUp(format1 bool) (restore func()) {
	commits := make([]state.Commit, h.Shards)
	for number := range commits {
		shard, commit := h.store.Shard(schemas.TopicLabels, number), &commits[number]
		head, err := shard.Head(h.Context())
		require.NoError(h.T, err)
		commit.Owner, commit.Checkpoint = "backup", head.Checkpoint
		for _, table := range []string{"tasks", "totals"} {
			require.NoError(h.T, processors.ScanAll(shard, table, func(key string, value []byte) error {
				commit.Entries = append(commit.Entries, schemas.Entry{Table: table, Key: key, Value: value})
				return nil
			}))
		}
		if format1 {
			commit.Checkpoint.Format, commit.Entries = 0, asFormat1(commit.Entries)
		}
	}
	return func() {
		require.NoError(h.T, h.store.Clear(h.Context()))
		for number := range commits {
			shard := h.store.Shard(schemas.TopicLabels, number)
			_, err := shard.Claim(h.Context(), "backup")
			require.NoError(h.T, err)
			require.NoError(h.T, shard.Commit(h.Context(), &commits[number]))
		}
	}
}

func (h *harness) storedTotal() (int, error) {
	processor := newTally(h.Shards)
	err := h.MirrorStored(h.Context(), h.store, NewPipeline(schemas.TopicLabels, processor))
	return processor.total(), err
}

func TestFormat1IsReadAsItIsAndMigratedByTwoInstancesAtOnce(t *testing.T) {
	h := newHarness(t, 4)
	h.serveSome()
	total, err := h.storedTotal()
	require.NoError(t, err)
	h.backUp(true)()
	migrated, err := h.storedTotal()
	require.NoError(t, err)
	require.Equal(t, total, migrated)

	h.produce(200)
	first, second := h.start(), h.start()
	h.awaitExact(first)
	h.awaitExact(second)
	for number := range h.Shards {
		tables, err := h.store.Shard(schemas.TopicLabels, number).TableNames(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"tasks", "totals"}, tables)
	}
}

func TestReshardRefusesARunningInstanceAndAnUnknownName(t *testing.T) {
	h := newHarness(t, 2)
	h.awaitExact(h.start())
	_, err := h.reshard(3, "")
	require.ErrorContains(t, err, "is running")
	require.NoError(t, h.RefuseResharding(t.Context(), h.client))
	h.ledger.Name += "-typo"
	_, err = h.reshard(3, "")
	require.ErrorContains(t, err, "check --name")
}

func TestAnUnfinishedReshardCanBeTurnedBackUntilItIsStaged(t *testing.T) {
	h := newHarness(t, 2)
	h.serveSome()
	_, err := h.reshard(3, "writing the new shards")
	require.ErrorContains(t, err, "run it again")
	h.awaitRefusal(h.start(), "crowdstream reshard --shards 3")
	h.mustReshard(2)
	h.serveSome()

	_, err = h.reshard(4, "replacing the old state")
	require.ErrorContains(t, err, "run it again")
	h.awaitRefusal(h.start(), "crowdstream reshard --shards 4")
	_, err = h.storedTotal()
	require.ErrorContains(t, err, "crowdstream reshard --shards 4")
	_, err = h.reshard(2, "")
	require.ErrorContains(t, err, "crowdstream reshard --shards 4")
	h.mustReshard(4)
	h.serveSome()
}

func TestReshardAddsInputPartitionsOnlyOnceAllAreRead(t *testing.T) {
	h := newHarness(t, 2)
	h.serveSome()
	h.produce(50)
	require.Contains(t, h.mustReshard(3), "--alter --topic "+h.input()+" --partitions 3")
	require.Equal(t, 2, h.inputPartitions())
	h.serveSome()
	require.Contains(t, h.mustReshard(3), "added partitions")
	testkit.Until(t, time.Minute, "the input has three partitions", func() bool { return h.inputPartitions() == 3 })
	h.serveSome()
}

func TestAfterAReshardOldBackupsAreRefusedAndAnEmptyStoreIsRebuilt(t *testing.T) {
	h := newHarness(t, 2)
	h.serveSome()
	restore := h.backUp(true)
	restore()
	h.mustReshard(3)
	h.serveSome()
	restore()
	h.awaitRefusal(h.start(), "has 2 shards, and the deployment has 3")

	require.NoError(t, h.store.Clear(t.Context()))
	h.mustReshard(2)
	restore()
	h.awaitRefusal(h.start(), "from before the last reshard")

	require.NoError(t, h.store.Clear(t.Context()))
	h.serveSome()
	h.expire()
	require.NoError(t, h.store.Clear(t.Context()))
	h.awaitRefusal(h.start(), "cannot be rebuilt")
}

func FuzzPagesKeepTheLastEntryOfEachKey(f *testing.F) {
	f.Add(appendToPage(appendToPage(nil, &schemas.Entry{Table: "t", Key: "k", Value: []byte{}}), &schemas.Entry{Table: "t", Key: "gone"}))
	f.Fuzz(func(t *testing.T, page []byte) {
		entries, err := decodePage(page)
		if err != nil {
			return
		}
		var twice []byte
		for _, entry := range entries {
			twice = appendToPage(appendToPage(twice, &schemas.Entry{Table: entry.Table, Key: entry.Key, Value: []byte("earlier")}), &entry)
		}
		again, err := decodePage(twice)
		require.NoError(t, err)
		require.Equal(t, entries, again)
	})
}
