package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

type member struct {
	*Group
	latest atomic.Pointer[[]int]
	leave  func()
}

func (b broker) join(group string, topics ...string) *member {
	m := &member{Group: b.Group(GroupConfig{ID: group, Topics: topics, SessionTimeout: 10 * time.Second})}
	m.latest.Store(new([]int))
	ctx, cancel := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := m.Run(ctx, func(shards []int) { m.latest.Store(&shards) }); err != nil {
			b.t.Error(err)
		}
	})
	m.leave = func() { cancel(); running.Wait() }
	b.t.Cleanup(m.leave)
	return m
}

func (m *member) await(t *testing.T, count int) (shards []int) {
	t.Helper()
	testkit.Until(t, patience, "a member has its shards", func() bool {
		shards = *m.latest.Load()
		return len(shards) == count && m.Holds(t.Context(), shards[0])
	})
	return shards
}

func TestMembersShareShardsAndHandThemBack(t *testing.T) {
	b := anyBroker(t)
	group, topic := unique(), b.topic(4, nil)
	first := b.join(group, topic)
	first.await(t, 4)
	second := b.join(group, topic)
	moved, kept := second.await(t, 2), first.await(t, 2)
	if all := slices.Sorted(slices.Values(slices.Concat(moved, kept))); !slices.Equal(all, []int{0, 1, 2, 3}) || first.Holds(t.Context(), moved[0]) {
		t.Fatalf("the members hold %v and %v", kept, moved)
	}
	second.leave()
	first.await(t, 4)
	if second.Holds(t.Context(), moved[0]) {
		t.Fatal("a member holds a shard by an old generation")
	}
	require.NoError(t, first.CommitOffsets(Offsets{topic: {1: 7}}))
	offsets, err := kadm.NewClient(b.outsider(topic)).FetchOffsets(t.Context(), group)
	if err != nil || offsets[topic][1].At != 7 {
		t.Fatalf("committed %v, %v", offsets, err)
	}
	if err := b.DeleteGroup(t.Context(), group); !errors.Is(err, ErrGroupInUse) {
		t.Fatalf("deleting a live group: %v", err)
	}
	first.leave()
	require.NoError(t, b.DeleteGroup(t.Context(), group))
	require.NoError(t, b.DeleteGroup(t.Context(), group))
}

func TestLagToolsSeeTheInputInTheAssignment(t *testing.T) {
	b := anyBroker(t)
	group, shards, input := unique(), b.topic(2, nil), b.topic(3, nil)
	first, second := b.join(group, shards, input), b.join(group, shards, input)
	first.await(t, 1)
	second.await(t, 1)
	admin := kadm.NewClient(b.outsider(input))
	awaitAssigned := func(want map[int32][]int32) {
		testkit.Until(t, patience, "the input is assigned", func() bool {
			described, err := admin.DescribeGroups(t.Context(), group)
			require.NoError(t, err)
			got := map[int32][]int32{}
			for _, member := range described[group].Members {
				subscribed, _ := member.Join.AsConsumer()
				if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) == 2 && slices.Contains(subscribed.Topics, input) {
					got[assigned.Topics[0].Partitions[0]] = assigned.Topics[1].Partitions
				}
			}
			return maps.EqualFunc(got, want, slices.Equal)
		})
	}
	awaitAssigned(map[int32][]int32{0: {0, 2}, 1: {1}})
	_, err := admin.UpdatePartitions(t.Context(), 4, input)
	require.NoError(t, err)
	awaitAssigned(map[int32][]int32{0: {0, 2}, 1: {1, 3}})
}

func TestAMemberWaitsForThoseOfAnotherProtocolToLeave(t *testing.T) {
	b := anyBroker(t)
	group, topic, log := unique(), b.topic(1, nil), b.listen()
	joined := make(chan struct{}, 1)
	other := b.outsider(topic, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined <- struct{}{} }))
	<-joined
	m := b.join(group, topic)
	log.await(t, "earlier release")
	other.Close()
	m.await(t, 1)
}

func TestARefusedSessionTimeoutIsNamed(t *testing.T) {
	b := anyBroker(t)
	group := b.Group(GroupConfig{ID: unique(), Topics: []string{b.topic(1, nil)}, SessionTimeout: time.Second})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := group.Run(ctx, func([]int) { cancel() }); err == nil || !strings.Contains(err.Error(), "--session-timeout of 1s") {
		t.Fatalf("got %v", err)
	}
}

func TestAMemberWaitsForItsTopic(t *testing.T) {
	b := anyBroker(t)
	topic, log := unique(), b.listen()
	m := b.join(unique(), topic)
	log.await(t, "does not exist")
	require.NoError(t, b.Ensure(t.Context(), TopicSpec{Name: topic, Partitions: 2}))
	m.await(t, 2)
}

func TestAssignmentsAreEvenAndMoveFewShards(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards, holdings := rapid.IntRange(0, 40).Draw(t, "shards"), make([]holding, rapid.IntRange(1, 9).Draw(t, "members"))
		latest := map[int]int{}
		for member := range holdings {
			holdings[member] = holding{Generation: int32(member), Shards: rapid.SliceOf(rapid.IntRange(0, 45)).Draw(t, "held")}
			for _, shard := range holdings[member].Shards {
				latest[shard] = member
			}
		}
		fewest, owners, kept := shards/len(holdings), map[int]int{}, 0
		for member, assigned := range rebalance(holdings, shards) {
			if len(assigned) != fewest && len(assigned) != fewest+1 {
				t.Fatalf("a member has %d of %d shards", len(assigned), shards)
			}
			for _, shard := range assigned {
				owners[shard]++
				if holder, held := latest[shard]; held && holder == member {
					kept++
				}
			}
		}
		for shard := range shards {
			if owners[shard] != 1 {
				t.Fatalf("shard %d has %d owners", shard, owners[shard])
			}
		}
		if best := mostThatCanStay(latest, shards, len(holdings)); kept != best {
			t.Fatalf("%d shards stayed, and %d could have", kept, best)
		}
	})
}

// Each member can keep the smaller quota, and as many members as the remainder one more.
func mostThatCanStay(holders map[int]int, shards, members int) (stay int) {
	fewest, larger, had := shards/members, shards%members, make([]int, members)
	for shard, holder := range holders {
		if shard >= shards {
			continue
		}
		if had[holder]++; had[holder] <= fewest {
			stay++
		} else if had[holder] == fewest+1 && larger > 0 {
			stay, larger = stay+1, larger-1
		}
	}
	return stay
}
