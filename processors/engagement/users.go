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
	slots map[interest.Digest]int32
	rows  interest.Rows
	// ids has each slot's, but only if there is no archive to hold them.
	ids []string

	seats []seat
	free  []int32
	// unsaved are the users to store, or to delete if their row is blank by then.
	unsaved interest.SlotSet
	// hand is where the search for idle users goes on from.
	hand int
	// warmed is never read. See interest.Row.Warm.
	warmed float32
}

type seat struct {
	user interest.Digest
	// event is the index, in their last step, of one that has the user's id.
	event int32
	taken bool
	// active is set by each event, and cleared as the hand passes.
	active bool
}

func newUsers(archive processors.Archive, width int) *users {
	return &users{archive: archive, partial: archive != nil, slots: map[interest.Digest]int32{}, rows: interest.Rows{Width: width}}
}

// seat returns the slot of each event's user, after fetching those who are only in the archive.
func (u *users) seat(room []int32, events []*schemas.Session) (slots []int32, err error) {
	slots = room[:0]
	var absent []string
	for _, event := range events {
		slot, found := u.slots[interest.DigestOf(event.User)]
		if !found {
			slot = u.add(event.User)
		}
		if !found && u.partial {
			absent = append(absent, event.User)
		}
		slots = append(slots, slot)
	}
	for i, slot := range slots {
		u.seats[slot].event, u.seats[slot].active = int32(i), true
	}
	return slots, u.fetch(absent)
}

func (u *users) fetch(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	values, err := u.archive.Get(usersTable, ids)
	for i := 0; err == nil && i < len(values); i++ {
		if values[i] != nil {
			u.mu.Lock()
			err = decodeUser(u.rows.At(u.slots[interest.DigestOf(ids[i])]), ids[i], values[i])
			u.mu.Unlock()
		}
	}
	return err
}

func (u *users) add(id string) (slot int32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if last := len(u.free) - 1; last >= 0 {
		slot, u.free = u.free[last], u.free[:last]
	} else {
		slot, u.seats = u.rows.Add(), append(u.seats, seat{})
	}
	if u.archive == nil {
		u.ids = append(u.ids, strings.Clone(id))
	}
	user := interest.DigestOf(id)
	u.slots[user], u.seats[slot] = slot, seat{user: user, taken: true}
	return slot
}

func (u *users) remove(slot int32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.slots, u.seats[slot].user)
	u.rows.At(slot).Clear()
	u.seats[slot], u.free = seat{}, append(u.free, slot)
}

// warm brings users' rows into the cache.
func (u *users) warm(slots []int32) {
	var sum float32
	for _, slot := range slots {
		sum += u.rows.At(slot).Warm()
	}
	u.warmed = sum
}

// flush takes the events that were last seated.
func (u *users) flush(events []*schemas.Session, out *processors.Effects) {
	for slot := range u.unsaved.Drain() {
		entry := schemas.Entry{Table: usersTable, Key: events[u.seats[slot].event].User}
		if row := u.rows.At(slot); row.Blank() {
			u.remove(slot)
		} else {
			entry.Value = out.Keep(row.Append(out.Bytes))
		}
		out.Entries = append(out.Entries, entry)
	}
}

// evict removes idle users until limit are left. All changes must have been committed.
func (u *users) evict(limit int) {
	for len(u.slots) > limit {
		u.hand = (u.hand + 1) % len(u.seats)
		if seat := &u.seats[u.hand]; seat.active {
			seat.active = false
		} else if seat.taken {
			u.remove(int32(u.hand))
			u.partial = true
		}
	}
}

// get returns a copy of a user's row, which is blank for a stranger. It is safe beside Step.
func (u *users) get(id string) (interest.Row, error) {
	row := interest.NewRow(u.rows.Width)
	u.mu.Lock()
	if slot, found := u.slots[interest.DigestOf(id)]; found {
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
