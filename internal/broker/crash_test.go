package broker

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

var (
	kills    = flag.Int("kills", 25, "how often TestKillsLoseNothing kills the broker")
	noRepair = flag.Bool("no-repair", false, "start without the repair, to see TestKillsLoseNothing fail")
	childDir = flag.String("child", "", "be the process that is killed, on this folder")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *childDir != "" {
		if err := runChild(*childDir); err != nil {
			fmt.Println("failed:", err)
		}
		os.Exit(1)
	}
	m.Run()
}

// Each writer counts upwards. A transaction puts its number in every partition of "log", and
// in the writer's partition of "table", which is compacted, of "trimmed", which has a size, and
// of "queue", which expires as soon as it is consumed.
const writers, partitions = 3, 4

var topics = []kafka.TopicSpec{
	{Name: "log", Partitions: partitions, Configs: map[string]string{"segment.bytes": "20000", timestampType: logAppendTime}},
	{Name: "table", Partitions: writers, Configs: map[string]string{"segment.bytes": "1000", "cleanup.policy": "compact"}},
	{Name: "trimmed", Partitions: writers, Configs: map[string]string{"segment.bytes": "500", "retention.bytes": "1500"}},
	{Name: "queue", Partitions: writers, Configs: map[string]string{"segment.bytes": "500"}},
}

const tableKeys = 7

// unconsumed is how many of each writer's acknowledged records "queue" must keep.
const unconsumed = 2

// runChild serves and writes until it is killed. It prints each acknowledged transaction.
func runChild(dir string) error {
	repairs := repair
	if *noRepair {
		repairs = func(string) error { return nil }
	}
	var consumed [writers]atomic.Int64
	b, err := start(dir, "127.0.0.1:0", Cleaning{Every: time.Hour, Rules: func([]string) (map[string]Rule, error) {
		fmt.Println("cleaning")
		return map[string]Rule{
			"table": {Age: time.Millisecond},
			"queue": {Age: time.Millisecond, Consumed: func(_ [16]byte, writer int32) int64 { return consumed[writer].Load() }},
		}, nil
	}}, repairs)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := kafka.Connect(ctx, kafka.Config{Brokers: []string{b.Address()}})
	if err != nil {
		return err
	}
	if err := client.Ensure(ctx, topics...); err != nil {
		return err
	}
	counts, err := audit(ctx, client)
	if err != nil {
		return err
	}
	topic, _ := client.Describe(ctx, "log")
	fmt.Println("found", topic.ID, counts[0], counts[1], counts[2])
	failures, published := make(chan error), make(chan struct{}, 1)
	for writer := range writers {
		go func() { failures <- count(ctx, client, writer, counts[writer], &consumed[writer], published) }()
	}
	for transactions := 1; ; transactions++ {
		select {
		case err = <-failures:
			return err
		case <-published:
		}
		if transactions%cleanEvery == 0 { // the other writers are then amid theirs
			b.cleanIfDue(time.Now())
		}
	}
}

const cleanEvery = 4

func count(ctx context.Context, client *kafka.Client, writer, done int, consumed *atomic.Int64, published chan<- struct{}) error {
	var starts []int64
	publisher, err := client.Publisher(ctx, "writer"+strconv.Itoa(writer))
	for number := done + 1; err == nil; number++ {
		value := fmt.Sprint(writer, number)
		batches := append(batchOf("table", writer, strconv.Itoa(number%tableKeys), value), batchOf("trimmed", writer, "", value)...)
		batches = append(batches, batchOf("queue", writer, "", value)...)
		for partition := range partitions {
			batches = append(batches, batchOf("log", partition, "", value)...)
		}
		var bounds kafka.Bounds
		if bounds, err = client.Bounds(ctx, "queue", int32(writer)); err == nil {
			err = publisher.Publish(ctx, batches)
		}
		if err != nil {
			break
		}
		fmt.Println("acknowledged", value)
		if starts = append(starts, bounds.End); len(starts) >= unconsumed {
			consumed.Store(starts[len(starts)-unconsumed])
		}
		published <- struct{}{}
	}
	return err
}

// audit returns how far each writer came, if every partition agrees.
func audit(ctx context.Context, client *kafka.Client) (counts [writers]int, err error) {
	for partition := range partitions {
		var seen [writers]int
		values, err := read(ctx, client, "log", partition)
		for _, value := range values {
			writer := int(value[0] - '0')
			if seen[writer]++; value != fmt.Sprint(writer, seen[writer]) {
				return counts, fmt.Errorf("log %d has %q in place of number %d", partition, value, seen[writer])
			}
		}
		if err != nil {
			return counts, err
		}
		if partition > 0 && seen != counts {
			return counts, fmt.Errorf("log 0 reaches %v and log %d %v", counts, partition, seen)
		}
		counts = seen
	}
	for writer, count := range counts {
		for topic, kept := range map[string]int{"table": tableKeys, "trimmed": 1, "queue": unconsumed} {
			values, err := read(ctx, client, topic, writer)
			if err != nil {
				return counts, err
			}
			for back := range min(kept, count) {
				if back >= len(values) || values[len(values)-1-back] != fmt.Sprint(writer, count-back) {
					return counts, fmt.Errorf("%s %d should end at %d, and holds %q", topic, writer, count, values)
				}
			}
		}
	}
	return counts, nil
}

// history is what the children have printed.
type history struct {
	topicID      string
	acknowledged [writers]int
}

func (h *history) note(t *testing.T, line string) {
	var writer, number int
	var id string
	var found [writers]int
	if strings.TrimSpace(line) == "cleaning" {
		return
	}
	if _, err := fmt.Sscanf(line, "acknowledged %d %d", &writer, &number); err == nil {
		h.acknowledged[writer] = number
		return
	}
	if _, err := fmt.Sscanf(line, "found %s %d %d %d", &id, &found[0], &found[1], &found[2]); err != nil {
		t.Error(line)
		return
	}
	for writer, count := range found {
		if extra := count - h.acknowledged[writer]; extra != 0 && extra != 1 || h.topicID != "" && id != h.topicID {
			t.Errorf("after %+v the restart %s", *h, line)
		}
	}
	h.topicID, h.acknowledged = id, found
}

func TestKillsLoseNothing(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var h history
	cutShort := 0
	for kill := 0; kill < *kills && !t.Failed(); kill++ {
		child := exec.Command(os.Args[0], "-child", dir, fmt.Sprint("-no-repair=", *noRepair))
		child.Stderr = os.Stderr
		output, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		delay := time.Duration(random.IntN(40_000)) * time.Microsecond
		killSoon := sync.OnceFunc(func() { time.AfterFunc(delay, func() { _ = child.Process.Kill() }) })
		// The delay runs from the start, which takes in the repair, or from some line of each kind.
		trigger := []string{"acknowledged", "cleaning", "acknowledged", "", "cleaning"}[kill%5]
		count := 1 + random.IntN(4)
		switch trigger {
		case "":
			killSoon()
		case "acknowledged":
			count *= cleanEvery
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			h.note(t, lines.Text())
			if strings.HasPrefix(lines.Text(), trigger) {
				if count--; count == 0 {
					killSoon()
				}
			}
		}
		if _ = child.Wait(); t.Failed() {
			t.Logf("after %d kills", kill)
		}
		if halfCleaned(t, dir) {
			cutShort++
		}
	}
	t.Logf("%v transactions; %d kills cut a cleaning short", h.acknowledged, cutShort)
	if !t.Failed() {
		h.checkFolder(t, dir)
	}
}

// halfCleaned reports whether a cleaning was rewriting or removing a partition's segments.
func halfCleaned(t *testing.T, dir string) bool {
	folders, err := filepath.Glob(filepath.Join(dir, partitionsDir, "*"))
	require.NoError(t, err)
	return slices.ContainsFunc(folders, func(folder string) bool {
		unfinished, _ := filepath.Glob(filepath.Join(folder, "*.dat.tmp"))
		var last snapshot
		require.NoError(t, readJSON(snapshotPath(folder), &last))
		return len(unfinished) > 0 || slices.ContainsFunc(last.Segments, func(s segment) bool {
			info, err := os.Stat(s.in(folder))
			return err != nil || info.Size() < s.Size
		})
	})
}

// A limit on the size of files stands in for a full disk.
func TestAFailedWriteLosesNothing(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh to limit the size of files")
	}
	for _, blocks := range []string{"4", "5", "6"} {
		dir, h := t.TempDir(), history{}
		var log strings.Builder
		child := exec.Command("sh", "-c", `ulimit -f "$0" && exec "$@"`, blocks, os.Args[0], "-child", dir)
		child.Stderr = &log
		output, _ := child.Output()
		if !strings.Contains(log.String(), "cannot write") {
			t.Fatalf("the broker went on: %s%s", output, &log)
		}
		for line := range strings.Lines(string(output)) {
			h.note(t, line)
		}
		h.checkFolder(t, dir)
	}
}

func (h *history) checkFolder(t *testing.T, dir string) {
	b := open(t, dir)
	counts, err := audit(t.Context(), b.client)
	require.NoError(t, err)
	topic, err := b.client.Describe(t.Context(), "log")
	require.NoError(t, err)
	h.note(t, fmt.Sprint("found ", topic.ID, " ", counts[0], counts[1], counts[2]))
	b.checkWithKcat(partitions * (counts[0] + counts[1] + counts[2]))
}

func (b running) checkWithKcat(records int) {
	if _, err := exec.LookPath("kcat"); err != nil {
		b.t.Log("kcat is not installed, so only this project's client has read the log")
		return
	}
	output, err := exec.CommandContext(b.t.Context(), "kcat", "-b", b.Address(), "-C", "-t", "log", "-e", "-q",
		"-X", "isolation.level=read_committed", "-f", "%p %s\n").Output()
	require.NoError(b.t, err)
	lines, distinct := 0, map[string]bool{}
	for line := range strings.Lines(string(output)) {
		lines, distinct[line] = lines+1, true
	}
	if lines != records || len(distinct) != records {
		b.t.Errorf("kcat read %d records, %d of them distinct; want %d", lines, len(distinct), records)
	}
}
