package dashboard

import (
	"encoding/json"
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors/vti"
)

func TestAReportHoldsItsDataAsTextAndAllowsOnlyItsOwnScript(t *testing.T) {
	const markup = `</script><script>alert(1)</script><!--`
	labels := slices.Collect(simulator.NewCrowd(simulator.CrowdConfig{Seed: 1, Project: markup, Tasks: 900, Workers: 20, LabelsPerTask: 5}).All())
	labels[0].Worker, labels[1].Class = markup, markup
	job, err := vti.Infer(t.Context(), labels)
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, WriteReport(&page, markup, job.Reader()))

	scripts := regexp.MustCompile(`(?s)<script[^>]*>(.*?)</script>`).FindAllStringSubmatch(page.String(), -1)
	require.Len(t, scripts, 2)
	assert.Contains(t, html.UnescapeString(page.String()), "default-src 'none'; script-src "+digest(scripts[1][1])+";")
	var got report
	require.NoError(t, json.Unmarshal([]byte(scripts[0][1]), &got))
	require.Len(t, got.Projects, 1)
	project := got.Projects[0]
	assert.Equal(t, markup, project.Project)
	assert.Equal(t, 900, project.Tasks.Total)
	assert.Len(t, slices.Concat(slices.Collect(maps.Values(project.WorkerLists))...), 21)
	assert.Len(t, project.TaskLists["open"], 200)
	assert.Len(t, project.TaskLists[""][0].Votes, 5)
}
