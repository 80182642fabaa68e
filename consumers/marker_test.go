package consumers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestARepairsNotesAreNotMarkers(t *testing.T) {
	h := newHarness(t, 1)
	topic := markersOf(schemas.TopicLabels).In(h.ledger.Name)
	batches, err := markerBatch(topic, 0, "the marker")
	require.NoError(t, err)
	notes := kafka.Builder{Topic: topic}
	for range 10 {
		notes.Add(kafka.Record{Millis: 1, Key: []byte(kafka.RepairKey), Value: []byte("[]")})
	}
	publisher, err := h.client.Publisher(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, publisher.Publish(t.Context(), append(batches, notes.Take()...)))
	var marker string
	require.NoError(t, readMarker(t.Context(), h.client, topic, 0, &marker))
	require.Equal(t, "the marker", marker)
}
