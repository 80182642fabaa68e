// Package records is the stored form of VTI, in state format 2: its tables, keys and values. It
// knows nothing of the mathematics.
//
// Values have room to grow without a new format. Flags say which fields follow, and lists of
// counters leave out their zeros.
package records

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// The tables of a shard. Changes to the first three are shared with every process.
const (
	Headers  = "headers"  // project: Header
	Catalogs = "catalogs" // project: answers.Catalog
	workers  = "worker/"  // worker: sums.Worker, over this shard's tasks, but for what is in the journal
	journal  = "journal/" // minibatch.group: changes to workers' sums

	tasks      = "task/"      // task or OverflowKey: model.Task
	verdicts   = "verdict/"   // worker: model.WorkerResult, on the worker's home shard
	questions  = "questions/" // project that is one of the job's questions: Question
	Shortlists = "shortlists" // project: Shortlist
	Orders     = "orders"     // OrderKey: answers.Register
	Republish  = "republish"  // RepublishKey: the version that every result must reach
)

// RepublishKey is the one key of the table Republish.
const RepublishKey = "below"

// Question is the value of every entry that lists a question.
var Question = []byte{1}

// Tables names those of one project.
type Tables struct{ Tasks, Workers, Journal, Verdicts string }

// TablesOf returns a project's tables.
func TablesOf(project string) Tables {
	return Tables{Tasks: tasks + project, Workers: workers + project, Journal: journal + project, Verdicts: verdicts + project}
}

// ProjectOfWorkers returns the project whose workers' sums a table holds, if it is such a table.
func ProjectOfWorkers(table string) (project string, is bool) {
	return strings.CutPrefix(table, workers)
}

// QuestionsOf returns the table that lists a job's questions.
func QuestionsOf(job string) string { return questions + job }

// OverflowKey names one worker's answers in a task's overflow. No task's name starts with a space.
func OverflowKey(task, worker string) string {
	return " " + strconv.Itoa(len(task)) + " " + task + worker
}

// SplitTaskKey returns the task of a key in the table of tasks, and the worker if it is an OverflowKey.
func SplitTaskKey(key string) (task, worker string) {
	rest, overflowing := strings.CutPrefix(key, " ")
	if !overflowing {
		return key, ""
	}
	digits, names, _ := strings.Cut(rest, " ")
	if size, err := strconv.Atoi(digits); err == nil && size > 0 && size < len(names) {
		return names[:size], names[size:]
	}
	return key, ""
}

// OrderKey is the key of a hash in the table Orders.
func OrderKey(hash uint64) string { return strconv.FormatUint(hash, 16) }

// ParseOrderKey undoes OrderKey.
func ParseOrderKey(key string) (uint64, error) {
	hash, err := strconv.ParseUint(key, 16, 64)
	if err != nil {
		return 0, wire.ErrCorrupt
	}
	return hash, nil
}

// EntryError says which entry is at fault. It passes nil on.
func EntryError(table, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %q of table %q: %w", key, table, err)
}
