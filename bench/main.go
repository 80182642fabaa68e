// Command bench measures the crowdstream binary, alone or beside its peers. See README.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Rows  []string `env:"BENCH_ROWS" default:"${rows}" enum:"${rows}" help:"Rows to measure, of ${rows}."`
	Peers bool     `help:"Measure the peers too."`
	Runs  int      `default:"3" help:"Times to repeat each row."`

	Labels   int     `default:"5000000" help:"Labels sent through Kafka."`
	Views    int     `default:"2000000" help:"Views sent through Kafka."`
	FileRows int     `default:"2000000" help:"Rows for infer and score, and labels for HTTP ingest."`
	Videos   int     `default:"100000" help:"Videos in the catalogue."`
	Prefix   int     `default:"1000000" help:"Events given to crowd-kit and River. Quix Streams gets half as many."`
	Requests int     `default:"1000" help:"Requests to each query route."`
	Scale    float64 `default:"1" help:"Multiplies the size of every input."`

	OpenTasks      int           `default:"10000" help:"Tasks that collect labels at one time."`
	Shards         int           `default:"4" help:"Shards, and partitions for every system."`
	CommitInterval time.Duration `default:"100ms" help:"The commit interval that every system is set to."`
	LatencyRate    int           `help:"Labels a second in the latency row (default: half of Kafka Streams' measured rate, else 100000)."`
	Window         time.Duration `default:"5s" help:"How long latency and idle CPU are observed, and memory is given to shrink."`
	Timeout        time.Duration `default:"10m" help:"Limit on one run of one row."`

	Binary      string `default:"bin/crowdstream" type:"existingfile" help:"The binary to measure."`
	PeersDir    string `default:"bench/peers" type:"path" help:"Where the peers are installed."`
	Brokers     string `env:"TEST_KAFKA_BROKERS" required:"" help:"Kafka's address."`
	ServicesDir string `env:"SERVICES_DIR" required:"" help:"Where scripts/services.sh keeps the brokers' process ids."`
	RedisServer string `env:"REDIS_SERVER" default:"redis-server" help:"The program that is started afresh for each run."`
	Data        string `default:"../shared/data/crowd" type:"path" help:"A folder of real sets, each a SET/labels.csv."`
	Profiles    string `type:"path" placeholder:"DIR" help:"Write a CPU profile of serve in each run, as DIR/ROW-RUN.prof."`
}

func (o *options) Validate() error {
	for _, size := range []*int{&o.Labels, &o.Views, &o.FileRows, &o.Videos, &o.Prefix, &o.Requests} {
		if *size = int(float64(*size) * o.Scale); *size < 1 {
			return errors.New("every size must be at least 1")
		}
	}
	return nil
}

type row struct {
	name    string
	measure func(*bench, context.Context) error
}

// The latency row follows the labels row, whose Kafka Streams rate sets its pace.
var rows = []row{
	{"labels", (*bench).labels},
	{"unkeyed", (*bench).unkeyed},
	{"views", (*bench).views},
	{"latency", (*bench).latency},
	{"infer", (*bench).infer},
	{"score", (*bench).score},
	{"queries", (*bench).queries},
	{"ingest", (*bench).ingest},
	{"tenth", (*bench).tenth},
	{"driver", (*bench).driver},
	{"shards", (*bench).manyShards},
	{"projects", (*bench).smallProjects},
	{"workers", (*bench).oneOffWorkers},
	{"classes", (*bench).manyClasses},
	{"task", (*bench).hugeTask},
	{"task-quarters", (*bench).hugeTaskByQuarters},
	{"real", (*bench).realData},
	{"idle-projects", (*bench).idleProjects},
}

// errSkipped ends a row whose input is absent. The report says so, and the benchmark does not fail.
var errSkipped = errors.New("skipped")

func main() {
	log.SetFlags(log.Ltime)
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	var o options
	parser := kong.Parse(&o, kong.Vars{"rows": strings.Join(names, ",")})
	parser.FatalIfErrorf(run(o))
}

// run goes on after a failed row, so that one fault does not cost the other figures.
func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(o)
	if err != nil {
		return err
	}
	defer b.close()

	if o.Peers {
		if err := b.measure(ctx, row{"warm-up", (*bench).warmBroker}); err != nil {
			return fmt.Errorf("warming the broker: %w", err)
		}
	}
	var failures, skips []error
	for _, r := range rows {
		for b.run = 1; b.run <= o.Runs && slices.Contains(o.Rows, r.name) && ctx.Err() == nil; b.run++ {
			log.Printf("%s, run %d of %d", r.name, b.run, o.Runs)
			err := b.measure(ctx, r)
			if err == nil {
				continue
			}
			err = fmt.Errorf("row %s: %w", r.name, err)
			log.Print(err)
			if errors.Is(err, errSkipped) {
				skips = append(skips, err)
			} else {
				failures = append(failures, err)
			}
			break
		}
	}
	b.describe(os.Stdout)
	for _, skip := range skips {
		fmt.Println(skip)
	}
	b.figures.print(os.Stdout)
	return errors.Join(failures...)
}
