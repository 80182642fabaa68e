package interest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// Head is the part of a row that is not averaged.
type Head struct {
	// Clock counts the views that the row has learned from.
	Clock uint64
	// Weight is the number of views behind Values, less what was forgotten. At zero the row is blank.
	Weight float32
	// Latest is replaced by each view: a video's length, or a user's recent surprise.
	Latest float32
}

// Row holds the parameters of one user, video or level.
//
// Values are a weighted mean of proposals, one from each view. A proposal is the current value
// plus the view's gradient, so learning is gradient descent at the rate 1/Weight. Unlike steps,
// proposals made on several machines from the same stale value can be pooled without overshooting.
type Row struct {
	*Head
	Values []float32
}

const headBytes = 16

// NewRow returns a blank row that belongs to no Rows.
func NewRow(width int) Row { return Row{new(Head), make([]float32, width)} }

// Blank reports whether the row has yet to be started.
func (r Row) Blank() bool { return r.Weight == 0 }

// Clear makes the row blank.
func (r Row) Clear() {
	*r.Head = Head{}
	clear(r.Values)
}

// Set copies another row.
func (r Row) Set(from Row) {
	*r.Head = *from.Head
	copy(r.Values, from.Values)
}

// Warm reads both ends of the row, to bring it into the cache. Go has no prefetch, but the misses
// of a tight loop overlap. The result only keeps the compiler from dropping the reads.
func (r Row) Warm() float32 { return r.Weight + r.Values[len(r.Values)-1] }

// blend adds the next view's proposal, with a weight of 1.
func (r Row) blend(proposal []float32, memory *Memory) {
	r.Weight = r.Weight*memory.kept(1) + 1
	r.Clock++
	r.moveTowards(proposal, 1/r.Weight)
}

// absorb pools another row into this one. The one with the earlier clock has been forgotten in part.
func (r Row) absorb(other Row, memory *Memory) {
	if other.Blank() {
		return
	}
	if r.Blank() || other.Clock > r.Clock {
		*r.Head = Head{other.Clock, r.Weight * memory.kept(other.Clock-r.Clock), other.Latest}
	}
	weight := other.Weight * memory.kept(r.Clock-other.Clock)
	r.Weight += weight
	r.moveTowards(other.Values, weight/r.Weight)
}

func (r Row) moveTowards(target []float32, share float32) {
	values := r.Values[:len(target)]
	for ; len(values) >= 4 && len(target) >= 4; values, target = values[4:], target[4:] {
		values[0] += share * (target[0] - values[0])
		values[1] += share * (target[1] - values[1])
		values[2] += share * (target[2] - values[2])
		values[3] += share * (target[3] - values[3])
	}
	for i, value := range target {
		values[i] += share * (value - values[i])
	}
}

// Append encodes the row: Clock as a uint64, then Weight, Latest and Values as float32s, little-endian.
func (r Row) Append(buf []byte) []byte {
	start, size := len(buf), headBytes+4*len(r.Values)
	buf = slices.Grow(buf, size)[:start+size]
	data := buf[start:]
	binary.LittleEndian.PutUint64(data, r.Clock)
	binary.LittleEndian.PutUint32(data[8:], math.Float32bits(r.Weight))
	binary.LittleEndian.PutUint32(data[12:], math.Float32bits(r.Latest))
	data = data[headBytes:]
	for i, value := range r.Values {
		binary.LittleEndian.PutUint32(data[4*i:4*i+4], math.Float32bits(value))
	}
	return buf
}

// Decode undoes Append.
func (r Row) Decode(data []byte) error {
	if want := headBytes + 4*len(r.Values); len(data) != want {
		return fmt.Errorf("it is %d bytes long, not %d", len(data), want)
	}
	float := func(offset int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(data[offset:])) }
	*r.Head = Head{Clock: binary.LittleEndian.Uint64(data), Weight: float(8), Latest: float(12)}
	total := float64(r.Weight) + float64(r.Latest)
	for i := range r.Values {
		r.Values[i] = float(headBytes + 4*i)
		total += float64(r.Values[i])
	}
	if math.IsNaN(total) || math.IsInf(total, 0) || r.Weight <= 0 {
		r.Clear()
		return errors.New("it holds a number that is out of range")
	}
	return nil
}

// Rows keeps rows of one width side by side, in pages that are never copied and that the garbage
// collector need not look into.
type Rows struct {
	Width int
	pages [][]float32
	count int32
}

// pageRows is large enough for a scan of all rows to keep the prefetcher going.
const pageRows = 512

// stride is the floats that a row takes. It is even, which keeps each head's clock aligned.
func (r *Rows) stride() int { return (headBytes/4 + r.Width + 1) &^ 1 }

// Len returns the number of rows.
func (r *Rows) Len() int { return int(r.count) }

// At returns a row. Its head lies just before its values, so that the two are one cache miss.
func (r *Rows) At(i int32) Row {
	floats := r.pages[uint32(i)/pageRows][int(uint32(i)%pageRows)*r.stride():]
	return Row{(*Head)(unsafe.Pointer(&floats[0])), floats[headBytes/4:][:r.Width]}
}

// Add appends a blank row and returns its index.
func (r *Rows) Add() int32 {
	if r.count%pageRows == 0 {
		r.pages = append(r.pages, make([]float32, pageRows*r.stride()))
	}
	r.count++
	return r.count - 1
}

// Memory says how fast a row learns and forgets.
type Memory struct {
	// Prior is the weight of a row's starting values, in views.
	Prior float32
	views float64
	// recent caches kept for the gaps between one shard's views of a popular row.
	recent [256]float32
}

// NewMemory returns a memory in which a proposal's weight falls by a factor of e over so many views.
func NewMemory(prior float32, views float64) *Memory {
	m := &Memory{Prior: prior, views: views}
	for gap := range m.recent {
		m.recent[gap] = m.decay(uint64(gap))
	}
	return m
}

func (m *Memory) kept(gap uint64) float32 {
	if gap < uint64(len(m.recent)) {
		return m.recent[gap]
	}
	return m.decay(gap)
}

func (m *Memory) decay(gap uint64) float32 { return float32(math.Exp(-float64(gap) / m.views)) }
