// Package redis keeps shards in Redis, Redis Cluster or Redis behind Sentinel.
//
// A shard's keys share the hash tag {NAME:PIPELINE:SHARD}, so one transaction can span them:
//
//	TAG:head         hash: format, owner, number, revision, checkpoint, sequence, and the sizes of
//	                 the outbox, the layouts and each sizes:N
//	TAG:begun        present from the first commit, to tell a deleted head from a new shard
//	TAG:t:TABLE      hash: one field for each entity
//	TAG:p:I/N:TABLE  hash: the Ith of N parts of a table that outgrew one hash
//	TAG:layouts      hash: for each such table, its number of parts and how far its split has come
//	TAG:sizes:N      hash: the sizes of one in 64 of the tables' hashes
//	TAG:outbox       hash: minibatch number to its unpublished outputs
//	TAG:feed:N       the Nth change to shared entries, kept for a few seconds
//	TAG:followed     present while another instance reads the feed
package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Store implements state.Store.
type Store struct {
	*link
	address string
	name    string
	// hashBytes is the size at which a table's hashes are split.
	hashBytes int
}

// Open connects to Redis, and refuses one that may evict the named deployment's keys.
func Open(ctx context.Context, config Config, name string) (*Store, error) {
	if strings.ContainsAny(name, `*?[]\{}:`) {
		return nil, fmt.Errorf("%q cannot begin a key, since it would match other deployments' keys", name)
	}
	client, address, err := connect(config)
	if err != nil {
		return nil, err
	}
	s := &Store{
		link:      &link{config: config, current: client, primaryDue: time.Now().Add(time.Minute)},
		address:   address,
		name:      name,
		hashBytes: defaultHashBytes,
	}
	if err := s.eachMaster(ctx, checkEviction); err != nil {
		return nil, errors.Join(s.unusable(err), s.Close())
	}
	return s, nil
}

// checkEviction reads INFO because hosted services often disable CONFIG. Where that is refused too,
// the sizes that every read and commit checks still notice an eviction, though only afterwards.
func checkEviction(ctx context.Context, node goredis.Cmdable) error {
	info := node.InfoMap(ctx)
	if replied(info.Err(), refusedCommand...) {
		return nil
	}
	policy := info.Item("Memory", "maxmemory_policy")
	if strings.HasPrefix(policy, "allkeys") && info.Item("Memory", "maxmemory") != "0" {
		return fmt.Errorf("its maxmemory-policy is %s, which drops keys silently: set it to noeviction", policy)
	}
	return info.Err()
}

// Shard implements state.Store.
func (s *Store) Shard(pipeline schemas.Topic, number int) state.Shard {
	lastShape := &atomic.Pointer[shape]{}
	lastShape.Store(&shape{})
	tag := fmt.Sprintf("{%s:%s:%d}", s.name, pipeline, number)
	return &shard{Store: s, tag: tag, neverSplit: documented[pipeline], lastShape: lastShape}
}

// CheckClear implements state.Store. It does what Clear does, to a key that does not exist.
func (s *Store) CheckClear(ctx context.Context) error {
	absent := fmt.Sprintf("{%s:%s:0}:absent", s.name, schemas.TopicLabels)
	return s.failure(s.eachMaster(ctx, func(ctx context.Context, node goredis.Cmdable) error {
		if err := node.Scan(ctx, 0, absent, 1).Err(); err != nil {
			return err
		}
		err := node.Unlink(ctx, absent).Err()
		if isCluster(s.client()) && goredis.HasErrorPrefix(err, "MOVED") {
			return nil // a node redirects only what the user may do
		}
		return err
	}))
}

// Clear implements state.Store.
func (s *Store) Clear(ctx context.Context) error {
	return s.failure(s.eachMaster(ctx, func(ctx context.Context, node goredis.Cmdable) error {
		keys := node.Scan(ctx, 0, "{"+s.name+":*}:*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			if err := node.Unlink(ctx, key).Err(); err != nil {
				return err
			}
		}
		return keys.Err()
	}))
}
