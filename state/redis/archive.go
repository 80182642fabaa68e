package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// maxArguments bounds one command, for proxies and for the sake of Redis's other clients.
const maxArguments = 8192

func (s *shard) Owned(owner string) state.Tables { return s.readBy(owner) }

func (s *shard) readBy(owner string) *shard {
	owned := *s
	owned.reader = owner
	return &owned
}

func (s *shard) Get(table string, keys []string) ([][]byte, error) {
	lookups := []schemas.Lookup{{Table: table, Keys: keys}}
	err := s.GetAll(lookups)
	return lookups[0].Values, err
}

// A fetch is one command's share of a lookup.
type fetch struct {
	lookup *schemas.Lookup
	// places holds the index of each of its keys in the lookup.
	places []int
	reply  *goredis.SliceCmd
}

// GetAll has no context; the client's own timeouts bound the call.
func (s *shard) GetAll(lookups []schemas.Lookup) error {
	ctx := context.Background()
	var fetches []fetch
	err := s.readTables(ctx, func(tx goredis.Pipeliner, assumed *shape) (names []string) {
		fetches = fetches[:0]
		for i := range lookups {
			lookup := &lookups[i]
			for _, parts := range assumed.layouts.of(lookup.Table).levels() {
				for part, places := range placesByPart(lookup.Keys, parts) {
					for chunk := range slices.Chunk(places, maxArguments) {
						name := hashName(lookup.Table, parts, part)
						names = append(names, name)
						fetches = append(fetches, fetch{lookup, chunk, queueGet(ctx, tx, s.key(name), pick(lookup.Keys, chunk))})
					}
				}
			}
		}
		return names
	})
	if err != nil {
		return err
	}
	for i := range lookups {
		lookups[i].Values = make([][]byte, len(lookups[i].Keys))
	}
	for _, f := range fetches {
		for i, reply := range f.reply.Val() {
			if reply != nil {
				f.lookup.Values[f.places[i]] = valueOf(reply)
			}
		}
	}
	return nil
}

func placesByPart(keys []string, parts int) [][]int {
	places := make([][]int, parts)
	for i, key := range keys {
		part := partOf(key, parts)
		if places[part] == nil {
			places[part] = make([]int, 0, len(keys)/parts)
		}
		places[part] = append(places[part], i)
	}
	return places
}

func pick(keys []string, places []int) []string {
	picked := make([]string, len(places))
	for i, place := range places {
		picked[i] = keys[place]
	}
	return picked
}
