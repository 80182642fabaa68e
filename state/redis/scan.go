package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
)

// A scanPlace is the meaning of a cursor: one of a level's hashes, and Redis's cursor in it.
type scanPlace struct {
	parts, part int
	cursor      uint64
}

const placeFormat = "%d-%d-%d"

func (p scanPlace) String() string {
	if p.parts == 1 {
		return strconv.FormatUint(p.cursor, 10)
	}
	return fmt.Sprintf(placeFormat, p.parts, p.part, p.cursor)
}

func parseCursor(cursor string) (p scanPlace, err error) {
	if position, err := strconv.ParseUint(cmp.Or(cursor, "0"), 10, 64); err == nil {
		return scanPlace{parts: 1, cursor: position}, nil
	}
	_, err = fmt.Sscanf(cursor, placeFormat, &p.parts, &p.part, &p.cursor)
	if err != nil || p.part < 0 || p.part >= p.parts || p.String() != cursor {
		return p, fmt.Errorf("%q is not a cursor", cursor)
	}
	return p, nil
}

// Scan goes through the old hashes and then the new, so it meets an entry that moves at least once.
func (s *shard) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	asked, err := parseCursor(cursor)
	if err != nil {
		return nil, "", err
	}
	ctx := context.Background()
	var route routing
	var at scanPlace
	var reply *goredis.ScanCmd
	err = s.readTables(ctx, func(tx goredis.Pipeliner, assumed *shape) []string {
		route = assumed.layouts.of(table).routing
		at = asked
		if !slices.Contains(route.levels(), at.parts) { // every entry has left that level
			at = scanPlace{parts: route.first()}
		}
		name := hashName(table, at.parts, at.part)
		reply = tx.HScan(ctx, s.key(name), at.cursor, "", int64(limit))
		return []string{name}
	})
	if err != nil {
		return nil, "", err
	}
	page, at.cursor = scanned(table, reply)
	switch {
	case at.cursor != 0:
	case at.part+1 < at.parts:
		at.part++
	case at.parts != route.parts:
		at = scanPlace{parts: route.parts}
	default:
		return page, "", nil
	}
	return page, at.String(), nil
}

func scanned(table string, reply *goredis.ScanCmd) (page []schemas.Entry, cursor uint64) {
	pairs, cursor := reply.Val()
	page = make([]schemas.Entry, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		page = append(page, schemas.Entry{Table: table, Key: pair[0], Value: []byte(pair[1])})
	}
	return page, cursor
}
