//go:build chaos

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fences lists the source that stops a former owner, and what takes its place.
var fences = []struct{ file, fenced, unfenced string }{
	{"state/redis/commit.go", `now.owner != owner || cmp.Or(now.number, "0") != strconv.FormatUint(previous, 10)`, "false"},
	{"state/redis/read.go", `s.reader != ""`, "false"},
	{"consumers/owner.go", "head.Owner != o.token || head.Checkpoint.Number != o.checkpoint.Number", `head.Owner == ""`},
	{"consumers/takeover.go", "s.log.Publisher(ctx, id,", "s.log.Publisher(ctx, id+o.token,"},
}

// buildUnfenced edits copies of the source, so that the product needs no such switch.
func buildUnfenced(t *testing.T) string {
	dir, replace := t.TempDir(), map[string]string{}
	for _, fence := range fences {
		path, edited := filepath.Join("..", fence.file), filepath.Join(dir, filepath.Base(fence.file))
		source, err := os.ReadFile(path)
		must(t, err)
		if strings.Count(string(source), fence.fenced) != 1 {
			t.Fatalf("%s no longer has %q exactly once", fence.file, fence.fenced)
		}
		must(t, os.WriteFile(edited, []byte(strings.Replace(string(source), fence.fenced, fence.unfenced, 1)), 0o600))
		replace[path] = edited
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	unfenced, err := build(dir, "-overlay", filepath.Join(dir, "overlay.json"))
	must(t, err)
	return unfenced
}

// TestCheckerFailsUnfenced passes only if the checker finds a view scored twice, which no mere
// stall or crash of the unfenced build could cause.
func TestCheckerFailsUnfenced(t *testing.T) {
	s := newStorm(t, buildUnfenced(t))
	s.startAll(3)
	stopFeeding := s.feed(5000)
	must(t, s.awaitPublishing())
	var err error
	for i := 0; i < 3 && err == nil; i++ {
		err = s.strike(pause, false)
	}
	stopFeeding()
	if err == nil {
		err = s.awaitIdle()
	}
	if err != nil {
		t.Logf("the unfenced build did not finish: %.200s", err)
	}
	for len(s.instances) > 0 {
		s.remove(s.instances[0]).Kill()
	}

	want, got, found := s.check()
	t.Log(found)
	scored, twice := map[view]int{}, 0
	for _, score := range got.scores {
		seen := view{score.Session, score.User, score.Video}
		if scored[seen]++; scored[seen] > want.views[seen] {
			twice++
		}
	}
	t.Logf("%d scores came twice", twice)
	if twice == 0 || len(found[oneScoreEach]) == 0 {
		t.Error("with fencing off, the checker found no score published twice")
	}
}
