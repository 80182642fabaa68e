package interest

import (
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// LengthBands is the number of bands of length. Band 0 is for an unknown length, and the rest cut
// 1 s to 9 hours into four bands for each doubling.
const LengthBands = 61

const (
	bandsPerDoubling = 4
	doublings        = (LengthBands - 1) / bandsPerDoubling
	// contextSlots bounds what contexts can cost, however many there are. Two that hash alike share levels.
	contextSlots = 4096
	levelMemory  = 10_000
)

// Setting is what is known of a view apart from its user and its video. Zero means unknown.
type Setting struct {
	Length, Context int
}

// LengthBand returns the band of a length in seconds.
func LengthBand(seconds float32) int {
	// A float's exponent and first two bits of mantissa count quarters of a doubling.
	const shift, oneSecond = 21, 127 << 2
	if seconds <= 0 {
		return 0
	}
	return min(max(int(math.Float32bits(seconds)>>shift)-oneSecond+1, 1), LengthBands-1)
}

// ContextSlot returns the slot of a context.
func ContextSlot(context string) int {
	if context == "" {
		return 0
	}
	return 1 + int(xxhash.Sum64String(context)%(contextSlots-1))
}

// Levels are running means that add up to the expectation for a setting: one for all views, and
// offsets for ever narrower kinds of view.
type Levels struct {
	count int
	rows  [5]*Copy
	// priors are how many views it takes for each to be half believed.
	priors [5]float32
}

// cell is a kind of view: a context and a doubling of length, either of which may be zero for
// any, or else a band of length.
type cell int32

const (
	contextCells = 1 + doublings
	bandCells    = contextSlots * contextCells
)

func (c cell) key() string {
	if c >= bandCells {
		return "band " + strconv.Itoa(int(c-bandCells))
	}
	return "context " + strconv.Itoa(int(c/contextCells)) + " doubling " + strconv.Itoa(int(c%contextCells))
}

// Levels returns those of a setting, from the broadest to the narrowest.
func (l *Learner) Levels(s Setting) *Levels {
	both := uint32(s.Context*LengthBands + s.Length)
	if levels := l.settings[both]; levels != nil {
		return levels
	}
	levels := &Levels{}
	add := func(kind cell, prior float32) {
		row := l.cells[kind]
		if row == nil {
			row = l.levels.Want(kind.key())
			l.cells[kind] = row
		}
		levels.rows[levels.count], levels.priors[levels.count] = row, prior
		levels.count++
	}
	doubling, context := cell((s.Length+bandsPerDoubling-1)/bandsPerDoubling), cell(s.Context*contextCells)
	add(0, 0.1)
	if doubling != 0 {
		add(doubling, 5)
	}
	if context != 0 {
		add(context, 5)
	}
	if doubling != 0 && context != 0 {
		add(context+doubling, 30)
	}
	if doubling != 0 {
		add(cell(bandCells+s.Length), 200)
	}
	l.levels.Fetch()
	l.settings[both] = levels
	return levels
}

// mean is that of all views.
func (l *Learner) mean(levels *Levels) *Outcome {
	if all := levels.rows[0]; !all.Blank() {
		return (*Outcome)(all.Values)
	}
	return &l.params.First
}

func (l *Learner) expect(levels *Levels, expected *Outcome) {
	*expected = *l.mean(levels)
	for _, row := range levels.rows[1:levels.count] {
		expected.add(1, (*Outcome)(row.Values))
	}
}

// learnLevels gives each level what the broader ones leave unexplained. Were they all to chase one
// residual, their corrections would add up and overshoot.
func (l *Learner) learnLevels(levels *Levels, outcome Outcome) {
	for i, row := range levels.rows[:levels.count] {
		if row.Blank() {
			row.start(levels.priors[i])
		}
		l.levels.Learn(row, outcome[:])
		outcome.add(-1, (*Outcome)(row.Values))
	}
}
