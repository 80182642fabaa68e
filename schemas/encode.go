package schemas

import (
	"math"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// AppendNumber writes a result's number to six decimal places, or to three significant
// digits if it is tiny, so that a small probability never reads as zero.
func AppendNumber(buf []byte, x float64) []byte {
	const scale = 1_000_000
	switch size := math.Abs(x); {
	case size == 0 || math.IsNaN(size) || math.IsInf(size, 0):
		return append(buf, '0')
	case size < 1e-4:
		return strconv.AppendFloat(buf, x, 'e', 2, 64)
	case size >= 1e12:
		return strconv.AppendFloat(buf, x, 'f', 0, 64)
	case x < 0:
		buf = append(buf, '-')
	}
	// Integer formatting is several times faster than strconv's rounding of floats.
	fixed := uint64(math.Abs(x)*scale + 0.5)
	whole, fraction := fixed/scale, uint32(fixed%scale)
	if whole < 10 {
		buf = append(buf, '0'+byte(whole))
	} else {
		buf = strconv.AppendUint(buf, whole, 10)
	}
	if fraction == 0 {
		return buf
	}
	high, middle, low := 2*(fraction/1e4), 2*(fraction/100%100), 2*(fraction%100)
	buf = append(buf, '.', pairs[high], pairs[high+1], pairs[middle], pairs[middle+1], pairs[low], pairs[low+1])
	for buf[len(buf)-1] == '0' {
		buf = buf[:len(buf)-1]
	}
	return buf
}

// pairs holds the numbers below a hundred, with two digits each.
const pairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839" +
	"40414243444546474849505152535455565758596061626364656667686970717273747576777879" +
	"8081828384858687888990919293949596979899"

// The helpers below append a field. Each prefix holds the punctuation and name, as in `,"task":`.

func appendString(buf []byte, prefix, value string) []byte {
	buf = append(buf, prefix...)
	for i := range len(value) {
		if c := value[i]; c < ' ' || c == '"' || c == '\\' {
			w := jx.Writer{Buf: buf} // allocates, so it is kept for text that needs escapes
			w.Str(value)
			return w.Buf
		}
	}
	return append(append(append(buf, '"'), value...), '"')
}

func appendOptional(buf []byte, prefix, value string) []byte {
	if value == "" {
		return buf
	}
	return appendString(buf, prefix, value)
}

func appendNumber(buf []byte, prefix string, value float64) []byte {
	return AppendNumber(append(buf, prefix...), value)
}

func appendCount[T int | uint64](buf []byte, prefix string, value T) []byte {
	return strconv.AppendUint(append(buf, prefix...), uint64(value), 10)
}

// appendExact keeps every digit of an input's number.
func appendExact(buf []byte, prefix string, value float64) []byte {
	return strconv.AppendFloat(append(buf, prefix...), value, 'f', -1, 64)
}

func (t *Timing) appendTime(buf []byte) []byte {
	if !t.HasTime {
		return buf
	}
	buf = time.UnixMicro(t.OwnMicros()).UTC().AppendFormat(append(buf, `,"time":"`...), time.RFC3339Nano)
	return append(buf, '"')
}

// closeEvent ends an object whose fields, from start, all begin with a comma.
func closeEvent(buf []byte, start int) []byte {
	if len(buf) == start {
		return append(buf, "{}"...)
	}
	buf[start] = '{'
	return append(buf, '}')
}
