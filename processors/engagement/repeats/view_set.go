package repeats

// viewSet holds views by name, with linear probing. A look-up touches one cache line, where a
// map's touches three.
type viewSet struct {
	cells []seenView
	size  int
}

// cell returns where a name is, or the empty cell where it belongs.
func (s *viewSet) cell(name uint64) *seenView {
	mask := uint64(len(s.cells) - 1)
	i := name & mask
	for s.cells[i].name != 0 && s.cells[i].name != name {
		i = (i + 1) & mask
	}
	return &s.cells[i]
}

func (s *viewSet) find(name uint64) (view seenView, found bool) {
	if s.size > 0 {
		view = *s.cell(name)
	}
	return view, view.name != 0
}

// add keeps the first view of each name.
func (s *viewSet) add(view seenView) {
	if 4*s.size >= 3*len(s.cells) {
		old := s.cells
		s.cells = make([]seenView, max(2*len(old), 16))
		for _, held := range old {
			if held.name != 0 {
				*s.cell(held.name) = held
			}
		}
	}
	if cell := s.cell(view.name); cell.name == 0 {
		*cell = view
		s.size++
	}
}

// placeOf spreads names over so many buckets, or words of a filter.
func placeOf(name uint64, places int) int { return int(uint64(uint32(name)) * uint64(places) >> 32) }

// nameFilter is a Bloom filter that keeps each name's four bits in one word. An empty filter
// may hold anything.
type nameFilter []uint64

// newNameFilter takes two bytes a name, and passes one other name in two hundred.
func newNameFilter(names int) nameFilter { return make(nameFilter, (names+3)/4) }

func (f nameFilter) add(name uint64) {
	if len(f) > 0 {
		f[placeOf(name, len(f))] |= filterBits(name)
	}
}

func (f nameFilter) mayHold(name uint64) bool {
	return len(f) == 0 || filterBits(name)&^f[placeOf(name, len(f))] == 0
}

// filterBits uses the middle of a name. The top picks its lane, and the bottom its word.
func filterBits(name uint64) uint64 {
	return 1<<(name>>32&63) | 1<<(name>>38&63) | 1<<(name>>44&63) | 1<<(name>>50&63)
}
