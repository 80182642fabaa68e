package redis

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Both scripts take the keys head, followed, begun and outbox, then the tables; and the owner,
// the previous number and the published number, then the head's field for the size of each hash.
// Numbers are compared as text, since Lua's are floats.

// verifyScript is the fence. MULTI does not roll back, so it also finds beforehand what could
// fail half way: a key of the wrong type. A table of the wrong size was deleted, evicted or
// edited. It returns the feed's sequence and whether anyone follows it.
var verifyScript = goredis.NewScript(`
local head = redis.call('HMGET', KEYS[1], 'owner', 'number', 'sequence')
if head[1] ~= ARGV[1] or (head[2] or '0') ~= ARGV[2] then
	return redis.error_reply('FENCED by another owner')
end
if not head[2] and redis.call('EXISTS', KEYS[3]) == 1 then
	return redis.error_reply('DAMAGED its head was deleted')
end
for i = 4, #KEYS do
	local expected = tonumber(redis.call('HGET', KEYS[1], ARGV[i]) or '0')
	local size = redis.call('HLEN', KEYS[i])
	if size ~= expected then
		return redis.error_reply('DAMAGED ' .. KEYS[i] .. ' has ' .. size .. ' entries in place of ' .. expected)
	end
end
return {tonumber(head[3] or '0'), redis.call('EXISTS', KEYS[2])}`)

// sealScript ends a commit: it drops published outboxes and records the sizes.
const sealScript = `
for _, number in ipairs(redis.call('HKEYS', KEYS[4])) do
	if #number < #ARGV[3] or (#number == #ARGV[3] and number <= ARGV[3]) then
		redis.call('HDEL', KEYS[4], number)
	end
end
for i = 4, #KEYS do
	redis.call('HSET', KEYS[1], ARGV[i], redis.call('HLEN', KEYS[i]))
end
return redis.call('SET', KEYS[3], 1)`

func (s *shard) scriptInput(owner string, previous, published uint64, tables []string) (keys []string, args []any) {
	keys = []string{s.headKey(), s.followedKey(), s.begunKey(), s.outboxKey()}
	args = []any{owner, previous, published, "outboxes"}
	for _, table := range tables {
		keys, args = append(keys, s.tableKey(table)), append(args, sizePrefix+table)
	}
	return keys, args
}

func (s *shard) verify(ctx context.Context, conn goredis.Scripter, owner string, previous uint64, tables []string) (feedState, error) {
	keys, args := s.scriptInput(owner, previous, 0, tables)
	reply, err := verifyScript.Run(ctx, conn, keys, args...).Int64Slice()
	if err != nil {
		return feedState{}, err
	}
	return feedState{sequence: uint64(reply[0]), followed: reply[1] == 1}, nil
}

// Commit uses WATCH and MULTI, which cost Redis far less for each entry than a script does.
func (s *shard) Commit(ctx context.Context, commit *state.Commit) error {
	checkpoint, err := json.Marshal(commit.Checkpoint)
	if err != nil {
		return err
	}
	writes := groupByTable(commit.Entries, commit.Shared)
	for _, table := range commit.Dropped {
		if writes[table] == nil {
			writes[table] = &tableWrites{}
		}
	}
	tables := slices.Collect(maps.Keys(writes))
	keys, args := s.scriptInput(commit.Owner, commit.Previous, commit.Checkpoint.Published, tables)
	// Followers write their key all the time.
	watched := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == s.followedKey() })
	apply := func(conn *goredis.Tx) error {
		feed, err := s.verify(ctx, conn, commit.Owner, commit.Previous, tables)
		if err != nil {
			return err
		}
		return firstCause(conn.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
			for _, table := range commit.Dropped {
				tx.Unlink(ctx, s.tableKey(table))
			}
			for table, changes := range writes {
				changes.queue(ctx, tx, s.tableKey(table))
			}
			if commit.Outbox != nil {
				tx.HSet(ctx, s.outboxKey(), strconv.FormatUint(commit.Checkpoint.Number, 10), commit.Outbox)
			}
			sequence := s.queueFeed(ctx, tx, feed, commit.Shared)
			tx.HSet(ctx, s.headKey(), "number", commit.Checkpoint.Number, "checkpoint", checkpoint, "sequence", sequence)
			tx.Eval(ctx, sealScript, keys, args...)
			return nil
		}))
	}
	return s.classify(s.use(func(client goredis.UniversalClient) error { return client.Watch(ctx, apply, watched...) }))
}

// firstCause looks behind EXECABORT, which only says that some command was refused.
func firstCause(commands []goredis.Cmder, err error) error {
	for _, command := range commands {
		if cause := command.Err(); cause != nil && !goredis.IsExecAbortError(cause) {
			return cause
		}
	}
	return err
}

// tableWrites holds the arguments of HSET and HDEL for one table.
type tableWrites struct {
	pairs   []any
	deleted []string
}

func groupByTable(lists ...[]schemas.Entry) map[string]*tableWrites {
	writes := map[string]*tableWrites{}
	for _, entries := range lists {
		for len(entries) > 0 {
			name, count := entries[0].Table, 1
			for count < len(entries) && entries[count].Table == name {
				count++
			}
			if writes[name] == nil {
				writes[name] = &tableWrites{}
			}
			writes[name].add(entries[:count])
			entries = entries[count:]
		}
	}
	return writes
}

func (w *tableWrites) add(entries []schemas.Entry) {
	w.pairs = slices.Grow(w.pairs, 2*len(entries))
	for i := range entries {
		if entry := &entries[i]; entry.Value == nil {
			w.deleted = append(w.deleted, entry.Key)
		} else {
			w.pairs = append(w.pairs, &entry.Key, entry.Value) // a pointer is boxed without allocating
		}
	}
}

func (w *tableWrites) queue(ctx context.Context, tx goredis.Pipeliner, key string) {
	const maxArguments = 8192
	for pairs := range slices.Chunk(w.pairs, maxArguments) {
		tx.HSet(ctx, key, pairs...)
	}
	for fields := range slices.Chunk(w.deleted, maxArguments) {
		tx.HDel(ctx, key, fields...)
	}
}
