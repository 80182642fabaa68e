package redis

import (
	"context"
	"maps"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

func (s *shard) Claim(ctx context.Context, owner string) (state.Head, error) {
	// Nothing may be written to state of a newer format.
	if _, err := s.Head(ctx); err != nil {
		return state.Head{}, err
	}
	var reply *goredis.SliceCmd
	var begun *goredis.IntCmd
	var look func() (glance, error)
	err := s.use(func(client goredis.UniversalClient) error {
		return firstCause(client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
			tx.HSet(ctx, s.key(headName), "format", state.Format, "owner", owner)
			reply = tx.HMGet(ctx, s.key(headName), headFields...)
			begun = tx.Exists(ctx, s.key(begunName))
			look = s.queueGlance(ctx, tx)
			return nil
		}))
	})
	if err != nil {
		return state.Head{}, s.classify(err)
	}
	head, err := s.parseHead(reply)
	if err != nil {
		return head, err
	}
	now, err := look()
	switch {
	case err != nil:
	case now.number == "" && begun.Val() == 1:
		err = damageError("its head was deleted")
	case now.formatOne:
		err = s.moveSizes(ctx, owner, head.Checkpoint.Number)
	}
	if err != nil {
		return head, s.classify(err)
	}
	return head, s.readBy(owner).audit(ctx, func(string) {})
}

// moveSizes takes the sizes that format 1 recorded out of the head, right or wrong.
func (s *shard) moveSizes(ctx context.Context, owner string, number uint64) error {
	var head *goredis.MapStringStringCmd
	read := func(tx goredis.Pipeliner) { head = tx.HGetAll(ctx, s.key(headName)) }
	return s.transact(ctx, owner, number, read, func(_ *goredis.Tx, tx goredis.Pipeliner, _ glance) error {
		counts := map[string]int{}
		for field, size := range head.Val() {
			table, isTable := strings.CutPrefix(field, formatOnePrefix)
			if !isTable && field != "outboxes" {
				continue
			}
			tx.HDel(ctx, s.key(headName), field)
			switch name := hashName(table, 1, 0); {
			case size == "0":
			case isTable:
				tx.HSet(ctx, s.key(recorderOf(name)), name, size)
				counts[recorderOf(name)]++
			default:
				tx.HSet(ctx, s.key(headName), outboxName, size)
			}
		}
		for recorder, count := range counts {
			tx.HSet(ctx, s.key(headName), recorder, count)
		}
		return nil
	})
}

func recorderOf(name string) string { return sizeHashNames[partOf(name, sizeHashes)] }

// audit checks the size of every hash, and visits the table of each. It goes a few thousand at a
// time, so that Redis serves others meanwhile.
func (s *shard) audit(ctx context.Context, visit func(table string)) error {
	const pageSize = 64
	unchecked := append([]string{outboxName}, sizeHashNames...)
	cursors := map[string]uint64{headName: 0}
	for _, recorder := range sizeHashNames {
		cursors[recorder] = 0
	}
	for len(unchecked)+len(cursors) > 0 {
		pages := map[string]*goredis.ScanCmd{}
		err := s.readTables(ctx, func(tx goredis.Pipeliner, _ *shape) []string {
			for recorder, cursor := range cursors {
				pages[recorder] = tx.HScan(ctx, s.key(recorder), cursor, "", pageSize)
			}
			return unchecked
		})
		if err != nil {
			return err
		}
		unchecked = nil
		for recorder, reply := range pages {
			pairs, cursor := reply.Val()
			cursors[recorder] = cursor
			for pair := range slices.Chunk(pairs, 2) {
				name := pair[0]
				if table, found := strings.CutPrefix(name, formatOnePrefix); found && pair[1] != "0" {
					name = hashName(table, 1, 0)
				}
				if table, isTable := tableOf(name); isTable {
					visit(table)
					unchecked = append(unchecked, name)
				}
			}
		}
		maps.DeleteFunc(cursors, func(_ string, cursor uint64) bool { return cursor == 0 })
	}
	return nil
}

func (s *shard) TableNames(ctx context.Context) ([]string, error) {
	tables := map[string]bool{}
	if err := s.audit(ctx, func(table string) { tables[table] = true }); err != nil {
		return nil, err
	}
	// A split may have moved a table from hashes not yet seen to ones already passed.
	for table := range s.lastShape.Load().layouts {
		tables[table] = true
	}
	return slices.Sorted(maps.Keys(tables)), nil
}
