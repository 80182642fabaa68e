package cache

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCacheMatchesAMap(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		cache, twin := Cache{first: math.MaxUint32 - 500}, map[string][]byte{}
		for range 30_000 {
			name := strconv.Itoa(random.IntN(3 << (2 * seed)))
			value := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(1<<random.IntN(9)))
			if random.IntN(2000) == 0 {
				value = make([]byte, 2*chunkBytes)
			}
			require.Equal(t, twin[name], cache.Get(name))
			if random.IntN(3) == 0 {
				cache.Delete(name)
				delete(twin, name)
			} else {
				cache.Put(name, value, Marks{uint8(len(value))})
				twin[name] = value
			}
		}
		held := map[string][]byte{}
		for position, end := cache.Bounds(); position < end; position++ {
			name, value := cache.At(position)
			require.Equal(t, Marks{uint8(len(value))}, cache.Marks(position))
			if name != "" {
				held[name] = value
			}
		}
		require.Equal(t, twin, held)
		require.Equal(t, len(twin), cache.Len())
	}
}

func TestGrowingRecordsWasteBoundedRoom(t *testing.T) {
	const records, size = 20_000, 200
	var cache Cache
	for length := 20; length <= size; length += 20 {
		for i := range records {
			cache.Put(strconv.Itoa(i), make([]byte, length), Marks{})
		}
	}
	held := 0
	for _, c := range cache.heap.chunks {
		held += cap(c.bytes)
	}
	require.Less(t, held, records*size*3/2)
	require.InEpsilon(t, records*size, cache.Bytes(), 0.15)
}

// BenchmarkCache fills a cache and a map with a million records, and collects garbage five times.
func BenchmarkCache(b *testing.B) {
	fill := func(b *testing.B, put func(name string, value []byte)) {
		value := make([]byte, 150)
		for i := range 1_000_000 {
			put("task"+strconv.Itoa(i), value)
			if i%200_000 == 0 {
				runtime.GC()
			}
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapAlloc)/1e6, "heap-MB")
		runtime.KeepAlive(put)
	}
	b.Run("cache", func(b *testing.B) {
		for b.Loop() {
			var cache Cache
			fill(b, func(name string, value []byte) { cache.Put(name, value, Marks{}) })
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			cache := map[string][]byte{}
			fill(b, func(name string, value []byte) { cache[name] = bytes.Clone(value) })
		}
	})
}
