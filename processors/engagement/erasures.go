package engagement

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// erasuresTable holds an erasure for each digest of a user, in hexadecimal.
const erasuresTable = "erasures"

// erasure is how far a user has been erased. Views take different routes to their shard, so an
// erasure can overtake those that came before it, and must wait for them here.
type erasure struct {
	// Stamp reaches the views dated before it, and Arrival those that came before it whatever their date.
	Stamp, Arrival schemas.Stamp
	// User is what finds the erasure a shard when their number changes.
	User schemas.KeyHash
}

// erasures are a shard's erased users.
type erasures struct {
	byDigest map[uint64]erasure
	// latest is the greatest arrival. No later view needs looking up, and nearly all are later.
	latest  int64
	changed map[uint64]bool
}

func newErasures() *erasures {
	return &erasures{byDigest: map[uint64]erasure{}, changed: map[uint64]bool{}}
}

// add reports whether the erasure is news, and so whether the user's row must go.
func (e *erasures) add(event *schemas.Session) bool {
	digest := schemas.Person{ID: event.User}.Digest()
	now := erasure{Stamp: event.Stamp, Arrival: event.Arrival(), User: schemas.HashOf(event.User)}
	if before, known := e.byDigest[digest]; known {
		now.Stamp, now.Arrival = widest(now.Stamp, before.Stamp), widest(now.Arrival, before.Arrival)
		if now.Stamp == before.Stamp && now.Arrival == before.Arrival {
			return false
		}
	}
	e.put(digest, now)
	e.changed[digest] = true
	return true
}

// widest returns a stamp that erases all that either does.
func widest(a, b schemas.Stamp) schemas.Stamp {
	switch {
	case a.Micros == b.Micros && !a.SharesPartition(b): // each wins the ties in the other's
		return schemas.Stamp{Micros: a.Micros, Order: math.MaxUint64}
	case a.Compare(b) < 0:
		return b
	}
	return a
}

func (e *erasures) put(digest uint64, erasure erasure) {
	e.byDigest[digest], e.latest = erasure, max(e.latest, erasure.Arrival.Micros)
}

// reaches reports whether a view came, or is dated, before its user's erasure.
func (e *erasures) reaches(view *schemas.Session) bool {
	erasure, known := e.of(view)
	return known && (erasure.Stamp.Erases(view.Stamp, false) || erasure.Arrival.Erases(view.Arrival(), false))
}

// overtook reports whether a view came to Kafka before an erasure that the shard has already.
func (e *erasures) overtook(view *schemas.Session) bool {
	erasure, known := e.of(view)
	return known && erasure.Arrival.Erases(view.Arrival(), false)
}

func (e *erasures) of(view *schemas.Session) (erasure erasure, known bool) {
	if len(e.byDigest) > 0 && view.Stamp.Micros <= e.latest {
		erasure, known = e.byDigest[schemas.Person{ID: view.User}.Digest()]
	}
	return erasure, known
}

func (e *erasures) flush(out *processors.Effects) error {
	for digest := range e.changed {
		value, err := binary.Append(out.Bytes, binary.LittleEndian, e.byDigest[digest])
		if err != nil {
			return err
		}
		out.Entries = append(out.Entries, schemas.Entry{Table: erasuresTable, Key: strconv.FormatUint(digest, 16), Value: out.Keep(value)})
	}
	clear(e.changed)
	return nil
}

func (e *erasures) load(archive processors.Archive) error {
	return processors.ScanAll(archive, erasuresTable, func(key string, value []byte) error {
		digest, stored, err := decodeErasure(key, value)
		e.put(digest, stored)
		return err
	})
}

func decodeErasure(key string, value []byte) (digest uint64, stored erasure, err error) {
	digest, keyErr := strconv.ParseUint(key, 16, 64)
	if size, err := binary.Decode(value, binary.LittleEndian, &stored); keyErr != nil || err != nil || size != len(value) {
		return 0, stored, fmt.Errorf("entry %q of table %s is damaged", key, erasuresTable)
	}
	return digest, stored, nil
}

// People implements processors.Processor.
func (p *Processor) People(number int, visit func(schemas.Person)) error {
	s, err := p.ownedShard(number)
	if err != nil {
		return err
	}
	return processors.ScanAll(s.users.archive, usersTable, func(id string, _ []byte) error {
		visit(schemas.Person{ID: id})
		return nil
	})
}
