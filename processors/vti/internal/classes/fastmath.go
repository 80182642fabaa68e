package classes

import "math"

// Exponentials and logarithms are most of the cost of inference. These are good to about
// seven digits, more than any result shows, and are several times faster than package math's.

// exp returns e^x for x ≤ 0, and about 1e-18 for anything smaller than that.
func exp(x float64) float64 {
	// Adding 1.5·2^52 rounds to an integer, which it leaves in the low bits.
	const least, rounder = -60, 3 << 51
	if x *= math.Log2E; x < least {
		x = least
	}
	whole := x + rounder
	r := (x - (whole - rounder)) * math.Ln2
	rr := r * r
	series := 1 + r + rr*(1.0/2+r*(1.0/6)+rr*(1.0/24+r*(1.0/120)+rr*(1.0/720)))
	return series * math.Float64frombits((math.Float64bits(whole)+1023)<<52)
}

// log returns ln x for a normal x > 0.
func log(x float64) float64 {
	// x = m·2^e with m between √½ and √2, and ln m = 2·artanh((m−1)/(m+1)).
	const rootHalf = 0x3fe6a09e667f3bcd
	bits := math.Float64bits(x)
	e := int64(bits-rootHalf) >> 52
	m := math.Float64frombits(bits - uint64(e)<<52)
	s := (m - 1) / (m + 1)
	ss := s * s
	return float64(e)*math.Ln2 + s*(2+ss*(2.0/3+ss*(2.0/5+ss*(2.0/7))))
}

// softmax turns log scores into probabilities, in place.
func softmax(scores []float64) {
	top, total := scores[0], 0.0
	for _, score := range scores[1:] {
		top = max(top, score)
	}
	for i, score := range scores {
		scores[i] = exp(score - top)
		total += scores[i]
	}
	total = 1 / total
	for i := range scores {
		scores[i] *= total
	}
}
