package service

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceGC keeps garbage to a fifth of a large heap, in place of Go's doubling, until ctx ends.
// The models' memory has few pointers, so a collection is cheap. GOGC overrides it.
func PaceGC(ctx context.Context) {
	const leastRoom, leastPercent, mostPercent = 32 << 20, 20, 400
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*leastRoom/max(live[0].Value.Uint64(), 1), leastPercent), mostPercent)))
	// This runs again after each collection. A timer would let a heap that has just grown be
	// multiplied by the percentage of a small one.
	runtime.AddCleanup(new(*byte), PaceGC, ctx)
}
