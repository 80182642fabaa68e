package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDrainSeesTheLastCommitSoon(t *testing.T) {
	for _, commits := range []int{1, 3, 10, 100} {
		synctest.Test(t, func(t *testing.T) {
			const interval, each = 365 * time.Millisecond, 56_000
			began := time.Now() // by a simulated clock
			require.NoError(t, drain(t.Context(), func(context.Context) (int, error) {
				return 1000 + each*int(time.Since(began)/interval), nil
			}, 1000, 1000+commits*each))
			require.InEpsilon(t, time.Duration(commits)*interval, time.Since(began), 0.04)
		})
	}
}

func TestAPeerHasTheFiguresOfItsFasterInterval(t *testing.T) {
	var f figures
	trials := []subject{"short", "long"}
	for _, seconds := range [][2]int{{1, 2}, {4, 2}, {4, 2}} {
		for i, trial := range trials {
			f.addCost(trial, cost{events: 100, elapsed: time.Duration(seconds[i]) * time.Second}, float64(i+1)*megabyte)
		}
		f.adoptFastest(streams, trials)
	}
	require.Equal(t, []float64{50, 50, 50}, f.values[streamsRate])
	require.Equal(t, []float64{2, 2, 2}, f.values[streams.its(peakMemory)])
}

func TestRealSetsRepeatUnderNewNames(t *testing.T) {
	file := filepath.Join(t.TempDir(), "labels.csv")
	require.NoError(t, os.WriteFile(file, []byte("task,worker,label\nt,a,1\nt,a,0\nt,b,0\n"), 0o644))
	job, err := repeatedSets([]string{file})
	require.NoError(t, err)
	set := filepath.Base(filepath.Dir(file))
	require.Equal(t, []label{
		{set + "-0", set + "-0-t", "a", "1"}, {set + "-0", set + "-0-t", "b", "0"}, {set + "-1", set + "-1-t", "a", "1"},
	}, job(3))
}

func TestALabelWaitsForTheFirstResultThatCountsIt(t *testing.T) {
	labels := []label{{Task: "a"}, {Task: "a"}, {Task: "unfollowed"}, {Task: "a"}}
	w := newWaits(labels, func(i int) time.Duration { return latencyWarmUp + time.Duration(i-1)*time.Second })
	observe := func(result string, after time.Duration) bool {
		done, err := w.observe([]byte(result), latencyWarmUp+after)
		require.NoError(t, err)
		return done
	}
	require.False(t, observe(`{"task":"a","labels":2}`, time.Second))
	require.False(t, observe(`{"task":"a","labels":2}`, 2*time.Second))
	require.False(t, observe(`{"task":"unfollowed","labels":1}`, 3*time.Second))
	require.True(t, observe(`{"task":"a","labels":3}`, 5*time.Second))
	require.Equal(t, []float64{1000, 3000}, w.millis, "the first label was due during the warm-up")
}

func TestTargetsAreJudgedOnMedians(t *testing.T) {
	var f figures
	for _, rate := range []float64{900, 100, 300} {
		f.add(labelsRate, rate)
	}
	f.add(streamsRate, 200)
	f.add(redisPerLabel, 50)
	var report strings.Builder
	f.print(&report)
	require.Contains(t, report.String(), "| Labels, times Kafka Streams | 1.50 | at least 2 | **missed** |")
	require.Contains(t, report.String(), "| Bytes a label in Redis | 50.00 | at most 60 | met |")
	require.NotContains(t, report.String(), "Quix")
}
