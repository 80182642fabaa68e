package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"
)

// A hash that was deleted or evicted reads as an empty one, so each has its size recorded in another.
// The tables' sizes are spread over the hashes sizes:N, and the head has the sizes of everything else.
// A size of zero is not recorded.
const sizeHashes = 64

// formatOnePrefix begins the fields of the head in which format 1 had every table's size.
const formatOnePrefix = "size:"

var sizeHashNames = func() (names []string) {
	for i := range sizeHashes {
		names = append(names, "sizes:"+strconv.Itoa(i))
	}
	return names
}()

// A sizeGroup lists hashes whose sizes one hash records.
type sizeGroup struct {
	recorder string
	names    []string
}

// groupSizes covers the named hashes, the layouts and whatever records their sizes. The head comes last.
func groupSizes(names []string) (groups []sizeGroup) {
	const maxGroup = 1000 // Lua's unpack stops at 8,000 values
	var tables [sizeHashes][]string
	inHead := []string{layoutsName}
	for _, name := range names {
		if _, isTable := tableOf(name); isTable {
			i := partOf(name, sizeHashes)
			tables[i] = append(tables[i], name)
		} else {
			inHead = append(inHead, name)
		}
	}
	for i := range tables {
		if len(tables[i]) == 0 {
			continue
		}
		inHead = append(inHead, sizeHashNames[i])
		for chunk := range slices.Chunk(tables[i], maxGroup) {
			groups = append(groups, sizeGroup{sizeHashNames[i], chunk})
		}
	}
	return append(groups, sizeGroup{headName, inHead})
}

// sizeCheck holds the replies that give some hashes' recorded and real sizes.
type sizeCheck struct {
	names    []string
	recorded []*goredis.SliceCmd
	found    []*goredis.IntCmd
}

func (s *shard) queueSizes(ctx context.Context, tx goredis.Pipeliner, names []string, formatOne bool) (check sizeCheck) {
	queue := func(recorder string, names, fields []string) {
		check.names = append(check.names, names...)
		check.recorded = append(check.recorded, queueGet(ctx, tx, s.key(recorder), fields))
		for _, name := range names {
			check.found = append(check.found, tx.HLen(ctx, s.key(name)))
		}
	}
	if !formatOne {
		for _, group := range groupSizes(names) {
			queue(group.recorder, group.names, group.names)
		}
		return check
	}
	for i, name := range names {
		if table, isTable := tableOf(name); isTable {
			queue(headName, names[i:i+1], []string{formatOnePrefix + table})
		}
	}
	return check
}

func (c sizeCheck) judge(s *shard) error {
	i := 0
	for _, reply := range c.recorded {
		for _, recorded := range reply.Val() {
			text, _ := recorded.(string)
			if want, size := cmp.Or(text, "0"), c.found[i].Val(); strconv.FormatInt(size, 10) != want {
				return damageError(fmt.Sprintf("%s has %d entries in place of %s", s.key(c.names[i]), size, want))
			}
			i++
		}
	}
	return nil
}

// eachGroup begins the scripts that a commit runs before and after its writes. Their keys are
// each group's recorder and then its hashes. Their arguments say where a key's name begins,
// and then how many hashes each group has.
const eachGroup = `
local call, first, from = redis.call, 1, tonumber(ARGV[1])
for group = 2, #ARGV do
	local recorder, names = KEYS[first], {}
	for i = 1, tonumber(ARGV[group]) do
		names[i] = string.sub(KEYS[first + i], from)
	end`

// checkScript runs inside the transaction, since a hash may be evicted at any moment before, and
// WATCH takes quadratic time in its keys. It cannot stop the writes that follow and hide the
// damage, so it leaves the cause in the head for good.
const checkScript = eachGroup + `
	local recorded = redis.pcall('HMGET', recorder, unpack(names))
	for i = 1, #names do
		local size = redis.pcall('HLEN', KEYS[first + i])
		if size ~= tonumber(recorded[i] or 0) then
			local cause = KEYS[first + i] .. ' is not a hash'
			if type(size) == 'number' then
				cause = KEYS[first + i] .. ' has ' .. size .. ' entries in place of ' .. (recorded[i] or 0)
			end
			call('HSET', string.sub(recorder, 1, from - 1) .. 'head', 'damaged', cause)
			return redis.error_reply('DAMAGED ' .. cause)
		end
	end
	first = first + #names + 1
end
return 1`

// recordScript runs after the writes. Redis keeps a hash of up to 512 short values as a list, which
// is slow to search for many names, until it has once held a long one.
const recordScript = eachGroup + `
	if #names >= 16 then
		call('HSET', recorder, '', string.rep(' ', 65))
		call('HDEL', recorder, '')
	end
	local sizes, count = {}, 0
	for i = 1, #names do
		local size = call('HLEN', KEYS[first + i])
		if size == 0 then
			call('HDEL', recorder, names[i])
		else
			sizes[count + 1], sizes[count + 2] = names[i], string.format('%d', size)
			count = count + 2
		end
	end
	if count > 0 then
		call('HSET', recorder, unpack(sizes))
	end
	first = first + #names + 1
end
return 1`

// sizeScripts returns the commands that go before and after writes to the named hashes.
func (s *shard) sizeScripts(ctx context.Context, names []string) (check, record goredis.Cmder) {
	groups := groupSizes(names)
	keys, counts := make([]any, 0, len(names)+2*len(groups)), []any{len(s.key("")) + 1}
	for _, group := range groups {
		keys = append(keys, s.key(group.recorder))
		for _, name := range group.names {
			keys = append(keys, s.key(name))
		}
		counts = append(counts, len(group.names))
	}
	return eval(ctx, checkScript, keys, counts...), eval(ctx, recordScript, keys, counts...)
}

// eval sends the whole script, since a transaction cannot recover from NOSCRIPT.
func eval(ctx context.Context, script string, keys []any, args ...any) goredis.Cmder {
	return goredis.NewCmd(ctx, slices.Concat([]any{"eval", script, len(keys)}, keys, args)...)
}
