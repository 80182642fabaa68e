package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// A change is what one commit does to one table.
type change struct {
	table   string
	dropped bool
	runs    [][]schemas.Entry
	// puts counts the entries that are not deletions, and bytes is about what they take in Redis.
	puts, bytes int
}

func changesOf(commit *state.Commit) []change {
	var changes []change
	indexes := map[string]int{}
	of := func(table string) *change {
		i, found := indexes[table]
		if !found {
			i = len(changes)
			indexes[table] = i
			changes = append(changes, change{table: table})
		}
		return &changes[i]
	}
	for _, table := range commit.Dropped {
		of(table).dropped = true
	}
	for _, entries := range [][]schemas.Entry{commit.Entries, commit.Shared} {
		for run := range state.ByTable(entries) {
			of(run[0].Table).add(run)
		}
	}
	return changes
}

func (c *change) add(run []schemas.Entry) {
	c.runs = append(c.runs, run)
	for i := range run {
		if run[i].Value != nil {
			c.puts++
			c.bytes += len(run[i].Key) + len(run[i].Value) + entryOverhead
		}
	}
}

// writes collects a commit's commands on tables, and the names of the hashes that they touch.
type writes struct {
	*shard
	commands []goredis.Cmder
	touched  []string
}

func (s *shard) plan(ctx context.Context, conn *goredis.Tx, commit *state.Commit, stored layouts) (*writes, error) {
	w := &writes{shard: s}
	changes := changesOf(commit)
	moves, err := s.readMoves(ctx, conn, changes, stored)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		l := stored.of(c.table)
		if c.dropped {
			w.drop(ctx, c.table, l.routing)
			l = layouts(nil).of(c.table)
		}
		if m, found := moves[c.table]; found {
			l = w.move(ctx, c.table, l, m)
		}
		w.write(ctx, c, l.routing)
		w.reshape(ctx, c, l.routing)
	}
	return w, nil
}

func (w *writes) do(ctx context.Context, args ...any) {
	w.commands = append(w.commands, goredis.NewIntCmd(ctx, args...))
}

// drop leaves freeing the memory to another of Redis's threads.
func (w *writes) drop(ctx context.Context, table string, route routing) {
	for _, name := range route.hashes(table) {
		w.touched = append(w.touched, name)
		w.do(ctx, "unlink", w.key(name))
	}
	if route.parts > 1 {
		w.do(ctx, "hdel", w.key(layoutsName), table)
	}
}

// A blob becomes an argument without being copied to the heap, as a slice would be.
type blob []byte

func (b *blob) MarshalBinary() ([]byte, error) { return *b, nil }

// write sends entries to the table's new hashes, and takes them out of the old.
func (w *writes) write(ctx context.Context, c change, route routing) {
	sets := level{verb: "hset", table: c.table, parts: route.parts, room: 2 * c.puts / route.parts}
	deletes := level{verb: "hdel", table: c.table, parts: route.parts}
	leaves := level{verb: "hdel", table: c.table, parts: route.old}
	for _, run := range c.runs {
		for i := range run {
			entry := &run[i]
			if route.old > 0 {
				w.add(ctx, &leaves, entry.Key, &entry.Key)
			}
			if entry.Value == nil {
				w.add(ctx, &deletes, entry.Key, &entry.Key)
			} else {
				w.add(ctx, &sets, entry.Key, &entry.Key, (*blob)(&entry.Value))
			}
		}
	}
	for _, args := range slices.Concat(leaves.open, deletes.open, sets.open) {
		if args != nil {
			w.do(ctx, args...)
		}
	}
}

// A level holds an unfinished command for each of a table's old or new hashes.
type level struct {
	verb, table string
	parts       int
	// room is the number of arguments that each hash can expect.
	room int
	open [][]any
}

func (w *writes) add(ctx context.Context, l *level, key string, args ...any) {
	if l.open == nil {
		l.open = make([][]any, l.parts)
	}
	part := partOf(key, l.parts)
	command := &l.open[part]
	if *command == nil {
		name := hashName(l.table, l.parts, part)
		w.touched = append(w.touched, name)
		*command = append(make([]any, 0, min(2+l.room+l.room/4, maxArguments)), l.verb, w.key(name))
	}
	*command = append(*command, args...)
	if len(*command) >= maxArguments {
		w.do(ctx, *command...)
		*command = nil
	}
}
