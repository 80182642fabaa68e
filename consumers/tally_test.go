package consumers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// tally is a processor that any repeated or lost event shows up in. It counts each task's
// events, scores each event by its id, and shares each shard's total. A ban counts on every
// shard, a retraction deletes its task for good, and the class "bad" is rejected.
type tally struct {
	shards int
	mu     sync.Mutex
	tasks  map[int]map[string]int
	totals map[int]int
}

const retracted = -1

func newTally(shards int) *tally {
	return &tally{shards: shards, tasks: map[int]map[string]int{}, totals: map[int]int{}}
}

// bansOf names a task that belongs to the shard, in which to count its bans.
func bansOf(shard, shards int) string {
	name := "bans"
	for schemas.PartitionOf(name, shards) != shard {
		name += "!"
	}
	return name
}

func readCounts(archive processors.Archive, table string) (map[string]int, error) {
	counts := map[string]int{}
	return counts, processors.ScanAll(archive, table, func(key string, value []byte) (err error) {
		counts[key], err = strconv.Atoi(string(value))
		return err
	})
}

func (p *tally) Open(shard int, archive processors.Archive) error {
	tasks, err := readCounts(archive, "tasks")
	p.mu.Lock()
	p.tasks[shard] = tasks
	p.mu.Unlock()
	return errors.Join(err, p.Mirror(shard, archive))
}

func (p *tally) Mirror(shard int, archive processors.Archive) error {
	totals, err := readCounts(archive, "totals")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals[shard] = totals["events"]
	return err
}

func (p *tally) Merge(shard int, entries []schemas.Entry) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals[shard], err = strconv.Atoi(string(entries[len(entries)-1].Value))
	return err
}

func (p *tally) Pending(int) bool { return false }

func (p *tally) total() (total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.totals {
		total += part
	}
	return total
}

func (p *tally) Step(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	tasks, changed := p.tasks[batch.Shard], map[string]bool{}
	for i, event := range batch.Events {
		if event.Class == "bad" {
			out.Rejected = append(out.Rejected, processors.Rejection{Event: i, Reason: errors.New("bad is not a class")})
			continue
		}
		p.totals[batch.Shard]++
		task := strings.Clone(event.Task)
		switch event.Kind {
		case schemas.KindBan:
			task = bansOf(batch.Shard, p.shards)
		case schemas.KindRetract:
			tasks[task] = retracted
		default:
			out.Scores = append(out.Scores, schemas.Score{Session: event.ID, User: task})
		}
		if changed[task] = true; tasks[task] != retracted {
			tasks[task]++
		}
	}
	for _, task := range slices.Sorted(maps.Keys(tasks)) {
		if changed[task] || (batch.Republish && tasks[task] != retracted) {
			out.Entries = append(out.Entries, schemas.Entry{Table: "tasks", Key: task, Value: fmt.Append(nil, tasks[task])})
			out.Tasks = append(out.Tasks, schemas.TaskResult{
				Project: "p", Task: task, Labels: tasks[task], Version: batch.Number, Deleted: tasks[task] == retracted,
			})
		}
	}
	if len(batch.Events) > 0 {
		out.Shared = append(out.Shared, schemas.Entry{Table: "totals", Key: "events", Value: fmt.Append(nil, p.totals[batch.Shard])})
	}
	return nil
}

func (p *tally) People(int, func(schemas.Person)) error { return nil }

func (p *tally) Lacks(shard int, keys []processors.ResultKey) (lacking, owed []processors.ResultKey, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(keys), func(key processors.ResultKey) bool { return p.tasks[shard][key.ID] > 0 }), nil, nil
}
