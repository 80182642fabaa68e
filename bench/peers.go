package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

// streamsJVM runs Kafka Streams jobs one after another, so that all but the first find it warm.
type streamsJVM struct {
	*harness.Process
	commands io.Writer
	answers  *bufio.Reader
}

// warmStreams returns the JVM, at first after an untimed job as large as a timed one.
func (b *bench) warmStreams(ctx context.Context) (*streamsJVM, error) {
	if b.streams != nil {
		return b.streams, nil
	}
	target := filepath.Join(b.PeersDir, "streams", "target")
	cmd := exec.Command("java", "-XX:+UseParallelGC", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", target+"/classes:"+target+"/dependency/*",
		"MajorityVote", b.Brokers, b.path("streams"))
	commands, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	p, err := harness.Start(cmd)
	if err != nil {
		return nil, err
	}
	b.streams = &streamsJVM{p, commands, bufio.NewReader(answers)}

	_, _, err = b.streamsLabels(ctx, b.name+"-warm", b.CommitInterval)
	return b.streams, err
}

// streamsJob runs a majority vote on a topic for as long as during takes. Unless the labels are
// keyed by task, the job first repartitions them.
func (b *bench) streamsJob(ctx context.Context, name string, byTask bool, interval time.Duration, during func(system) error) error {
	jvm, err := b.warmStreams(ctx)
	if err != nil {
		return err
	}
	topic, err := b.createPeerTopics(ctx, name)
	if err != nil {
		return err
	}
	jvm.ResetPeak()
	fmt.Fprintln(jvm.commands, topic, name, interval.Milliseconds(), byTask)
	counted := topic
	if !byTask {
		counted = name + "-by-task-repartition"
	}
	if err = b.awaitMembers(ctx, name, runtime.NumCPU(), jvm.Process); err == nil {
		err = during(system{topic, b.committed(name, counted, jvm.Process), []*harness.Process{jvm.Process}})
	}
	fmt.Fprintln(jvm.commands)
	_, stopErr := jvm.answers.ReadString('\n')
	return errors.Join(err, stopErr, jvm.Alive())
}

// peerRun times a peer on the usual labels, and returns its peak resident size too.
type peerRun func(ctx context.Context, name string, interval time.Duration) (cost, float64, error)

// atBetterInterval runs a peer at the set commit interval, and at the one that crowdstream really
// kept. The peer's figures are those of the interval with the better median rate.
func (b *bench) atBetterInterval(ctx context.Context, peer subject, kept time.Duration, run peerRun) error {
	trials := []subject{peer + " at the set interval", peer + " at crowdstream's interval"}
	for i, interval := range []time.Duration{b.CommitInterval, kept} {
		took, resident, err := run(ctx, fmt.Sprintf("%s-%.1s%d", b.name, peer, i), interval)
		if err != nil {
			return err
		}
		b.figures.add(trials[i].its(commitInterval), float64(interval.Milliseconds()))
		b.figures.addCost(trials[i], took, resident)
	}
	b.figures.adoptFastest(peer, trials)
	return nil
}

// peerInput names the deployment whose labels topic a peer reads, as `send` fills it.
func peerInput(name string) string { return name + "-input" }

func (b *bench) createPeerTopics(ctx context.Context, name string) (input string, err error) {
	input = schemas.TopicLabels.In(peerInput(name))
	return input, errors.Join(b.createTopic(ctx, input), b.createTopic(ctx, schemas.TopicTaskResults.In(name)))
}

// peerWork primes a peer whose members have all joined, and times it.
func (b *bench) peerWork(ctx context.Context, name string, running system, input backlog) (cost, error) {
	if err := b.sendPrimer(ctx, peerInput(name), schemas.TopicLabels); err != nil {
		return cost{}, err
	}
	if err := drain(ctx, running.progress, 0, primerEvents); err != nil {
		return cost{}, err
	}
	return b.work(ctx, running, input)
}

func (b *bench) streamsLabels(ctx context.Context, name string, interval time.Duration) (cost, float64, error) {
	return b.timeStreams(ctx, name, keyed, interval, b.keyedLabels(peerInput(name), b.Labels))
}

func (b *bench) streamsUnkeyedLabels(ctx context.Context, name string, interval time.Duration) (cost, float64, error) {
	return b.timeStreams(ctx, name, !keyed, interval, b.unkeyedLabels(peerInput(name), b.Labels))
}

func (b *bench) timeStreams(ctx context.Context, name string, byTask bool, interval time.Duration, input backlog) (took cost, resident float64, err error) {
	err = b.streamsJob(ctx, name, byTask, interval, func(running system) error {
		if took, err = b.peerWork(ctx, name, running, input); err != nil {
			return err
		}
		resident = b.streams.PeakResident()
		return b.checkResults(ctx, name, input.events)
	})
	return took, resident, err
}

// quixLabels runs a process on each core.
func (b *bench) quixLabels(ctx context.Context, name string, interval time.Duration) (took cost, resident float64, err error) {
	var running system
	if running.topic, err = b.createPeerTopics(ctx, name); err != nil {
		return took, 0, err
	}
	for i := range min(runtime.NumCPU(), b.Shards) {
		p, err := harness.Start(b.python(ctx, "quix_vote.py", b.Brokers, running.topic, name,
			fmt.Sprint(interval.Milliseconds()), b.path(name+"-"+strconv.Itoa(i))))
		if err != nil {
			return took, 0, err
		}
		defer p.Kill()
		running.members = append(running.members, p)
	}
	if err := b.awaitMembers(ctx, name, len(running.members), running.members[0]); err != nil {
		return took, 0, err
	}
	running.progress = b.committed(name, running.topic, running.members...)
	// It commits the end of its input only after a poll of a second, so there is more than is timed.
	input := b.keyedLabels(peerInput(name), min(b.Prefix, b.Labels))
	input.events = (input.events + 1) / 2
	took, err = b.peerWork(ctx, name, running, input)
	for _, member := range running.members {
		resident += member.PeakResident()
	}
	return took, resident, err
}

// pythonFile records the rate of a script that handles a prefix of a file and prints its seconds.
func (b *bench) pythonFile(ctx context.Context, rate figure, script, file string) error {
	rows := min(b.Prefix, b.FileRows)
	cmd := b.python(ctx, script, file, strconv.Itoa(rows), b.path("peer.csv"))
	var out bytes.Buffer
	cmd.Stdout = &out
	if _, err := harness.Complete(cmd); err != nil {
		return err
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(out.String()), 64)
	if err == nil {
		b.figures.add(rate, float64(rows)/seconds)
	}
	return err
}

func (b *bench) python(ctx context.Context, script string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(b.PeersDir, ".venv", "bin", "python"),
		append([]string{filepath.Join(b.PeersDir, script)}, args...)...)
}
