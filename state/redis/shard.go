package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

type shard struct {
	*Store
	tag string
	// reader, if set, is the owner that table reads are fenced by.
	reader string
}

func (s *shard) headKey() string              { return s.tag + ":head" }
func (s *shard) begunKey() string             { return s.tag + ":begun" }
func (s *shard) outboxKey() string            { return s.tag + ":outbox" }
func (s *shard) tableKey(table string) string { return s.tag + ":t:" + table }

const sizePrefix = "size:"

var headFields = []string{"format", "owner", "checkpoint", "sequence"}

func (s *shard) Head(ctx context.Context) (state.Head, error) {
	var reply *goredis.SliceCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) { reply = tx.HMGet(ctx, s.headKey(), headFields...) })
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

func (s *shard) Claim(ctx context.Context, owner string) (state.Head, error) {
	// Nothing may be written to state of a newer format.
	if _, err := s.Head(ctx); err != nil {
		return state.Head{}, err
	}
	var reply *goredis.SliceCmd
	var fields *goredis.StringSliceCmd
	err := s.use(func(client goredis.UniversalClient) error {
		return firstCause(client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
			tx.HSet(ctx, s.headKey(), "format", state.Format, "owner", owner)
			reply = tx.HMGet(ctx, s.headKey(), headFields...)
			fields = tx.HKeys(ctx, s.headKey())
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
	var tables []string
	for _, field := range fields.Val() {
		if table, found := strings.CutPrefix(field, sizePrefix); found {
			tables = append(tables, table)
		}
	}
	_, err = s.verify(ctx, s.client(), owner, head.Checkpoint.Number, tables)
	return head, s.classify(err)
}

func (s *shard) Outboxes(ctx context.Context, after uint64) ([]state.Outbox, error) {
	var stored *goredis.MapStringStringCmd
	err := s.read(ctx, func(tx goredis.Pipeliner) { stored = tx.HGetAll(ctx, s.outboxKey()) })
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
