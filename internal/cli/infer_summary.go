package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// taskSummary counts a file's results.
type taskSummary struct {
	tasks, labels, settled, escalated int
	gold, disputed, goldAlone         int
}

func (s *taskSummary) add(result *schemas.TaskResult) {
	count := func(tally *int, holds bool) {
		if holds {
			*tally++
		}
	}
	s.tasks, s.labels = s.tasks+1, s.labels+result.Labels
	count(&s.settled, result.Status == schemas.StatusSettled)
	count(&s.escalated, result.Status == schemas.StatusEscalate)
	count(&s.gold, result.Gold)
	count(&s.disputed, result.GoldDisputed)
	count(&s.goldAlone, result.Gold && result.Labels == 0)
}

func (s *taskSummary) print(w io.Writer, answers int) {
	fmt.Fprintf(w, "%s from %s: %s settled, %s open, %s escalated\n",
		phrase.Count(s.tasks, "task"), phrase.Count(s.labels, "label"),
		phrase.Grouped(s.settled), phrase.Grouped(s.tasks-s.settled-s.escalated), phrase.Grouped(s.escalated))
	if answers > s.labels {
		fmt.Fprintf(w, "  %s gave way to a worker's later answer, a retraction, a ban or an erasure\n", phrase.Count(answers-s.labels, "answer"))
	}
	if s.gold > 0 {
		fmt.Fprintf(w, "  gold for %s; reliable workers dispute %d\n", phrase.Count(s.gold, "task"), s.disputed)
	}
	if s.goldAlone > 0 {
		fmt.Fprintf(w, "  no labels for %s; check that both files have the same ids\n", phrase.Count(s.goldAlone, "gold task"))
	}
}

// printWorkers counts the verdicts and names the least reliable workers. Those with too few
// labels to judge are never named.
func printWorkers(w io.Writer, model *vti.Job) {
	const listed = 5
	var doubtful []schemas.WorkerResult
	verdicts, total := map[schemas.Verdict]int{}, 0
	for worker := range model.Workers() {
		verdicts[worker.Verdict]++
		if total++; worker.Verdict != schemas.VerdictReliable && worker.Verdict != schemas.VerdictTooEarly {
			doubtful = append(doubtful, worker)
		}
	}
	var counts []string
	for _, verdict := range []schemas.Verdict{
		schemas.VerdictReliable, schemas.VerdictWeak, schemas.VerdictSpammer, schemas.VerdictAdversarial, schemas.VerdictTooEarly,
	} {
		if verdicts[verdict] > 0 {
			counts = append(counts, phrase.Grouped(verdicts[verdict])+" "+strings.Replace(string(verdict), "too_early", "too early to judge", 1))
		}
	}
	if total == 0 {
		return
	}
	several, each := len(maps.Collect(model.Projects())) > 1, ""
	if several {
		each = ", counted once in each project"
	}
	fmt.Fprintf(w, "%s%s: %s\n", phrase.Count(total, "worker"), each, strings.Join(counts, ", "))
	slices.SortStableFunc(doubtful, func(a, b schemas.WorkerResult) int { return cmp.Compare(a.Reliability, b.Reliability) })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, worker := range doubtful[:min(len(doubtful), listed)] {
		name := phrase.Quote(worker.Worker)
		if several {
			name += " in " + phrase.Quote(worker.Project)
		}
		fmt.Fprintf(table, "  %s\t%s\treliability %.2f (%.2f to %.2f)\t%s\n",
			name, worker.Verdict, worker.Reliability, worker.ReliabilityLow, worker.ReliabilityHigh, phrase.Count(worker.Labels, "label"))
	}
	_ = table.Flush() // like every message, it is lost if standard error is
}
