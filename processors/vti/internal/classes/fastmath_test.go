package classes

import (
	"math"
	"testing"
)

// BenchmarkFastMath is what earns exp and log their place beside package math's.
func BenchmarkFastMath(b *testing.B) {
	for name, pair := range map[string][2]func(float64) float64{"ours": {exp, log}, "math": {math.Exp, math.Log}} {
		b.Run(name, func(b *testing.B) {
			x, total := 0.0, 0.0
			for b.Loop() {
				x = math.Abs(x - 0.37)
				total += pair[0](-x) + pair[1](x+0.01)
			}
		})
	}
}
