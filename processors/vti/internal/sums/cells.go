package sums

import (
	"encoding/binary"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// Cell is one entry of a sparse matrix. Columns and rows go by hashes, such as those of classes,
// so that every shard names them alike.
type Cell struct {
	Column, Row uint32
	Amount      int64
}

func (c *Cell) key() uint64 { return uint64(c.Column)<<32 | uint64(c.Row) }

// Cells is a sparse matrix, in order of column and then row.
type Cells []Cell

// AddColumn adds scale times some amounts, which are in order of Row, to a column.
func (c *Cells) AddColumn(column uint32, rows []Cell, scale int64) {
	cells := *c
	at := cells.start(column)
	if at == len(cells) || cells[at].Column != column {
		*c = cells.insertColumn(at, column, rows, scale)
		return
	}
	for _, cell := range rows {
		// A busy worker's column has every row already.
		if at < len(cells) && cells[at].Row == cell.Row && cells[at].Column == column {
			cells[at].Amount += scale * cell.Amount
		} else {
			cells, at = cells.add(at, Cell{column, cell.Row, scale * cell.Amount})
			*c = cells
		}
		at++
	}
}

// insertColumn moves the later cells only once.
func (c Cells) insertColumn(at int, column uint32, rows []Cell, scale int64) Cells {
	c = append(c, rows...)
	copy(c[at+len(rows):], c[at:])
	for i, cell := range rows {
		c[at+i] = Cell{column, cell.Row, scale * cell.Amount}
	}
	return c
}

// start returns the index at which a column starts, or would. It counts in place of branching on
// the cells, which the processor could not predict.
func (c Cells) start(column uint32) int {
	low := 0
	for len(c) > 12 {
		half := len(c) / 2
		skip := half * int(wire.Flag(c[half-1].Column < column, 1))
		low += skip
		c = c[skip:][:len(c)-half]
	}
	for i := range c {
		low += int(wire.Flag(c[i].Column < column, 1))
	}
	return low
}

// add adds a cell that belongs at an index or later, and returns its index.
func (c Cells) add(at int, cell Cell) (Cells, int) {
	key := cell.key()
	for at < len(c) && c[at].key() < key {
		at++
	}
	if at < len(c) && c[at].key() == key {
		c[at].Amount += cell.Amount
		return c, at
	}
	c = append(c, cell)
	for i := len(c) - 1; i > at; i-- {
		c[i] = c[i-1]
	}
	c[at] = cell
	return c, at
}

// Add adds another matrix.
func (c *Cells) Add(other Cells) {
	at := 0
	for _, cell := range other {
		*c, at = c.add(at, cell)
	}
}

func (c *Cells) dropZeros() {
	*c = slices.DeleteFunc(*c, func(cell Cell) bool { return cell.Amount == 0 })
}

// appendTo writes each column's length, hash and cells, and then a zero. It drops the zeros first.
func (c *Cells) appendTo(buf []byte) []byte {
	c.dropZeros()
	for rest := *c; len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size].Column == rest[0].Column {
			size++
		}
		buf = binary.LittleEndian.AppendUint32(wire.AppendUint(buf, size), rest[0].Column)
		for _, cell := range rest[:size] {
			buf = wire.AppendInt(binary.LittleEndian.AppendUint32(buf, cell.Row), cell.Amount)
		}
		rest = rest[size:]
	}
	return append(buf, 0)
}

func (c *Cells) addEncoded(r *wire.Reader, sign int64) {
	cells, at := *c, 0
	var previous uint64
	for size := r.Count(); size > 0; size = r.Count() {
		column := binary.LittleEndian.Uint32(r.Fixed(4))
		for range size {
			cell := Cell{Column: column, Row: binary.LittleEndian.Uint32(r.Fixed(4)), Amount: sign * r.Int()}
			if cell.key() < previous {
				r.Fail()
				break
			}
			previous = cell.key()
			cells, at = cells.add(at, cell)
		}
	}
	*c = cells
}
