package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

type shard struct {
	*Store
	tag string
	// reader, if set, is the owner that table reads are fenced by.
	reader     string
	neverSplit []string
	lastShape  *atomic.Pointer[shape]
}

// These name a shard's keys, less its tag.
const (
	headName     = "head"
	begunName    = "begun"
	outboxName   = "outbox"
	layoutsName  = "layouts"
	followedName = "followed"
)

func (s *shard) key(name string) string { return s.tag + ":" + name }

var headFields = []string{"format", "owner", "checkpoint", "sequence"}

func (s *shard) Head(ctx context.Context) (state.Head, error) {
	var reply *goredis.SliceCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) { reply = tx.HMGet(ctx, s.key(headName), headFields...) })
	if err != nil {
		return state.Head{}, s.classify(err)
	}
	return s.parseHead(reply)
}

func (s *shard) parseHead(reply *goredis.SliceCmd) (head state.Head, err error) {
	var stored struct {
		Format     int    `redis:"format"`
		Owner      string `redis:"owner"`
		Checkpoint string `redis:"checkpoint"`
		Sequence   uint64 `redis:"sequence"`
	}
	// The format is scanned first, so it is known even if a newer one changed the other fields.
	scanErr := reply.Scan(&stored)
	if err := state.CheckFormat(stored.Format); err != nil {
		return head, s.unusable(err)
	}
	if scanErr != nil {
		return head, s.damaged(scanErr.Error())
	}
	head = state.Head{Owner: stored.Owner, Sequence: stored.Sequence}
	if err := json.Unmarshal([]byte(cmp.Or(stored.Checkpoint, "{}")), &head.Checkpoint); err != nil {
		return head, s.damaged("its checkpoint is unreadable")
	}
	return head, nil
}

func (s *shard) Outboxes(ctx context.Context, after uint64) ([]state.Outbox, error) {
	var stored *goredis.MapStringStringCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) { stored = tx.HGetAll(ctx, s.key(outboxName)) })
	if err != nil {
		return nil, s.classify(err)
	}
	var outboxes []state.Outbox
	for field, data := range stored.Val() {
		number, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return nil, s.damaged("an outbox has no number")
		}
		if number > after {
			outboxes = append(outboxes, state.Outbox{Number: number, Data: []byte(data)})
		}
	}
	slices.SortFunc(outboxes, func(a, b state.Outbox) int { return cmp.Compare(a.Number, b.Number) })
	return outboxes, nil
}
