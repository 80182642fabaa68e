package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

func (s *shard) Owned(owner string) state.Tables {
	return &shard{Store: s.Store, tag: s.tag, reader: owner}
}

// readTable runs a command and then checks the fence: a token is claimed only once, so one that is
// still there was there before. It also checks the table's size, since an evicted table reads as
// an empty one. MULTI would fail while memory is full, so the size is judged only if no commit
// came in between. There is no context; the client's own timeouts bound the call.
func (s *shard) readTable(table string, queue func(ctx context.Context, tx goredis.Pipeliner)) error {
	ctx := context.Background()
	var before, after *goredis.SliceCmd
	var size *goredis.IntCmd
	fields := []string{"owner", sizePrefix + table, "number"}
	err := s.read(ctx, func(tx goredis.Pipeliner) {
		queue(ctx, tx)
		before = tx.HMGet(ctx, s.headKey(), fields...)
		size = tx.HLen(ctx, s.tableKey(table))
		after = tx.HMGet(ctx, s.headKey(), fields...)
	})
	if err != nil {
		return s.classify(err)
	}
	head := after.Val()
	if s.reader != "" && head[0] != s.reader {
		return state.ErrFenced
	}
	expected := cmp.Or(string(valueOf(head[1])), "0")
	if slices.Equal(before.Val(), head) && strconv.FormatInt(size.Val(), 10) != expected {
		return s.damaged(fmt.Sprintf("%s has %d entries in place of %s", s.tableKey(table), size.Val(), expected))
	}
	return nil
}

func (s *shard) Get(table string, keys []string) ([][]byte, error) {
	const maxFields = 8192
	values := make([][]byte, 0, len(keys))
	for fields := range slices.Chunk(keys, maxFields) {
		var replies *goredis.SliceCmd
		err := s.readTable(table, func(ctx context.Context, tx goredis.Pipeliner) {
			replies = tx.HMGet(ctx, s.tableKey(table), fields...)
		})
		if err != nil {
			return nil, err
		}
		for _, reply := range replies.Val() {
			values = append(values, valueOf(reply))
		}
	}
	return values, nil
}

func (s *shard) GetAll(lookups []schemas.Lookup) (err error) {
	for i := 0; i < len(lookups) && err == nil; i++ {
		lookups[i].Values, err = s.Get(lookups[i].Table, lookups[i].Keys)
	}
	return err
}

func (s *shard) TableNames(ctx context.Context) (names []string, err error) {
	var head *goredis.MapStringStringCmd
	if err := s.read(ctx, func(tx goredis.Pipeliner) { head = tx.HGetAll(ctx, s.headKey()) }); err != nil {
		return nil, s.classify(err)
	}
	for field, size := range head.Val() {
		if table, found := strings.CutPrefix(field, sizePrefix); found && size != "0" {
			names = append(names, table)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (s *shard) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	position, err := strconv.ParseUint(cmp.Or(cursor, "0"), 10, 64)
	if err != nil {
		return nil, "", fmt.Errorf("%q is not a cursor", cursor)
	}
	var reply *goredis.ScanCmd
	err = s.readTable(table, func(ctx context.Context, tx goredis.Pipeliner) {
		reply = tx.HScan(ctx, s.tableKey(table), position, "", int64(limit))
	})
	if err != nil {
		return nil, "", err
	}
	pairs, position := reply.Val()
	page = make([]schemas.Entry, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		page = append(page, schemas.Entry{Table: table, Key: pair[0], Value: []byte(pair[1])})
	}
	if position != 0 {
		next = strconv.FormatUint(position, 10)
	}
	return page, next, nil
}

func valueOf(reply any) []byte {
	if text, found := reply.(string); found {
		return []byte(text)
	}
	return nil
}
