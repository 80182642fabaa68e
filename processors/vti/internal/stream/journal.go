package stream

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// journal holds the changes to a part's workers that their table does not show yet.
//
// Storing and learning a worker's sum costs as much as several labels. So a step stores its changes
// in a few entries, with the tasks that made them, and folds into the table only as many workers as
// it has paid for. Only then does the learner see them. A quiet project folds all at every step, and
// a busy one goes round its crowd, a group at a time.
type journal struct {
	// groups are by number in the roster, and next is the one to fold next.
	groups []group
	next   int
	// credit is how many workers may be folded, as of that minibatch.
	credit    float64
	minibatch uint64
	// earlier is the activity from before this round, which the table will show once it ends.
	earlier model.Activity
}

// group holds the changes to groupWorkers workers.
type group struct {
	// The last of the entries has no key if it is this step's, and has yet to be stored.
	entries []schemas.Entry
	changes int
}

const (
	groupWorkers = 256
	// A round of a steady roster takes at most maxAge minibatches. All is folded once it has maxWorkers.
	maxAge, maxWorkers = 32, 1 << 16
)

// loadJournal leaves all to be folded at once, since the roster that made the groups has gone.
func (p *part) loadJournal(archive processors.Archive) error {
	if p.header.Journal == 0 {
		return nil
	}
	p.journal = journal{groups: make([]group, 1), credit: math.Inf(1)}
	all := &p.journal.groups[0]
	return records.ScanOnce(archive, p.tables.Journal, func(key string, entry []byte) error {
		all.entries = append(all.entries, schemas.Entry{Key: key, Value: entry})
		return records.ReadChanges(entry, func(worker string, _ []byte) error {
			p.Roster.Number(worker)
			all.changes++
			return nil
		})
	})
}

// writeJournal takes the turn's changes, picks the groups to fold, and stores the others' entries.
func (t *turn) writeJournal() {
	t.groupChanges()
	t.earnCredit()
	t.pickGroups()
	for i, g := range t.journal.groups {
		if len(g.entries) == 0 || g.entries[len(g.entries)-1].Key != "" {
			continue
		}
		entry := &g.entries[len(g.entries)-1]
		entry.Key = strconv.FormatUint(t.number, 10) + "." + strconv.Itoa(i)
		entry.Value = bytes.Clone(entry.Value)
		t.out.Entries = append(t.out.Entries, *entry)
		t.header.Journal++
	}
}

func (t *turn) groupChanges() {
	j, changes := &t.journal, &t.room.changes
	for len(j.groups)*groupWorkers < t.Roster.Len() {
		j.groups = append(j.groups, group{})
	}
	slices.Sort(changes.Numbers)
	for rest := changes.Numbers; len(rest) > 0; {
		number := rest[0] / groupWorkers
		size, _ := slices.BinarySearch(rest, (number+1)*groupWorkers)
		grown, count := records.AppendChanges(t.out.Bytes, changes, rest[:size], &t.Roster)
		if g := &j.groups[number]; count > 0 {
			g.entries = append(g.entries, schemas.Entry{Table: t.tables.Journal, Value: t.out.Keep(grown)})
			g.changes += count
		}
		t.update.Workers += count
		rest = rest[size:]
	}
	changes.Reset()
}

// earnCredit adds the largest of three numbers of workers: enough to end a round in time, the share
// by which the project has grown, since a young one learns fast, and the step's budget.
func (t *turn) earnCredit() {
	j, h := &t.journal, &t.header
	waited := uint64(1)
	if h.Journal > 0 {
		waited = t.number - j.minibatch
	}
	growth := float64(t.update.Labels) / float64(max(h.Folded.Edits+h.Unfolded.Edits, 1))
	share := max(float64(waited)/maxAge, growth)
	j.credit += max(share*float64(len(t.Roster.Names())), float64(t.budget.fold))
	j.minibatch = t.number
	if t.passEnded {
		j.credit += groupWorkers // so that a small crowd's next sweep need not wait
	}
}

// pickGroups moves the groups that are paid for from the journal to the turn's fold.
func (t *turn) pickGroups() {
	j, workers := &t.journal, len(t.Roster.Names())
	resting := t.idle() && !t.work.pass.running
	if j.credit >= float64(workers) || resting || workers >= maxWorkers {
		t.fold.takeAll(j)
		return
	}
	for range j.groups {
		cost := float64(min(j.groups[j.next].changes, groupWorkers, t.Roster.Len()-j.next*groupWorkers))
		if cost > j.credit {
			break
		}
		j.credit -= cost
		t.foldNext()
	}
	t.fold.whole = !slices.ContainsFunc(j.groups, func(g group) bool { return g.changes > 0 })
}

func (t *turn) foldNext() {
	j, h := &t.journal, &t.header
	t.fold.take(&j.groups[j.next])
	// Their parameters are taken afresh once a round.
	clear(t.voters[min(j.next*groupWorkers, len(t.voters)):min((j.next+1)*groupWorkers, len(t.voters))])
	if j.next = (j.next + 1) % len(j.groups); j.next == 0 {
		h.Folded.Add(j.earlier)
		h.Unfolded.Subtract(j.earlier)
		j.earlier = h.Unfolded
		t.work.roundsToWait = max(t.work.roundsToWait-1, 0)
	}
}
