//go:build integration && unix

package redis

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/state/storetest"
)

// BenchmarkStore reports CPU time on both sides, which a busy machine distorts less than the clock.
func BenchmarkStore(b *testing.B) {
	server := startServer(b, "appendonly yes\nauto-aof-rewrite-percentage 0\nsave \"\"")
	store, err := Open(b.Context(), Config{URL: server.address}, "bench")
	require.NoError(b, err)
	defer store.Close()
	milliseconds := func() (inRedis, here float64) {
		for _, item := range []string{"used_cpu_user", "used_cpu_sys"} {
			seconds, err := strconv.ParseFloat(server.InfoMap(b.Context(), "cpu").Item("CPU", item), 64)
			require.NoError(b, err)
			inRedis += 1000 * seconds
		}
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return inRedis, float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
	}
	storetest.Bench(b, store, func(b *testing.B) func() {
		redisBefore, clientBefore := milliseconds()
		return func() {
			redisAfter, clientAfter := milliseconds()
			b.ReportMetric((redisAfter-redisBefore)/float64(b.N), "redis-ms/op")
			b.ReportMetric((clientAfter-clientBefore)/float64(b.N), "client-ms/op")
		}
	})
}
