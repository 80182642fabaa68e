package engagement_test

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/processortest"
	"github.com/crowdstream/crowdstream/schemas"
)

func rewritten(t *testing.T, from []processors.Archive, config engagement.Config) *cluster {
	to := newCluster(t, config, 1)
	require.NoError(t, create(t, engagement.Config{}).Rewrite(processors.Rewrite{
		From: from, Shards: config.Shards,
		Write: func(shard int, entries []schemas.Entry) error {
			to.Archives[shard].Apply(entries)
			return nil
		},
	}))
	to.Restart()
	return to
}

func (c *cluster) resharded(t *testing.T, model engagement.Model, shards int) *cluster {
	var from []processors.Archive
	for _, archive := range c.Archives {
		from = append(from, archive)
	}
	return rewritten(t, from, engagement.Config{Shards: shards, Model: model})
}

func TestReshardingKeepsPredictionsRepeatsAndErasures(t *testing.T) {
	eachModel(t, func(t *testing.T, model engagement.Model) {
		views := audience(1, 12_000)
		late := dated(view("u", "v", 10, 5), today.AddDate(0, 0, -1))
		c := newCluster(t, engagement.Config{Shards: 4, Model: model}, 2)
		c.Send(inOrder(erase)...)
		for round, shards := range []int{16, 2, 3, 3} {
			sent := views[:3000*(round+1)]
			c.stream(sent[3000*round:], 1000)
			c.Restart()
			before, users := c.Instances[0], c.users(t)
			c = c.resharded(t, model, shards)
			after := c.Instances[0]

			for _, v := range sent[:200] {
				candidate := engagement.Candidate{Video: v.Video, Context: v.Context, BufferCount: new(1.0)}
				require.Equal(t, predict(t, before, v.User, candidate), predict(t, after, v.User, candidate))
			}
			require.Equal(t, before.Stats(), after.Stats())
			require.ElementsMatch(t, users, c.users(t))
			require.ElementsMatch(t, slices.Collect(before.Videos()), slices.Collect(after.Videos()))

			c.Send(append(slices.Clone(sent), late)...)
			require.Empty(t, c.scores)
			require.EqualValues(t, len(sent), after.Stats().Repeats-before.Stats().Repeats)
			require.EqualValues(t, round+1, after.Stats().Erased)
		}
	})
}

func TestMigratingOneShardKeepsItsEntries(t *testing.T) {
	config := engagement.Config{Shards: 3}
	c := newCluster(t, config, 1)
	c.Send(edited(audience(2, 2000), func(v *schemas.Session) { v.ID = "" })...)
	to := rewritten(t, []processors.Archive{nil, c.Archives[1], nil}, config)
	require.ElementsMatch(t, c.Archives[1].Entries(), to.Archives[1].Entries())
	require.Empty(t, slices.Concat(to.Archives[0].Entries(), to.Archives[2].Entries()))

	empty := rewritten(t, []processors.Archive{&processortest.Archive{}}, config)
	require.Empty(t, empty.Archives[0].Entries())
}

func TestTheSessionsOfFormat1AreKnownAfterResharding(t *testing.T) {
	c, views := newCluster(t, engagement.Config{Shards: 4}, 1), audience(3, 200)
	c.Send(edited(views, func(v *schemas.Session) { v.ID = "" })...)
	for i, v := range views {
		hash := xxhash.Sum64String(v.ID) ^ bits.RotateLeft64(xxhash.Sum64String(v.User), 31)
		page := binary.LittleEndian.AppendUint64(make([]byte, 8), hash)
		c.Archives[schemas.PartitionOf(v.User, 4)].Apply([]schemas.Entry{{Table: "sessions", Key: strconv.Itoa(i), Value: page}})
	}
	for _, shards := range []int{4, 16, 2, 3} {
		c = c.resharded(t, "", shards)
		c.Send(views...)
		require.Empty(t, c.scores)
	}
}
