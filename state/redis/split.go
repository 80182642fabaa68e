package redis

import (
	"context"
	"math/rand/v2"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
)

// A table is one hash until that outgrows the limit. Then it is spread over 16 times as many, so
// that by the next split only one entry in 16 has ever moved. From that commit on, writes go to
// the new hashes, and each commit also moves some entries that are left in the old.
const (
	// defaultHashBytes is a quarter of the largest key that some hosted services will move.
	defaultHashBytes = 64 << 20
	// entryOverhead is about what Redis adds to an entry's key and value.
	entryOverhead = 64
)

// documented lists the tables that outside readers find by their keys, and that are never split.
var documented = map[schemas.Topic][]string{schemas.TopicSessions: {"users", "videos"}}

// splitScript starts a split if a sample says that a hash is too large. It leaves out the largest
// entry, lest one outlier stand for thousands. A hash far over the limit, as format 1 may have
// left, is split 256 ways. Its keys are the layouts and the hash; its arguments are the table,
// its number of parts, the limit and the overhead of an entry.
const splitScript = `
local sample, total, largest = redis.call('HRANDFIELD', KEYS[2], 64), 0, 0
if #sample < 2 then
	return 0
end
for _, field in ipairs(sample) do
	local bytes = #field + redis.call('HSTRLEN', KEYS[2], field) + tonumber(ARGV[4])
	total, largest = total + bytes, math.max(largest, bytes)
end
local mean, parts = math.ceil((total - largest) / (#sample - 1)), tonumber(ARGV[2])
local fullness = mean * redis.call('HLEN', KEYS[2]) / tonumber(ARGV[3])
if fullness <= 1 then
	return 0
end
local ways = fullness < 4 and 16 or 256
return redis.call('HSET', KEYS[1], ARGV[1], string.format('%d %d 0 0 %d', parts * ways, parts, mean))`

// forgetScript removes the layout of an empty table. Its keys are the layouts and the table's hashes.
const forgetScript = `
for i = 2, #KEYS do
	if redis.call('EXISTS', KEYS[i]) == 1 then
		return 0
	end
end
return redis.call('HDEL', KEYS[1], ARGV[1])`

// reshape follows a table's writes, and changes its layout if they filled or emptied it.
func (w *writes) reshape(ctx context.Context, c change, route routing) {
	switch {
	case c.puts == 0 && route.parts > 1:
		keys := []any{w.key(layoutsName)}
		for _, name := range route.hashes(c.table) {
			keys = append(keys, w.key(name))
		}
		w.commands = append(w.commands, eval(ctx, forgetScript, keys, c.table))
	case route.old > 0, route.parts > maxParts/256, slices.Contains(w.neverSplit, c.table):
	// Chance stands in for a count of bytes, which would have to be kept for every table.
	case rand.IntN(w.hashBytes/64) < c.bytes:
		keys := []any{w.key(layoutsName), w.key(hashName(c.table, route.parts, rand.IntN(route.parts)))}
		w.commands = append(w.commands, eval(ctx, splitScript, keys, c.table, route.parts, w.hashBytes, entryOverhead))
	}
}

// A move is a page of the old hash that a split is emptying, and that hash's size.
type move struct {
	page *goredis.ScanCmd
	size *goredis.IntCmd
}

// readMoves reads half a byte for each that is written, so that a split is over well before the next
// is due. It costs a round trip only while one is under way.
func (s *shard) readMoves(ctx context.Context, conn *goredis.Tx, changes []change, stored layouts) (map[string]move, error) {
	const leastMoved = 16
	moves := map[string]move{}
	return moves, firstCause(conn.Pipelined(ctx, func(tx goredis.Pipeliner) error {
		for _, c := range changes {
			if l := stored[c.table]; l.old > 0 && !c.dropped {
				key, count := s.key(hashName(c.table, l.old, l.drained)), max(c.bytes/2/l.entrySize, leastMoved)
				moves[c.table] = move{tx.HScan(ctx, key, l.cursor, "", int64(count)), tx.HLen(ctx, key)}
			}
		}
		return nil
	}))
}

// move goes before the commit's own writes to the table, which then override it.
func (w *writes) move(ctx context.Context, table string, l layout, m move) layout {
	page, cursor := scanned(table, m.page)
	moved := change{table: table}
	moved.add(page)
	w.write(ctx, moved, l.routing)
	// A cursor means nothing after a restart or a failover, so only the size tells that a hash is empty.
	l.cursor = cursor
	if m.size.Val() == 0 {
		// If it was evicted, this is the last chance to notice.
		w.touched = append(w.touched, hashName(table, l.old, l.drained))
		l.drained++
		l.cursor = 0
	}
	if l.drained >= l.old {
		l.old = 0
		l.drained = 0
	}
	w.do(ctx, "hset", w.key(layoutsName), table, l.String())
	return l
}
