package interest

import "slices"

// Draft is a private copy of some of a table's rows. One goroutine reads and changes it with no
// lock, and then merges what it learned into the table, or resets it.
type Draft struct {
	table    *Table
	byDigest map[Digest]*Copy
	striped  [stripeCount][]*Copy
	// fetched counts each stripe's copies that hold their row.
	fetched [stripeCount]int
	// copies and rows outlast a reset, to be used again.
	copies []*Copy
	rows   Rows
	// warmed is never read. See Row.Warm.
	warmed float32
}

// Copy is one row of a draft: the table's as it was fetched, with what was learned since.
type Copy struct {
	Row
	// added is the weight that has been learned. Unless it is zero, fetched is the row as it was.
	fetched Row
	added   float32
	key     string
	digest  Digest
	// slot is the row's in its stripe, or absent.
	slot int32
}

const absent = -1

// NewDraft returns a draft with no rows.
func (t *Table) NewDraft() *Draft {
	return &Draft{table: t, byDigest: map[Digest]*Copy{}, rows: Rows{Width: t.width}}
}

// Want returns the copy of a key's row, which is not ready until Fetch. The key must last until Reset.
func (d *Draft) Want(key string) *Copy {
	digest := DigestOf(key)
	if c := d.byDigest[digest]; c != nil {
		return c
	}
	if len(d.byDigest) == len(d.copies) {
		d.copies = append(d.copies, &Copy{Row: d.rows.At(d.rows.Add()), fetched: d.rows.At(d.rows.Add())})
	}
	c, stripe := d.copies[len(d.byDigest)], stripeOf(key)
	c.key, c.digest, c.added = key, digest, 0
	d.byDigest[digest] = c
	d.striped[stripe] = append(d.striped[stripe], c)
	return c
}

// Fetch fills in the copies that were wanted since the last call. An unknown key's is blank.
func (d *Draft) Fetch() {
	for i, copies := range &d.striped {
		if len(copies) > d.fetched[i] {
			d.fetch(&d.table.stripes[i], copies[d.fetched[i]:])
			d.fetched[i] = len(copies)
		}
	}
}

func (d *Draft) fetch(s *stripe, copies []*Copy) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// In loops of their own, cache misses overlap.
	for _, c := range copies {
		c.slot = absent
		if slot, found := s.slots[c.digest]; found {
			c.slot = slot
		}
	}
	for _, c := range copies {
		if c.slot != absent {
			d.warmed += s.pooled.At(c.slot).Warm()
		}
	}
	for _, c := range copies {
		if c.slot == absent {
			c.Clear()
		} else {
			c.Set(s.pooled.At(c.slot))
		}
	}
}

// Learn adds one view's proposal for a row's values.
func (d *Draft) Learn(c *Copy, proposal []float32) {
	memory := d.table.memory
	if c.Blank() {
		c.start(memory.Prior)
	} else if c.added == 0 {
		c.fetched.Set(c.Row)
	}
	c.blend(proposal, memory)
	c.added = c.added*memory.kept(1) + 1
}

// start gives a blank copy the weight of its first values.
func (c *Copy) start(prior float32) {
	c.fetched.Clear()
	c.Weight, c.added = prior, prior
}

// learned returns the pool of only this draft's proposals, as if they came after a clock.
// It undoes  values = fetched + (added / weight) · (learned − fetched),  and uses up fetched.
func (c *Copy) learned(after uint64) Row {
	row := c.fetched
	row.moveTowards(c.Values, c.Weight/c.added)
	*row.Head = Head{Clock: after + c.Clock - row.Clock, Weight: c.added, Latest: c.Latest}
	return row
}

// Merge adds what was learned to the table's rows, and to the shard's parts of them. Reset must follow.
func (d *Draft) Merge(shard int) {
	for i, copies := range &d.striped {
		d.striped[i] = slices.DeleteFunc(copies, func(c *Copy) bool { return c.added == 0 })
		if len(d.striped[i]) > 0 {
			d.merge(&d.table.stripes[i], d.striped[i], shard)
		}
	}
}

func (d *Draft) merge(s *stripe, copies []*Copy, shard int) {
	t := d.table
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range copies {
		if c.slot == absent {
			c.slot = t.slot(s, c.key)
		}
		d.warmed += float32(t.placesOf(s, c.slot)[shard])
	}
	for _, c := range copies {
		d.warmed += s.part(&t.placesOf(s, c.slot)[shard]).Warm() + s.pooled.At(c.slot).Warm()
	}
	for _, c := range copies {
		row, part := s.pooled.At(c.slot), s.part(&t.placesOf(s, c.slot)[shard])
		if t.shards == 1 {
			// Nothing else changes the row, and so rounding need not depend on where drafts end.
			row.Set(c.Row)
			part.Set(c.Row)
		} else {
			learned := c.learned(row.Clock)
			row.absorb(learned, t.memory)
			part.absorb(learned, t.memory)
		}
		s.unsaved[shard].Add(c.slot)
	}
}

// Reset drops the copies.
func (d *Draft) Reset() {
	for _, c := range d.copies[:len(d.byDigest)] {
		c.key = ""
	}
	clear(d.byDigest)
	for i := range d.striped {
		d.striped[i], d.fetched[i] = d.striped[i][:0], 0
	}
}
