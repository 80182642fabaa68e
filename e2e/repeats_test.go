//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestSendingAFileAgainCountsOnce(t *testing.T) {
	// All on one shard, and over twice what that holds in memory.
	const shards, views = 8, 300_000
	for what, header := range map[string]string{"with sessions": "session", "without": "note"} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			var file strings.Builder
			fmt.Fprintln(&file, header+",user,video,video_length_s,played_s")
			for row, user := 0, 0; row < views; user++ {
				if id := fmt.Sprint("u", user%50_000); schemas.PartitionOf(id, shards) == 0 {
					fmt.Fprintf(&file, "s%d,%s,v%d,60,%d\n", row, id, row%100, row%60)
					row++
				}
			}
			path := filepath.Join(t.TempDir(), "views.csv")
			must(t, os.WriteFile(path, []byte(file.String()), 0o600))

			d := newDeployment(t, shards)
			d.startAll(1)
			send := func() { d.command("send", "sessions", path) }
			send()
			d.restartAfter(send)
			require.Contains(t, d.call(http.MethodGet, "/v1/engagement", ""), fmt.Sprintf(`"views":%d,"repeats":%[1]d,`, views))
		})
	}
}

func TestAViewIsNamedBySessionUserAndVideo(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, 2)
	d.startAll(1)
	playlist := each(50, `{"session":"evening","user":"u","video":"v%d","video_length_s":60,"played_s":30}`)
	d.call(http.MethodPost, "/v1/sessions", strings.Join(playlist, "\n"))
	for _, progress := range each(7, `{"session":"playing","user":"u","video":"v","video_length_s":60,"played_s":%de1}`) {
		d.call(http.MethodPost, "/v1/sessions", progress)
	}
	must(t, d.awaitIdle())
	require.Equal(t, 51, d.count(schemas.TopicScores))
	require.Equal(t, 6, strings.Count(d.command("dead-letters", "list"), "has this session, user and video, but other values"))
	d.verify()
}
