package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/harness"
)

// bench holds what the rows share.
type bench struct {
	options
	dir     string
	kafka   *kgo.Client
	admin   *kadm.Client
	streams *streamsJVM
	figures figures

	// The current run.
	row     string
	run     int    // from 1
	name    string // starts the name of every topic and group
	redis   *redisServer
	servers []*harness.Server
}

func newBench(o options) (*bench, error) {
	kafka, err := harness.NewProducer(o.Brokers)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "crowdstream-bench")
	if err != nil {
		return nil, err
	}
	return &bench{options: o, dir: dir, kafka: kafka, admin: kadm.NewClient(kafka)}, nil
}

func (b *bench) close() {
	if b.streams != nil {
		b.streams.Kill()
	}
	b.kafka.Close()
	os.RemoveAll(b.dir)
}

// measure runs a row once, under a fresh name and on a fresh Redis, then clears up after it.
func (b *bench) measure(ctx context.Context, r row) (err error) {
	b.row = r.name
	b.name = fmt.Sprintf("bench%d", time.Now().UnixMilli())
	if b.redis, err = b.startRedis(ctx); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	err = r.measure(b, limited)
	for _, s := range b.servers {
		_ = s.Stop(limited) // which writes its profile; the row may have stopped it already
		s.Kill()
	}
	b.servers = nil
	return errors.Join(err, b.redis.close(ctx), b.deleteTopics(ctx))
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) describe(w io.Writer) {
	model := runtime.GOARCH
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	fmt.Fprintf(w, "%d cores (%s), %s. Input is simulated, except in the row real. Rows: %s.\n", runtime.NumCPU(), model, runtime.Version(), strings.Join(b.Rows, ", "))
	fmt.Fprintf(w, "%d labels, %d views, %d file rows, %d videos, %d events for Python peers; %d shards, commits every %s.\n",
		b.Labels, b.Views, b.FileRows, b.Videos, b.Prefix, b.Shards, b.CommitInterval)
}
