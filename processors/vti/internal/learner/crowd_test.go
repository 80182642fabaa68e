package learner

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/classes"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/processors/vti/internal/sums"
	"github.com/crowdstream/crowdstream/schemas"
)

// Tasks would otherwise move between two beliefs at every sweep, and never come to rest.
func TestAStoredWorkerIsNoNewcomerHoweverFewAreHeld(t *testing.T) {
	const workers, held = 100, 4
	sum := sums.Worker{Record: sums.Record{Stored: 1, Answers: 1}}
	entries := []schemas.Entry{{Table: records.Headers, Key: "p", Value: (&records.Header{Workers: workers}).AppendTo(nil)}}
	var names []string
	for i := range workers {
		names = append(names, strconv.Itoa(i))
		entries = append(entries, schemas.Entry{Table: records.TablesOf("p").Workers, Key: names[i], Value: sum.AppendTo(nil)})
	}
	archive := &processors.Memory{}
	archive.Apply(entries)
	l := New(func(*schemas.ProjectSettings) model.Kind { return classes.Kind{Tuning: classes.DefaultTuning} }, 1, held)
	l.Attach(0, archive, true)
	projects, err := l.Projects([]string{"p"})
	require.NoError(t, err)
	now := projects[0].Now(false)
	for _, some := range [][]string{names[:30], names[30:60], names[60:], names[:30]} {
		voters, err := projects[0].Voters(append([]string{"new"}, some...), &now)
		require.NoError(t, err)
		require.Same(t, now.Newcomer, voters[0])
		for _, voter := range voters[1:] {
			require.NotSame(t, now.Newcomer, voter)
		}
	}
	require.Less(t, projects[0].weight(), workers)
}
