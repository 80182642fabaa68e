package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

// transact is the fence. Its first round trip watches the head, reads it and runs the given reads.
// Its second runs what write queues, provided that the head has not changed. Every change to a
// shard changes its head, so whatever write reads through conn still holds by then.
func (s *shard) transact(ctx context.Context, owner string, previous uint64, read func(goredis.Pipeliner),
	write func(conn *goredis.Tx, tx goredis.Pipeliner, now glance) error,
) error {
	var look func() (glance, error)
	return s.watch(ctx, s.key(headName), func(tx goredis.Pipeliner) {
		look = s.queueGlance(ctx, tx)
		read(tx)
	}, func(conn *goredis.Tx, tx goredis.Pipeliner) error {
		now, err := look()
		switch {
		case now.owner != owner || cmp.Or(now.number, "0") != strconv.FormatUint(previous, 10):
			return state.ErrFenced
		case err != nil:
			return err
		case now.damage != "":
			return damageError(now.damage)
		}
		tx.HIncrBy(ctx, s.key(headName), "revision", 1)
		return write(conn, tx, now)
	})
}

// Commit uses MULTI, which costs Redis half as much for each entry as a script does.
func (s *shard) Commit(ctx context.Context, commit *state.Commit) error {
	checkpoint, err := json.Marshal(commit.Checkpoint)
	if err != nil {
		return err
	}
	var followed *goredis.IntCmd
	var outboxes *goredis.StringSliceCmd
	read := func(tx goredis.Pipeliner) {
		followed = tx.Exists(ctx, s.key(followedName))
		outboxes = tx.HKeys(ctx, s.key(outboxName))
		tx.HLen(ctx, s.key(headName)) // if the user may not, the scripts would take it for damage
	}
	write := func(conn *goredis.Tx, tx goredis.Pipeliner, now glance) error {
		sequence, err := strconv.ParseUint(cmp.Or(now.sequence, "0"), 10, 64)
		if err != nil {
			return damageError("its sequence is unreadable")
		}
		writes, err := s.plan(ctx, conn, commit, now.layouts)
		if err != nil {
			return err
		}
		check, record := s.sizeScripts(ctx, append(writes.touched, outboxName))
		_ = tx.Process(ctx, check) // only queues it
		_ = tx.BatchProcess(ctx, writes.commands...)
		s.queueOutbox(ctx, tx, commit, outboxes.Val())
		sequence = s.queueFeed(ctx, tx, feedState{sequence, followed.Val() == 1}, commit.Shared)
		tx.HSet(ctx, s.key(headName), "number", commit.Checkpoint.Number, "checkpoint", checkpoint, "sequence", sequence)
		tx.Set(ctx, s.key(begunName), 1, 0)
		return tx.Process(ctx, record)
	}
	return s.classify(s.transact(ctx, commit.Owner, commit.Previous, read, write))
}

func (s *shard) queueOutbox(ctx context.Context, tx goredis.Pipeliner, commit *state.Commit, stored []string) {
	published := []string{strconv.FormatUint(commit.Checkpoint.Published, 10)}
	for _, field := range stored {
		if number, err := strconv.ParseUint(field, 10, 64); err == nil && number < commit.Checkpoint.Published {
			published = append(published, field)
		}
	}
	tx.HDel(ctx, s.key(outboxName), published...)
	if commit.Outbox != nil {
		tx.HSet(ctx, s.key(outboxName), strconv.FormatUint(commit.Checkpoint.Number, 10), commit.Outbox)
	}
}

// firstCause looks behind EXECABORT, which only says that some command was refused.
func firstCause(commands []goredis.Cmder, err error) error {
	for _, command := range commands {
		if cause := command.Err(); cause != nil && !goredis.IsExecAbortError(cause) {
			return cause
		}
	}
	return err
}
