package engagement

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

// Top returns the n known videos that a user would watch most of with perfect QoS, best first.
// The context may be empty. Videos that the user has seen are not left out.
func (p *Processor) Top(user, context string, n int) ([]Prediction, error) {
	if n < 1 || n > MaxTop {
		return nil, fmt.Errorf("%w: n is %d; it must be between 1 and %d", ErrInvalid, n, MaxTop)
	}
	row, err := p.user(user)
	if err != nil {
		return nil, err
	}
	view := schemas.Session{Context: strings.TrimSpace(context)}
	w := p.borrow()
	defer p.giveBack(w)
	best := w.best(p.interest.Videos, row, view.Context, n)
	for _, video := range best {
		w.want(video.id)
	}
	w.interest.Videos.Fetch()
	predictions := make([]Prediction, len(best))
	var f forecast
	for i, video := range best {
		view.Video = video.id
		predictions[i] = w.predict(&f, row, w.videos[i].Row, &view)
	}
	// Steps may have moved a video since it was ranked.
	slices.SortStableFunc(predictions, func(a, b Prediction) int { return cmp.Compare(b.PredictedSmooth, a.PredictedSmooth) })
	return predictions, nil
}

type ranked struct {
	id     string
	smooth float32
}

func (w *workspace) best(videos *interest.Table, user interest.Row, context string, n int) []ranked {
	var planes [interest.LengthBands]*plane
	best := make([]ranked, 0, n+1)
	for id, video := range videos.All() {
		band := interest.LengthBand(video.Latest)
		if planes[band] == nil {
			planes[band] = w.planeOf(user, w.levels(video.Latest, context))
		}
		smooth := planes[band].at(video, interest.Taste(user, video))
		if len(best) == n && smooth <= best[n-1].smooth {
			continue
		}
		place := sort.Search(len(best), func(i int) bool { return best[i].smooth < smooth })
		best = slices.Insert(best, place, ranked{id, smooth})
		best = best[:min(len(best), n)]
	}
	return best
}

// plane is the smooth engagement of one user in one setting, as a linear function of the video.
type plane struct {
	origin, taste, novelty float32
	bias                   interest.Outcome
}

// planeOf finds the slopes by moving each of a blank video's terms by one.
func (w *workspace) planeOf(user interest.Row, levels *interest.Levels) *plane {
	var estimate interest.Estimate
	w.interest.Estimate(&estimate, user, interest.NewRow(len(user.Values)), levels)
	estimate.NewVideo = 0
	var features [maxTerms]float64
	origin := w.unclippedSmooth(&estimate, &features)
	slope := func(term *float32) float32 {
		*term = 1
		moved := w.unclippedSmooth(&estimate, &features)
		*term = 0
		return float32(moved - origin)
	}
	plane := &plane{origin: float32(origin), taste: slope(&estimate.Taste), novelty: slope(&estimate.NewVideo)}
	for target := range plane.bias {
		plane.bias[target] = slope(&estimate.Video[target])
	}
	return plane
}

func (p *plane) at(video interest.Row, taste float32) float32 {
	smooth := p.origin + p.taste*taste + p.novelty*interest.Novelty(video)
	for target, value := range (*interest.Outcome)(video.Values) {
		smooth += p.bias[target] * value
	}
	return smooth
}
