package engagement

import (
	"math"

	"github.com/crowdstream/crowdstream/schemas"
)

// MaxRatio is the greatest watch ratio. Replays beyond it count as this.
const MaxRatio = 1.2

// Ratio returns a view's engagement: played_s / video_length_s, clipped to [0, MaxRatio].
func Ratio(view *schemas.Session) float64 {
	return clip(view.Played.Value/view.Length.Value, 0, MaxRatio)
}

// Rating puts a watch ratio in the paper's ten equal bins, 1 to 10.
func Rating(ratio float64) float64 { return min(math.Floor(10*ratio)+1, 10) }

// metricCount is the number of QoS metrics in every model.
const metricCount = 4

// Metrics describe a view's delivery. Each is zero when it is perfect, and NaN when unknown.
type Metrics [metricCount]float64

// PaperMetricNames names the values of PaperMetrics.
var PaperMetricNames = [metricCount]string{"startup delay (s)", "stalls per minute", "stalled share of time (%)", "mean stall length (s)"}

// PaperMetrics returns the paper's four metrics, for a view that played for so many seconds.
func PaperMetrics(qos *schemas.QoS, played float64) Metrics {
	stalls, stalled := orNaN(qos.BufferCount), orNaN(qos.BufferSeconds)
	elapsed := max(played+qos.BufferSeconds.Value, 1)
	return Metrics{orNaN(qos.StartupDelay), 60 * stalls / elapsed, 100 * stalled / elapsed, stalled / max(stalls, 1)}
}

var monotoneMetricNames = [metricCount]string{"startup delay (s)", "stalls", "seconds stalled", "stalled share of time (0 to 1)"}

// monotoneMetrics never fall as a QoS field rises. Two of the paper's do: a second stall
// shortens the mean stall, and a longer stall lowers the stalls per minute.
func monotoneMetrics(qos *schemas.QoS, played float64) Metrics {
	stalled := orNaN(qos.BufferSeconds)
	return Metrics{orNaN(qos.StartupDelay), orNaN(qos.BufferCount), stalled, stalled / (max(played, 1) + stalled)}
}

// metricCap bounds the leverage of one view: a greater metric counts as this.
const metricCap = 300

// LogMetric returns ln(1 + metric), or NaN for an unknown one.
func LogMetric(metric float64) float64 {
	if !(metric > 0) {
		return metric
	}
	return math.Log(1 + clip(metric, 0, metricCap))
}

// Smooth reports whether a view had no stall, no seek and a startup delay within the tolerance,
// as far as is known. The tolerance is a tenth over the feed's typical LogMetric of the delay,
// because real players never report none.
func Smooth(qos *schemas.QoS, typicalLogDelay float64) bool {
	return qos.BufferCount.Value == 0 && qos.BufferSeconds.Value == 0 && qos.SeekCount.Value == 0 &&
		LogMetric(qos.StartupDelay.Value) <= typicalLogDelay+0.1
}

func orNaN(m schemas.Measure) float64 {
	if m.Known {
		return m.Value
	}
	return math.NaN()
}

// clip compares, since min and max of floats are several times slower.
func clip(x, low, high float64) float64 {
	if x <= low {
		return low
	}
	if x > high {
		return high
	}
	return x
}
