package consumers

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/state/redis"
)

// fakeCluster is a deployment named "d" on a cluster of its own, with an operator at hand.
type fakeCluster struct {
	*testing.T
	Deployment
	fake     *kfake.Cluster
	client   *kafka.Client
	operator *kadm.Client
}

func newFakeCluster(t *testing.T, brokers int) *fakeCluster {
	t.Parallel()
	c := &fakeCluster{T: t, Deployment: Deployment{Name: "d", Shards: 2}, fake: kfake.MustCluster(kfake.NumBrokers(brokers))}
	t.Cleanup(c.fake.Close)
	var err error
	c.client, err = kafka.Connect(t.Context(), kafka.Config{Brokers: c.fake.ListenAddrs()})
	require.NoError(t, err)
	t.Cleanup(c.client.Close)
	c.operator, err = kadm.NewOptClient(kgo.SeedBrokers(c.fake.ListenAddrs()...))
	require.NoError(t, err)
	t.Cleanup(c.operator.Close)
	return c
}

// create makes a topic beforehand. Each setting is "name=value".
func (c *fakeCluster) create(topic string, partitions int32, replicas int16, settings ...string) {
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := c.operator.CreateTopic(c.Context(), partitions, replicas, configs, topic)
	require.NoError(c.T, err)
}

// start does to the topics what serve does, and returns its log.
func (c *fakeCluster) start() (string, error) {
	if _, err := c.Prepare(c.Context(), c.client, nil); err != nil {
		return "", err
	}
	var log strings.Builder
	err := c.CheckTopics(c.Context(), c.client, slog.New(slog.NewTextHandler(&log, nil)))
	return log.String(), err
}

func (c *fakeCluster) inspect(topic string) kafka.TopicLayout {
	layout, err := c.client.Inspect(c.Context(), topic)
	require.NoError(c.T, err)
	return layout.Topics[topic]
}

// answerDryRuns makes the cluster report these defaults.
func (c *fakeCluster) answerDryRuns(replicas int16, inSync string) {
	c.fake.ControlKey(int16(kmsg.CreateTopics), func(asked kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		request := asked.(*kmsg.CreateTopicsRequest)
		reply := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		reply.Topics = []kmsg.CreateTopicsResponseTopic{{
			Topic:             request.Topics[0].Topic,
			ReplicationFactor: replicas,
			Configs:           []kmsg.CreateTopicsResponseTopicConfig{{Name: kafka.MinInSync, Value: &inSync}},
		}}
		return reply, nil, request.Topics[0].NumPartitions > 0 && request.Topics[0].ReplicationFactor < 0
	})
}

func TestNewTopicsAreAsSafeAsTheClusterAllows(t *testing.T) {
	for name, test := range map[string]struct {
		brokers       int
		usualReplicas int16
		usualInSync   string
		replicas      int
		inSync        string
	}{
		"one broker":               {1, 1, "1", 1, "1"},
		"two brokers":              {2, 1, "1", 2, "1"},
		"three brokers":            {3, 1, "1", 3, "2"},
		"five brokers":             {5, 1, "1", 3, "2"},
		"five replicas by default": {5, 5, "1", 5, "2"},
		// The fake's own default shows through, since the cluster's is left alone.
		"three in sync by default": {5, 1, "3", 4, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, test.brokers)
			c.answerDryRuns(test.usualReplicas, test.usualInSync)
			_, err := c.Prepare(t.Context(), c.client, nil)
			require.NoError(t, err)
			for _, spec := range c.topics(nil) {
				topic := c.inspect(spec.Name)
				require.Equal(t, test.replicas, topic.Replicas, spec.Name)
				require.Equal(t, test.inSync, topic.Settings[kafka.MinInSync], spec.Name)
				require.Equal(t, test.replicas > 1, topic.Settings[kafka.UncleanElection] == "false", spec.Name)
			}
		})
	}
}

func TestADefaultNumberOfReplicasIsNeverLowered(t *testing.T) {
	c := newFakeCluster(t, 2)
	c.answerDryRuns(3, "2")
	_, err := c.start()
	require.ErrorIs(t, err, kerr.InvalidReplicationFactor)
}

func TestAControllerThatIgnoresDryRunsEndsUpWithTheSameTopics(t *testing.T) {
	c := newFakeCluster(t, 1)
	c.fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		request.(*kmsg.CreateTopicsRequest).ValidateOnly = false
		return nil, nil, false
	})
	_, err := c.start()
	require.NoError(t, err)
	require.NoError(t, c.checkReset(t.Context(), c.client, nil, c.internalTopics()))
	topics, err := c.operator.ListTopics(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, namesOf(c.topics(nil)), topics.Names())
}

func TestNewTopicsPassTheCheckQuietly(t *testing.T) {
	log, err := newFakeCluster(t, 3).start()
	require.NoError(t, err)
	require.Empty(t, log)
}

func TestTopicsThatBreakAGuaranteeAreRefused(t *testing.T) {
	for _, test := range []struct {
		topic      string
		partitions int32
		have, want string
	}{
		{"d.labels-markers", 2, "delete", "compact"},
		{"d.sessions-markers", 2, "compact,delete", "compact"},
		{"d.dead-letters-markers", 1, "delete", "compact"},
		{"d.erasures", 1, "compact,delete", "compact"},
		{"d.task-results", 2, "delete", "compact"},
		{"d.worker-results", 2, "compact,delete", "compact"},
		{"d.labels", 2, "compact", "delete"},
		{"d.sessions-forwards", 2, "compact,delete", "delete"},
		{"d.engagement-scores", 2, "compact", "delete"},
		{"d.dead-letters", 2, "compact", "delete"},
	} {
		t.Run(test.topic, func(t *testing.T) {
			c := newFakeCluster(t, 1)
			c.create(test.topic, test.partitions, 1, "cleanup.policy="+test.have)
			_, err := c.start()
			require.ErrorContains(t, err, "topic "+test.topic+" has cleanup.policy="+test.have)
			require.ErrorContains(t, err, "--entity-name "+test.topic+" --add-config cleanup.policy="+test.want)

			require.NoError(t, c.client.Set(t.Context(), test.topic, cleanupPolicy, test.want))
			_, err = c.start()
			require.NoError(t, err)
		})
	}
}

func TestErasuresNeedOnePartition(t *testing.T) {
	c := newFakeCluster(t, 1)
	c.create("d.erasures", 2, 1, "cleanup.policy=compact")
	_, err := c.start()
	require.ErrorContains(t, err, "d.erasures has 2 partitions")
}

func TestInputGetsTheBrokersTimeAndForwardsLastAsLong(t *testing.T) {
	c := newFakeCluster(t, 1)
	c.create("d.labels", 2, 1, "retention.ms=-1")
	c.create("d.sessions", 2, 1, "retention.ms=1000", "retention.bytes=2000000")
	c.create("d.sessions-forwards", 2, 1, "retention.ms=5000", "retention.bytes=1000000")
	_, err := c.Prepare(t.Context(), c.client, nil)
	require.NoError(t, err)
	require.Equal(t, "CreateTime", c.inspect("d.labels").Settings[timestampType], "a sender only creates what is missing")

	log, err := c.start()
	require.NoError(t, err)
	require.Contains(t, log, "topic=d.labels setting=message.timestamp.type from=CreateTime to=LogAppendTime")
	require.NotContains(t, log, "WARN")
	require.Equal(t, "LogAppendTime", c.inspect("d.sessions").Settings[timestampType])
	require.Equal(t, "-1", c.inspect("d.labels-forwards").Settings["retention.ms"])
	require.Equal(t, "5000", c.inspect("d.sessions-forwards").Settings["retention.ms"])
	require.Equal(t, "2000000", c.inspect("d.sessions-forwards").Settings["retention.bytes"])
}

func TestWhatCouldBeMoreDurableIsNamed(t *testing.T) {
	c := newFakeCluster(t, 3)
	c.create("d.labels", 2, 1)
	c.create("d.sessions", 2, 3)
	c.create("d.engagement-scores", 2, 3, "min.insync.replicas=2", "unclean.leader.election.enable=true")
	log, err := c.start()
	require.NoError(t, err)
	require.Regexp(t, `WARN.*fewer than 3 replicas.*kafka-reassign-partitions.* replicas=d.labels:1\n`, log)
	require.Contains(t, log, "--entity-name d.sessions --add-config min.insync.replicas=2")
	require.Contains(t, log, "--entity-name d.engagement-scores --add-config unclean.leader.election.enable=false")
	require.Equal(t, 3, strings.Count(log, "WARN"))
}

func TestResetDestroysNothingUnlessItCanFinish(t *testing.T) {
	for name, test := range map[string]struct {
		fault kfake.Fault
		words string
	}{
		"deletion is off": {
			kfake.Fault{Keys: []kmsg.Key{kmsg.DeleteTopics}, Err: kerr.TopicDeletionDisabled, Count: -1},
			"delete.topic.enable=false",
		},
		"a policy refuses the topics": {
			kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1},
			"could not be created again",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, 1)
			_, err := c.start()
			require.NoError(t, err)
			server := miniredis.RunT(t)
			store, err := redis.Open(t.Context(), redis.Config{URL: server.Addr()}, "d")
			require.NoError(t, err)
			defer store.Close()
			_, err = store.Shard(inputTopics[0], 0).Claim(t.Context(), "owner")
			require.NoError(t, err)
			stored := server.Dump()
			before, err := c.operator.ListTopics(t.Context())
			require.NoError(t, err)

			c.fake.Fault(test.fault)
			require.ErrorContains(t, c.Reset(t.Context(), c.client, store, nil, true), test.words)
			require.Equal(t, stored, server.Dump())
			for name, topic := range before {
				after, err := c.client.Describe(t.Context(), name)
				require.NoError(t, err)
				require.Len(t, topic.Partitions, after.Partitions)
			}
		})
	}
}

// forbid gives the cluster a policy on new topics.
func (c *fakeCluster) forbid(refusal *kerr.Error, forbidden func(kmsg.CreateTopicsRequestTopic) bool) {
	c.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: refusal, Count: -1, When: func(request kmsg.Request) bool {
		return slices.ContainsFunc(request.(*kmsg.CreateTopicsRequest).Topics, forbidden)
	}})
}

func sets(setting string) func(kmsg.CreateTopicsRequestTopic) bool {
	return func(topic kmsg.CreateTopicsRequestTopic) bool {
		return slices.ContainsFunc(topic.Configs, func(config kmsg.CreateTopicsRequestTopicConfig) bool { return config.Name == setting })
	}
}

func TestTopicsAreCreatedWithWhatAPolicyAllows(t *testing.T) {
	for name, test := range map[string]struct {
		refusal   *kerr.Error
		forbidden func(kmsg.CreateTopicsRequestTopic) bool
		inSync    string
	}{
		"in sync":        {kerr.PolicyViolation, sets(kafka.MinInSync), "1"},
		"elections":      {kerr.InvalidConfig, sets(kafka.UncleanElection), "2"},
		"compaction lag": {kerr.PolicyViolation, sets(maxCompactionLag), "2"},
		"message size":   {kerr.InvalidConfig, sets("max.message.bytes"), "2"},
		"replicas":       {kerr.PolicyViolation, func(topic kmsg.CreateTopicsRequestTopic) bool { return topic.ReplicationFactor > 0 }, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, 3)
			c.forbid(test.refusal, test.forbidden)
			log, err := c.start()
			require.NoError(t, err)
			labels := c.inspect("d.labels").Settings
			require.Equal(t, "LogAppendTime", labels[timestampType])
			require.Equal(t, test.inSync, labels[kafka.MinInSync])
			require.Equal(t, test.inSync == "1", strings.Contains(log, "--add-config min.insync.replicas=2"))
			require.Equal(t, "compact", c.inspect("d.task-results").Settings[cleanupPolicy])
			require.NoError(t, c.checkReset(t.Context(), c.client, nil, namesOf(c.topics(nil))))
		})
	}
}

func TestResetChecksEveryTopicThatItWouldCreate(t *testing.T) {
	c := newFakeCluster(t, 1)
	_, err := c.start()
	require.NoError(t, err)
	c.forbid(kerr.PolicyViolation, func(topic kmsg.CreateTopicsRequestTopic) bool {
		return strings.HasPrefix(topic.Topic, "d.task-results")
	})
	require.NoError(t, c.checkReset(t.Context(), c.client, nil, c.internalTopics()))
	require.ErrorContains(t, c.checkReset(t.Context(), c.client, nil, namesOf(c.topics(nil))), "could not be created again")
}
