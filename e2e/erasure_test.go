//go:build integration

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

const (
	aView      = `{"user":"u%d","video":"v","video_length_s":60,"played_s":30}`
	eraseUser  = `{"kind":"erase","user":"u%d"}`
	anAnswer   = `{"task":"t%[1]d","worker":"w%[1]d","label":"cat"}`
	eraseLabel = `{"kind":"erase","worker":"w%d"}`
)

// people has 501 users and workers, with events in every partition but the first.
func people(t *testing.T) *deployment {
	t.Parallel()
	d := newDeployment(t, 4)
	d.startAll(1)
	d.restartAfter(func() {
		for partition := 1; partition < d.shards; partition++ {
			d.produceTo(schemas.TopicSessions, partition, time.Now(), slices.Repeat(each(501, aView), 7)...)
			d.produceTo(schemas.TopicLabels, partition, time.Now(), each(501, anAnswer)...)
		}
	})
	return d
}

func (d *deployment) eraseAllButOne() {
	d.produceTo(schemas.TopicSessions, 0, time.Now(), each(500, eraseUser)...)
	d.produceTo(schemas.TopicLabels, 0, time.Now(), each(500, eraseLabel)...)
}

func (d *deployment) requireOneLeft(when string) {
	d.t.Helper()
	require.Equal(d.t, []string{"u500"}, d.exported("users", "id"), when)
	require.Equal(d.t, []string{"w500"}, d.exported("workers", "worker"), when)
	require.Equal(d.t, []string{"w500"}, d.current(schemas.TopicWorkerResults), when)
	require.Equal(d.t, []string{"t500"}, d.current(schemas.TopicTaskResults), when)
}

func TestAnErasureHoldsWhenItOvertakesViews(t *testing.T) {
	d := people(t)
	d.restartAfter(func() { // in a backlog, each partition goes at its own pace
		for partition := 1; partition < d.shards; partition++ {
			d.produceTo(schemas.TopicSessions, partition, time.Now(), slices.Repeat(each(500, aView), 20)...)
		}
		d.eraseAllButOne()
	})
	d.requireOneLeft("at first")
	d.verify()
}

func TestErasuresHoldThroughARebuildAndAReset(t *testing.T) {
	d := people(t)
	d.eraseAllButOne()
	d.requireOneLeft("at first")
	d.restartAfter(d.emptyRedis)
	d.requireOneLeft("after a rebuild")

	scores := d.count(schemas.TopicScores)
	d.restartAfter(func() {
		d.expire(schemas.TopicSessions, 0)
		d.expire(schemas.TopicLabels, 0)
		d.reset()
	})
	d.requireOneLeft("after a reset, with the erasures expired")
	require.Equal(t, scores+3*7, d.count(schemas.TopicScores), "only the user who is left is scored again")
}

func TestErasuresHoldWhenABackupIsOlderThanTheInput(t *testing.T) {
	d := people(t)
	restore := d.backUp()
	d.eraseAllButOne()
	d.restartAfter(func() {
		d.expire(schemas.TopicSessions, 0)
		d.expire(schemas.TopicLabels, 0)
		d.expire("sessions-forwards", 0, 1, 2, 3)
		d.expire("labels-forwards", 0, 1, 2, 3)
		restore()
		d.flags = append(d.flags, "--accept-loss")
	})
	d.requireOneLeft("after the backup was restored")
}
