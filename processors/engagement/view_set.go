package engagement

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

func (s *viewSet) clear() {
	clear(s.cells)
	s.size = 0
}

// nameFilter is a Bloom filter that keeps each name's four bits in one word. Its length is a
// power of two. A nil filter may hold anything.
type nameFilter []uint64

func (f nameFilter) add(name uint64) {
	if f != nil {
		f[name&uint64(len(f)-1)] |= filterBits(name)
	}
}

func (f nameFilter) mayHold(name uint64) bool {
	return f == nil || f[name&uint64(len(f)-1)]&filterBits(name) == filterBits(name)
}

// filterBits uses the middle of a name. The top picks its lane, and the bottom its word.
func filterBits(name uint64) uint64 {
	return 1<<(name>>32&63) | 1<<(name>>38&63) | 1<<(name>>44&63) | 1<<(name>>50&63)
}
