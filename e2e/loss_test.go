//go:build integration

package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/schemas"
)

// halfExpired has 400 results whose input has expired, and one whose input has not.
func halfExpired(t *testing.T) *deployment {
	t.Parallel()
	d := newDeployment(t, 4)
	d.startAll(1)
	d.produceTo(schemas.TopicLabels, 0, time.Now(), each(400, anAnswer)...)
	must(t, d.awaitIdle())
	d.expire(schemas.TopicLabels, 0)
	d.expire("labels-forwards", 0, 1, 2, 3)
	d.produceTo(schemas.TopicLabels, 1, time.Now(), `{"task":"kept","worker":"kept","label":"cat"}`)
	return d
}

func TestStatusSaysWhenARebuildIsNoLongerPossible(t *testing.T) {
	d := halfExpired(t)
	said := d.command("status")
	require.Contains(t, said, "Kafka no longer has all the labels")
	require.NotContains(t, said, "all the sessions")
	require.Contains(t, d.call(http.MethodGet, "/v1/status", ""), `"rebuildable":false`)
}

func TestResultsOfAcceptedLossGetTombstones(t *testing.T) {
	d := halfExpired(t)
	d.restartAfter(func() {
		d.emptyRedis()
		d.flags = append(d.flags, "--accept-loss")
	})
	require.Equal(t, []string{"kept"}, d.current(schemas.TopicTaskResults))
	require.Equal(t, []string{"kept"}, d.current(schemas.TopicWorkerResults))
	require.NotContains(t, d.command("status"), "no longer")
}

func TestAResetRetiresWhatItLosesAndMovesNoKey(t *testing.T) {
	d := halfExpired(t)
	d.produceTo(schemas.TopicLabels, 1, time.Now(), each(50, anAnswer)...)
	d.restartAfter(func() {
		d.shards = 3
		require.Contains(t, d.command("reset", "--yes", "--shards", "3"), "will not come back")
	})
	require.ElementsMatch(t, append(each(50, "t%d"), "kept"), d.current(schemas.TopicTaskResults))
	require.ElementsMatch(t, append(each(50, "w%d"), "kept"), d.current(schemas.TopicWorkerResults))

	partitions, tombstones := map[string]int32{}, 0
	d.read(schemas.TopicTaskResults, func(record *kgo.Record) error {
		if before, seen := partitions[string(record.Key)]; seen {
			require.Equal(t, before, record.Partition, "the partition of %s", record.Key)
		}
		partitions[string(record.Key)] = record.Partition
		if record.Value == nil {
			tombstones++
		}
		return nil
	})
	require.Equal(t, 350, tombstones, "a result that comes back gets none")
}
