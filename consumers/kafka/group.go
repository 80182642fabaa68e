package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupConfig describes a consumer group that hands out shards.
type GroupConfig struct {
	ID string
	// Topics are what the shards read. The first has one partition for each shard, and in all
	// of them partition p belongs to shard p mod shards.
	Topics []string
	// SessionTimeout is how long a silent member keeps its shards.
	SessionTimeout time.Duration
}

// Group is this process's membership of a consumer group.
type Group struct {
	client *Client
	config GroupConfig
	// memberID belongs to Run.
	memberID   string
	generation atomic.Pointer[generation]
}

// generation is one assignment of the shards.
type generation struct {
	holding
	memberID string
	// dealt is set if this member made the assignment: the number of partitions of each topic.
	dealt map[string]int
}

const (
	heartbeatInterval = time.Second
	// courtesyTimeout bounds the requests that nothing depends on.
	courtesyTimeout = 3 * time.Second
)

// Group returns a membership that has not joined yet.
func (c *Client) Group(config GroupConfig) *Group {
	g := &Group{client: c, config: config}
	g.generation.Store(&generation{})
	return g
}

func (g *Group) coordinator() route { return groupCoordinator(g.config.ID) }

// Run stays in the group until the context ends, and reports each assignment. The shards'
// work is not tied to a generation, so a long restore or a rebalance stops nothing.
func (g *Group) Run(ctx context.Context, assigned func(shards []int)) error {
	defer g.leave(ctx)
	for {
		joined, err := g.join(ctx)
		if err == nil {
			g.generation.Store(joined)
			assigned(slices.Clone(joined.Shards))
			err = g.stay(ctx, joined)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil, isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.MemberIDRequired):
		case errors.Is(err, kerr.UnknownMemberID):
			g.memberID = ""
		case errors.Is(err, kerr.InvalidSessionTimeout):
			return fmt.Errorf("the brokers refuse a --session-timeout of %s: "+
				"see their group.min.session.timeout.ms and group.max.session.timeout.ms", g.config.SessionTimeout)
		case errors.Is(err, kerr.InconsistentGroupProtocol):
			g.client.warn("waiting for instances of an earlier release, or other consumers, to leave the consumer group", "group", g.config.ID)
			Sleep(ctx, heartbeatInterval)
		case isAny(err, ErrUnavailable, ErrNoTopic):
			g.client.warn("cannot join the consumer group", "group", g.config.ID, "error", err)
			Sleep(ctx, heartbeatInterval)
		default:
			return err
		}
	}
}

func (g *Group) join(ctx context.Context) (*generation, error) {
	partitions, err := g.countPartitions(ctx)
	if err != nil {
		return nil, err
	}
	timeout := int32(g.config.SessionTimeout.Milliseconds())
	join := &kmsg.JoinGroupRequest{
		Group: g.config.ID, MemberID: g.memberID, SessionTimeoutMillis: timeout, RebalanceTimeoutMillis: timeout, ProtocolType: protocolType,
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: subscription(g.config.Topics, g.generation.Load().holding)}},
	}
	joined := &generation{}
	sync := &kmsg.SyncGroupRequest{Group: g.config.ID, ProtocolType: new(protocolType), Protocol: new(protocolName)}
	what := "joining group " + g.config.ID
	err = call(ctx, g.client, what, g.coordinator(), join, func(reply *kmsg.JoinGroupResponse) error {
		g.memberID = cmp.Or(reply.MemberID, g.memberID)
		joined.Generation = reply.Generation
		if reply.ErrorCode == 0 && reply.LeaderID == reply.MemberID {
			joined.dealt = partitions
			sync.GroupAssignment = assign(reply.Members, g.config.Topics, partitions)
		}
		return errorOf(reply.ErrorCode)
	})
	if err != nil {
		return nil, err
	}
	joined.memberID = g.memberID
	sync.MemberID = g.memberID
	sync.Generation = joined.Generation
	return joined, call(ctx, g.client, what, g.coordinator(), sync, func(reply *kmsg.SyncGroupResponse) (err error) {
		if err = errorOf(reply.ErrorCode); err == nil {
			joined.Shards, err = shardsIn(reply.MemberAssignment, g.config.Topics[0])
		}
		return err
	})
}

func (g *Group) countPartitions(ctx context.Context) (map[string]int, error) {
	partitions := map[string]int{}
	for _, name := range g.config.Topics {
		topic, err := g.client.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		partitions[name] = topic.Partitions
	}
	return partitions, nil
}

// stay sends heartbeats until it is time to join again. It returns nil if that is because the
// assignment lacks partitions that have since been added.
func (g *Group) stay(ctx context.Context, joined *generation) error {
	for beats := 1; Sleep(ctx, heartbeatInterval); beats++ {
		if err := g.heartbeat(ctx, joined); err != nil && !mayPass(err) {
			return err
		}
		const beatsBetweenCounts = 5
		if joined.dealt != nil && beats%beatsBetweenCounts == 0 && g.outgrown(ctx, joined.dealt) {
			break
		}
	}
	return nil
}

// outgrown gives up soon, so as not to hold up the next heartbeat.
func (g *Group) outgrown(ctx context.Context, dealt map[string]int) bool {
	ctx, cancel := context.WithTimeout(ctx, heartbeatInterval)
	defer cancel()
	partitions, err := g.countPartitions(ctx)
	return err == nil && !maps.Equal(partitions, dealt)
}

func (g *Group) heartbeat(ctx context.Context, joined *generation) error {
	request := &kmsg.HeartbeatRequest{Group: g.config.ID, Generation: joined.Generation, MemberID: joined.memberID}
	return call(ctx, g.client, "staying in group "+g.config.ID, g.coordinator(), request, func(reply *kmsg.HeartbeatResponse) error {
		return errorOf(reply.ErrorCode)
	})
}

// leave saves the others from waiting for the session to time out.
func (g *Group) leave(ctx context.Context) {
	if g.memberID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), courtesyTimeout)
	defer cancel()
	request := &kmsg.LeaveGroupRequest{Group: g.config.ID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: g.memberID}}}
	_ = ask(ctx, g.client, g.coordinator(), request, func(*kmsg.LeaveGroupResponse) error { return nil })
}

// Holds asks the coordinator whether the shard is this member's at this moment. An instance
// that wakes from a pause still has its old assignment, and must not claim by it.
func (g *Group) Holds(ctx context.Context, shard int) bool {
	joined := g.generation.Load()
	return slices.Contains(joined.Shards, shard) && g.heartbeat(ctx, joined) == nil
}
