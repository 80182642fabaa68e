package redis

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

// Parts of the replies that waiting does not change. Redis wraps them in others inside a script
// or a transaction. Any other failure may pass: proxies and hosted services have their own.
var (
	refusedCommand = []string{"NOPERM", "unknown command", "unknown subcommand", "Unknown Redis command", "Unknown command",
		"ACL failure", "The user executing the script"}
	refusedClient = []string{"WRONGPASS", "NOAUTH", "DENIED", "AUTH <password> called without", "DB index is out of range",
		"SELECT is not allowed", "cluster support disabled"}
)

func replied(err error, parts ...string) bool {
	reply, ok := errors.AsType[goredis.Error](err)
	return ok && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(reply.Error(), part) })
}

// failure names the server, and marks an error as state.ErrUnavailable unless it is permanent.
func (s *Store) failure(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return nil
	case untrusted, replied(err, refusedCommand...), replied(err, refusedClient...):
		return s.unusable(err)
	case goredis.HasErrorPrefix(err, "MOVED") && !isCluster(s.client()):
		return s.unusable(fmt.Errorf("it is a node of a cluster, so add +cluster to the URL's scheme: %w", err))
	case goredis.IsReadOnlyError(err) && !s.sawPrimary.Load() && time.Now().After(s.primaryDue):
		return s.unusable(fmt.Errorf("it is a replica, so give the primary's address: %w", err))
	case replied(err, "OOM "):
		err = fmt.Errorf("its memory is full, so input waits in Kafka: %w", err)
	}
	return fmt.Errorf("%w: Redis at %s: %w", state.ErrUnavailable, s.address, err)
}

func (s *Store) unusable(err error) error {
	return fmt.Errorf("cannot use Redis at %s: %w", s.address, err)
}

// damageError says how a shard's keys differ from what was stored.
type damageError string

func (e damageError) Error() string { return string(e) }

// classify is failure for a shard, which can also be fenced, or damaged for good.
func (s *shard) classify(err error) error {
	cause, isDamage := errors.AsType[damageError](err)
	switch {
	case errors.Is(err, goredis.TxFailedErr), errors.Is(err, state.ErrFenced):
		return state.ErrFenced
	case isDamage:
		return s.damaged(string(cause))
	case goredis.HasErrorPrefix(err, "DAMAGED"), replied(err, "WRONGTYPE"):
		return s.damaged(strings.TrimPrefix(err.Error(), "DAMAGED "))
	}
	return s.failure(err)
}

func (s *shard) damaged(cause string) error {
	return fmt.Errorf("shard %s in Redis at %s is damaged (%s): restore a backup, or delete the keys %s:* to rebuild it from Kafka; "+
		"if nobody changed them, check that maxmemory-policy is noeviction", s.tag, s.address, cause, s.tag)
}
