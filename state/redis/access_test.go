//go:build integration

package redis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

const limitedUser = "limited:" + password + "@"

// addUser lets the limited user do everything but what the rules take away.
func (s server) addUser(t *testing.T, rules ...string) {
	t.Helper()
	require.NoError(t, s.ACLSetUser(t.Context(), "limited", append([]string{"on", ">" + password, "~*", "+@all"}, rules...)...).Err())
}

func TestAUserWithoutDangerousCommands(t *testing.T) {
	server := startServer(t, "")
	server.addUser(t, "-@dangerous")
	runSuite(t, Config{URL: limitedUser + server.address})
}

func TestPermanentErrorsDoNotPass(t *testing.T) {
	server := startServer(t, "")
	for _, rule := range []string{"-hset", "-hdel", "-hlen", "-watch", "-multi", "-exec", "-@scripting", "resetkeys"} {
		server.addUser(t)
		s, owner := written(t, limitedUser+server.address)
		server.addUser(t, rule)
		expectPermanent(t, owner.Try(storetest.Write("second")), "cannot use Redis at "+server.address)
		server.addUser(t)
		storetest.Claim(t, s) // a refusal is not taken for damage
	}

	server.addUser(t)
	s, _ := written(t, limitedUser+server.address)
	server.addUser(t, "resetpass", ">changed")
	require.NoError(t, server.ClientKillByFilter(t.Context(), "USER", "limited").Err())
	_, err := s.Head(t.Context())
	expectPermanent(t, err, "WRONGPASS")

	s = newShard(t, Config{URL: startServer(t, "rename-command HKEYS \"\"\nrename-command INFO \"\"").address})
	expectPermanent(t, storetest.Claim(t, s).Try(storetest.Write("first")), "unknown command")
}

func TestCheckClearFailsWhereClearWould(t *testing.T) {
	server := startServer(t, "")
	server.addUser(t)
	s, owner := written(t, limitedUser+server.address)
	require.NoError(t, s.CheckClear(t.Context()))
	for _, command := range []string{"scan", "unlink"} {
		server.addUser(t, "-"+command)
		expectPermanent(t, s.CheckClear(t.Context()), "NOPERM", command)
	}
	owner.Expect(1, "first")

	server.addUser(t)
	server.demote(t)
	err := s.CheckClear(t.Context())
	expectError(t, err, "READONLY")
	require.ErrorIs(t, err, state.ErrUnavailable)
}
