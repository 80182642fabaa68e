package engagement

import (
	"fmt"
	"strings"
	"sync"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

const usersTable = "users"

// users holds those of a shard's users who are in memory. Only the shard's Step writes to it,
// so Step reads without the lock.
type users struct {
	archive processors.Archive
	// partial is true if the archive may hold users who are not in memory.
	partial bool

	mu    sync.Mutex
	slots map[string]int32
	rows  interest.Rows
	seats []seat

	free    []int32
	changes []int32
	// hand is where the search for idle users goes on from.
	hand int
	// warmed is never read. See interest.Row.Warm.
	warmed float32
}

type seat struct {
	id string
	// active is set by each event, and cleared as the hand passes.
	active, changed bool
}

func newUsers(archive processors.Archive, width int) *users {
	return &users{archive: archive, partial: archive != nil, slots: map[string]int32{}, rows: interest.Rows{Width: width}}
}

// seat appends the slot of each event's user, after fetching those who are only in the archive.
func (u *users) seat(slots []int32, events []*schemas.Session) ([]int32, error) {
	var absent []string
	for _, event := range events {
		slot, found := u.slots[event.User]
		if !found {
			if slot = u.add(event.User); u.partial {
				absent = append(absent, u.seats[slot].id)
			}
		}
		slots = append(slots, slot)
	}
	if len(absent) == 0 {
		return slots, nil
	}
	values, err := u.archive.Get(usersTable, absent)
	for i := 0; err == nil && i < len(values); i++ {
		if values[i] != nil {
			u.mu.Lock()
			err = decodeUser(u.rows.At(u.slots[absent[i]]), absent[i], values[i])
			u.mu.Unlock()
		}
	}
	return slots, err
}

func (u *users) add(id string) (slot int32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if last := len(u.free) - 1; last >= 0 {
		slot, u.free = u.free[last], u.free[:last]
	} else {
		slot, u.seats = u.rows.Add(), append(u.seats, seat{})
	}
	id = strings.Clone(id)
	u.slots[id], u.seats[slot] = slot, seat{id: id}
	return slot
}

func (u *users) remove(slot int32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.slots, u.seats[slot].id)
	u.rows.At(slot).Clear()
	u.seats[slot], u.free = seat{}, append(u.free, slot)
}

// warm marks users as active, and brings their rows into the cache.
func (u *users) warm(slots []int32) {
	var sum float32
	for _, slot := range slots {
		u.seats[slot].active = true
		sum += u.rows.At(slot).Warm()
	}
	u.warmed = sum
}

// change notes that a user must be stored, or deleted if their row is blank by then.
func (u *users) change(slot int32) {
	if seat := &u.seats[slot]; !seat.changed {
		seat.changed, u.changes = true, append(u.changes, slot)
	}
}

func (u *users) flush(out *processors.Effects) {
	for i, slot := range u.changes {
		if i%lockedViews == 0 {
			u.warm(u.changes[i:min(i+lockedViews, len(u.changes))])
		}
		u.seats[slot].changed = false
		entry := schemas.Entry{Table: usersTable, Key: u.seats[slot].id}
		if row := u.rows.At(slot); row.Blank() {
			u.remove(slot)
		} else {
			entry.Value = out.Keep(row.Append(out.Bytes))
		}
		out.Entries = append(out.Entries, entry)
	}
	u.changes = u.changes[:0]
}

// evict removes idle users until limit are left. All changes must have been committed.
func (u *users) evict(limit int) {
	for len(u.slots) > limit {
		u.hand = (u.hand + 1) % len(u.seats)
		if seat := &u.seats[u.hand]; seat.active {
			seat.active = false
		} else if seat.id != "" {
			u.remove(int32(u.hand))
			u.partial = true
		}
	}
}

// get returns a copy of a user's row, which is blank for a stranger. It is safe beside Step.
func (u *users) get(id string) (interest.Row, error) {
	row := interest.NewRow(u.rows.Width)
	u.mu.Lock()
	if slot, found := u.slots[id]; found {
		row.Set(u.rows.At(slot))
	}
	u.mu.Unlock()
	// A blank row in memory may be waiting for its value to be fetched.
	if !row.Blank() || u.archive == nil {
		return row, nil
	}
	values, err := u.archive.Get(usersTable, []string{id})
	if err != nil || values[0] == nil {
		return row, err
	}
	return row, decodeUser(row, id, values[0])
}

func decodeUser(row interest.Row, id string, value []byte) error {
	if err := row.Decode(value); err != nil {
		return fmt.Errorf("entry %q of table %s is damaged: %w", id, usersTable, err)
	}
	return nil
}
