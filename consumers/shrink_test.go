package consumers

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
)

func (h *harness) limitRecords(topic schemas.Topic, bytes string) {
	name := topic.In(h.ledger.Name)
	require.NoError(h.T, h.client.Set(h.Context(), name, "max.message.bytes", bytes))
	testkit.Until(h.T, time.Minute, "the broker has the limit", func() bool {
		layout, err := h.client.Inspect(h.Context(), name)
		return err == nil && layout.Topics[name].Settings["max.message.bytes"] == bytes
	})
}

func uncompressed(config *Config) { config.Compress = false }

func TestOutputsFitTopicsThatTakeLittle(t *testing.T) {
	h := newHarness(t, 2)
	for _, topic := range append([]schemas.Topic{forwardsOf(schemas.TopicLabels)}, resultTopics...) {
		h.limitRecords(topic, "4096")
	}
	h.produce(3000)
	long := &kgo.Record{Topic: h.input(), Key: []byte(strings.Repeat("k", 10_000)), Value: []byte(strings.Repeat("x", 500_000))}
	require.NoError(t, h.outside.ProduceSync(t.Context(), long).FirstErr())
	h.deadLetters++
	h.awaitExact(h.start(uncompressed))

	letters, err := h.RecentDeadLetters(t.Context(), h.client, h.deadLetters)
	require.NoError(t, err)
	for _, letter := range letters {
		require.Equal(t, strings.HasPrefix(letter.Value, "xxx"), letter.Truncated)
	}
}

func TestARecordThatCannotFitStopsUntilTheLimitIsRaised(t *testing.T) {
	h := newHarness(t, 1)
	h.limitRecords(schemas.TopicTaskResults, "80")
	h.produce(100)
	h.awaitRefusal(h.start(uncompressed), schemas.TopicTaskResults.In(h.ledger.Name)+": raise the topic's max.message.bytes")
	h.limitRecords(schemas.TopicTaskResults, "1000")
	h.awaitExact(h.start())
}
