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
