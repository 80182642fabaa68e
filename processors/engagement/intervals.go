package engagement

import (
	"math"
	"strconv"

	"github.com/crowdstream/crowdstream/processors/interest"
)

const (
	missRate = 0.2
	// normalQuantile is the half-width of an 80% interval, in standard deviations, were errors normal.
	normalQuantile = 1.2816
	smoothBands    = 12
	// leastNovelty is what a new user or video adds to the log of the width, at the least.
	leastNovelty = 0.03
	// familiar is the novelty, at about 30 views, below which it is ignored.
	familiar = 0.09
)

// intervals learns how far either side of a prediction 80% of outcomes lie:
//
//	half-width = 1.28 · RMSE · exp(a_band + b·novelty(user) + c·novelty(video))
//
// A miss raises a, b and c by four times what a hit lowers them, so they rest where one view in
// five is missed, whatever the shape of the errors.
type intervals struct {
	*interest.Draft
	// bands are those of predicted_smooth, and novelties a new user's and a new video's.
	bands     [smoothBands]*interest.Copy
	novelties [2]*interest.Copy
}

type uncertainty struct {
	band int32
	// novelty is 1 for a user, and then a video, never seen, and falls to 0.
	novelty [2]float32
}

func newIntervalsTable(shards int) *interest.Table {
	return interest.NewTable("intervals", shards, 1, interest.NewMemory(20, 1000))
}

func (iv *intervals) fetch() {
	for band := range iv.bands {
		iv.bands[band] = iv.Want(strconv.Itoa(band))
	}
	iv.novelties = [2]*interest.Copy{iv.Want("new user"), iv.Want("new video")}
	iv.Fetch()
}

func uncertaintyOf(smooth float64, estimate *interest.Estimate) uncertainty {
	band := min(int32(smooth*(smoothBands/MaxRatio)), smoothBands-1)
	return uncertainty{band, [2]float32{estimate.NewUser, estimate.NewVideo}}
}

func (iv *intervals) halfWidth(u uncertainty, rmse float64) float64 {
	scale := iv.bands[u.band].Values[0]
	for i, novelty := range u.novelty {
		if novelty > familiar {
			scale += novelty * (leastNovelty + max(iv.novelties[i].Values[0], 0))
		}
	}
	return normalQuantile * rmse * math.Exp(float64(scale))
}

func (iv *intervals) learn(u uncertainty, covered bool) {
	const gain = 2
	step := float32(gain * (1 - missRate))
	if covered {
		step = -gain * missRate
	}
	iv.move(iv.bands[u.band], step, -4)
	for i, novelty := range u.novelty {
		if novelty > familiar {
			iv.move(iv.novelties[i], novelty*step, -0.1)
		}
	}
}

// move stops at bounds, so that a long run of hits, or of misses, is soon undone.
func (iv *intervals) move(row *interest.Copy, step float32, floor float64) {
	const ceiling = 4
	iv.Learn(row, []float32{float32(clip(float64(row.Values[0]), floor, ceiling)) + step})
}
