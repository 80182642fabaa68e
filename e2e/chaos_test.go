//go:build chaos

package e2e

import (
	"flag"
	"regexp"
	"slices"
	"testing"
	"time"
)

var onlyFlag = flag.String("only", "", "a regular expression; only the faults whose names match it strike")

// plan says how often each fault strikes. Kills go on until enough events have been sent.
type plan struct {
	events, perSecond int
	faults            []fault
}

func times(count int, faults ...fault) []fault { return slices.Repeat(faults, count) }

func TestChaos(t *testing.T) {
	full := plan{events: 2_000_000, perSecond: 10_000, faults: slices.Concat(
		times(50, kill), times(5, pause), times(3, join, cut), times(2, rewindRedis, fillRedis),
		times(1, rollKafka, crashKafka, restartRedis, switchRedis),
		outages([]harm{killed, frozen}, leader, groupCoordinator, transactionCoordinator, bootstrap),
		outages([]harm{wiped}, leader))}
	short := plan{events: 100_000, perSecond: 3000, faults: slices.Concat(
		times(2, kill), times(1, pause, join, cut, rewindRedis, fillRedis, switchRedis),
		outages([]harm{frozen}, bootstrap), outages([]harm{wiped}, leader))}
	p := full
	if testing.Short() {
		p = short
	}
	if *onlyFlag != "" {
		p.events = 0
		p.faults = slices.DeleteFunc(p.faults, func(f fault) bool { return !regexp.MustCompile(*onlyFlag).MatchString(f.name) })
	}

	s := newStorm(t, binary)
	s.random.Shuffle(len(p.faults), func(i, j int) { p.faults[i], p.faults[j] = p.faults[j], p.faults[i] })
	must(t, s.createTopicsShortHanded())
	s.startAll(3)
	stopFeeding, began, struck := s.feed(p.perSecond), time.Now(), map[string]int{}
	for i := 0; i < len(p.faults) || s.sent.Load() < int64(p.events); i++ {
		if i == len(p.faults) {
			p.faults = append(p.faults, kill)
		}
		f := p.faults[i]
		t.Logf("%3.0f s, %7d events: %s", time.Since(began).Seconds(), s.sent.Load(), f.name)
		must(t, s.strike(f, i+1 < len(p.faults) && p.faults[i+1].name == kill.name))
		struck[f.name]++
	}
	stopFeeding()
	t.Logf("%3.0f s: struck %v", time.Since(began).Seconds(), struck)

	want, got := s.verify()
	var records int64
	for _, count := range want.records {
		records += count
	}
	if records != s.sent.Load() {
		t.Errorf("the input topics hold %d records, and %d were sent", records, s.sent.Load())
	}
	t.Logf("exact: %d records, %d tasks, %d answers, %d workers, %d scores, %d repeated views, %d erased users, %d dead letters",
		records, len(got.tasks), len(want.answers), len(got.workers), len(got.scores), want.repeats, len(want.erasedUsers), len(want.deadLetters))
	t.Logf("on the way, %d shards were restored, %d rebuilt, and %d fenced in Redis",
		s.logged("restored the shard"), s.logged("rebuilt the state"), s.logged("claimed by another instance"))
}
