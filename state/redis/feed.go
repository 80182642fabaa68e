package redis

import (
	"context"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// The feed lets other instances mirror shared entries without reading whole tables. It is
// only a short cut: a follower that finds a gap reads the tables.
const (
	feedLifetime = 10 * time.Second
	maxFeedRun   = 1024
)

type feedState struct {
	sequence uint64
	followed bool
}

func (s *shard) feedKey(sequence uint64) string {
	return s.key("feed:" + strconv.FormatUint(sequence, 10))
}

// queueFeed returns the sequence after these changes.
func (s *shard) queueFeed(ctx context.Context, tx goredis.Pipeliner, feed feedState, shared []schemas.Entry) uint64 {
	if len(shared) == 0 {
		return feed.sequence
	}
	key := s.feedKey(feed.sequence + 1)
	if !feed.followed {
		tx.Del(ctx, key) // in case the sequence went back
		return feed.sequence + 1
	}
	var changes []byte
	for _, entry := range shared {
		changes = schemas.AppendFrame(schemas.AppendFrame(schemas.AppendFrame(changes, entry.Table), entry.Key), entry.Value)
	}
	tx.Set(ctx, key, changes, feedLifetime)
	return feed.sequence + 1
}

func (s *shard) Follow(ctx context.Context, since state.Head) (state.Head, []schemas.Entry, error) {
	var reply *goredis.SliceCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) {
		tx.Set(ctx, s.key(followedName), 1, feedLifetime)
		reply = tx.HMGet(ctx, s.key(headName), headFields...)
	})
	// A Redis that is full, or cannot save, refuses the SET and can still be read.
	if err != nil && (reply.Err() != nil || !replied(err, "OOM ", "MISCONF", "NOREPLICAS")) {
		return state.Head{}, nil, s.classify(err)
	}
	head, err := s.parseHead(reply)
	switch {
	case err != nil:
		return head, nil, err
	case !head.Continues(since) || head.Sequence-since.Sequence > maxFeedRun:
		return head, nil, state.ErrGap
	case head.Sequence == since.Sequence:
		return head, nil, nil
	}
	entries, err := s.readFeed(ctx, since.Sequence+1, head.Sequence)
	return head, entries, err
}

func (s *shard) readFeed(ctx context.Context, first, last uint64) ([]schemas.Entry, error) {
	var keys []string
	for sequence := first; sequence <= last; sequence++ {
		keys = append(keys, s.feedKey(sequence))
	}
	var replies *goredis.SliceCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) { replies = tx.MGet(ctx, keys...) })
	if err != nil {
		return nil, s.classify(err)
	}
	var entries []schemas.Entry
	for _, reply := range replies.Val() {
		changes := schemas.FrameReader{Rest: valueOf(reply)}
		if !changes.More() {
			return nil, state.ErrGap
		}
		for changes.More() {
			entry := schemas.Entry{Table: string(changes.Bytes()), Key: string(changes.Bytes())}
			if value := changes.Bytes(); len(value) > 0 {
				entry.Value = value
			}
			entries = append(entries, entry)
		}
		if changes.Err != nil {
			return nil, state.ErrGap
		}
	}
	return entries, nil
}
