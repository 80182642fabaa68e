package redis

import (
	"context"
	"crypto/rand"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

func expectDamaged(t *testing.T, s *shard) {
	t.Helper()
	for range 2 {
		_, err := s.Claim(t.Context(), rand.Text())
		expectPermanent(t, err, "damaged", s.tag, s.address)
	}
}

func TestAnEvictedTableIsNotReadAsEmpty(t *testing.T) {
	for _, evicted := range [][]string{{"t:own"}, {"t:own", recorderOf("t:own")}} {
		s, owner := written(t, anyServer(t))
		for _, name := range evicted {
			require.NoError(t, s.client().Del(t.Context(), s.key(name)).Err())
		}
		_, err := s.Owned(owner.Token).Get("own", []string{"key"})
		expectPermanent(t, err, "damaged", "noeviction")
		_, _, err = s.Scan("own", "", 10)
		expectPermanent(t, err, "damaged", "noeviction")
		_, err = s.TableNames(t.Context())
		expectPermanent(t, err, "damaged", "noeviction")
	}
}

// A commit that rewrites a lost entry restores the table's size, and must not hide the loss.
func TestDamageIsNoticedAndNeverHidden(t *testing.T) {
	for name, damage := range map[string][]string{
		"a deleted table":             {"DEL", "t:shared"},
		"a deleted entry":             {"HDEL", "t:shared", "key"},
		"an added entry":              {"HSET", "t:shared", "x", "y"},
		"a deleted outbox":            {"DEL", outboxName},
		"a deleted head":              {"DEL", headName},
		"deleted sizes":               {"DEL", recorderOf("t:shared")},
		"an edited size":              {"HSET", recorderOf("t:shared"), "t:shared", "one"},
		"an unreadable layout":        {"HSET", layoutsName, "own", "0 0"},
		"an added layout":             {"HSET", layoutsName, "own", "16 0 0 0 1"},
		"a table of the wrong type":   {"SET", "t:shared", "x"},
		"an outbox of the wrong type": {"SET", outboxName, "x"},
		"a head of the wrong type":    {"SET", headName, "x"},
		"sizes of the wrong type":     {"SET", recorderOf("t:shared"), "x"},
	} {
		t.Run(name, func(t *testing.T) {
			url := anyServer(t)
			for _, commitFirst := range []bool{false, true} {
				s, owner := written(t, url)
				command := []any{damage[0], s.key(damage[1])}
				for _, arg := range damage[2:] {
					command = append(command, arg)
				}
				require.NoError(t, s.client().Do(t.Context(), command...).Err())
				if commitFirst {
					err := owner.Try(storetest.Write("second"))
					require.Error(t, err)
					require.NotErrorIs(t, err, state.ErrUnavailable)
				}
				expectDamaged(t, s)
			}
		})
	}
}

// beforePipeline runs once, before the first pipeline that begins with the named command.
type beforePipeline struct {
	command string
	run     func()
}

func (*beforePipeline) DialHook(next goredis.DialHook) goredis.DialHook          { return next }
func (*beforePipeline) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook { return next }

func (h *beforePipeline) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return func(ctx context.Context, commands []goredis.Cmder) error {
		if commands[0].Name() == h.command {
			h.command = ""
			h.run()
		}
		return next(ctx, commands)
	}
}

func TestAnEvictionDuringACommitIsNoticed(t *testing.T) {
	s, owner := written(t, anyServer(t))
	s.client().AddHook(&beforePipeline{"multi", func() { s.client().Del(t.Context(), s.key("t:own")) }})
	expectPermanent(t, owner.Try(storetest.Write("second")), "t:own has 0 entries in place of 1")
	expectDamaged(t, s)
}

func TestAClaimDuringACommitFencesIt(t *testing.T) {
	s, owner := written(t, anyServer(t))
	s.client().AddHook(&beforePipeline{"multi", func() { storetest.Claim(t, s) }})
	require.ErrorIs(t, owner.Try(storetest.Write("second")), state.ErrFenced)
	owner.Expect(1, "first")
}

// formatOne returns a shard as format 1 stored it, after one Write of "value".
func formatOne(t *testing.T) *shard {
	s := newShard(t, Config{URL: anyServer(t)})
	for key, fields := range map[string][]any{
		"head": {
			"format", 1, "owner", "old", "number", 1, "checkpoint", `{"number":1}`, "sequence", 1,
			"outboxes", 1, "size:own", 1, "size:shared", 1, "size:emptied", 0,
		},
		"t:own": {"key", "value"}, "t:shared": {"key", "value"}, "outbox": {1, "value"},
	} {
		require.NoError(t, s.client().HSet(t.Context(), "{"+s.name+":labels:0}:"+key, fields...).Err())
	}
	return s
}

func TestFormatOneIsRead(t *testing.T) {
	s := formatOne(t)
	for range 2 { // before the first claim, and after it
		(&storetest.Owner{Shard: s, T: t}).Expect(1, "value")
		names, err := s.TableNames(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"own", "shared"}, names)
		storetest.Claim(t, s)
	}
	require.NotContains(t, s.client().HKeys(t.Context(), s.key(headName)).String(), formatOnePrefix)
	owner := storetest.Claim(t, s)
	owner.Must(storetest.Write("second"))
	owner.Expect(2, "second")
}

func TestDamageToFormatOneIsNoticed(t *testing.T) {
	s := formatOne(t)
	require.NoError(t, s.client().Del(t.Context(), s.key("t:own")).Err())
	_, err := s.Get("own", []string{"key"})
	expectPermanent(t, err, "damaged")
	expectDamaged(t, s)
}
