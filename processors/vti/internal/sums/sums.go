// Package sums holds the sums over tasks from which all parameters are learned.
//
// They are integers, and each task remembers what it added. Replacing or removing a task is
// therefore an exact subtraction, the sums never drift, and those of shards or cores add up in
// any order. Terms and Cells mean what the project's kind of answer makes of them.
package sums

import "math"

// Unit is 1 in the fixed point of posteriors and of the sums made from them.
const Unit = 1 << 12

// Fixed rounds x to units.
func Fixed[T int32 | int64](x float64) T { return T(x*Unit + math.Copysign(0.5, x)) }

// Real undoes Fixed.
func Real[T int32 | int64](units T) float64 { return float64(units) / Unit }

// Count returns sign if the condition holds, and otherwise zero.
func Count(holds bool, sign int64) int64 {
	if holds {
		return sign
	}
	return 0
}

func addInts(to, from []int64) {
	for i, amount := range from {
		to[i] += amount
	}
}

func addFields(to, from []*int64) {
	for i, field := range from {
		*to[i] += *field
	}
}
