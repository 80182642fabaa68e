package engagement

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/crowdstream/crowdstream/processors/interest"
	"github.com/crowdstream/crowdstream/schemas"
)

// Limits on one query.
const (
	MaxCandidates = 10_000
	MaxTop        = 1_000
)

// Errors of queries. Any other comes from the archive.
var (
	// ErrInvalid marks a query that is at fault.
	ErrInvalid = errors.New("invalid query")
	// ErrNotReady marks a query for a user whose shard is neither open nor mirrored yet.
	ErrNotReady = errors.New("the model is still loading")
)

// Candidate is a video that could be shown, and how it would be delivered.
// A QoS field that is left out counts as typical of the feed, not as perfect.
type Candidate struct {
	Video         string   `json:"video" minLength:"1" maxLength:"512"`
	Context       string   `json:"context,omitempty" maxLength:"512"`
	Length        *float64 `json:"video_length_s,omitempty" exclusiveMinimum:"0" maximum:"10000000" doc:"By default, the video's length in its last view."`
	StartupDelay  *float64 `json:"startup_delay_s,omitempty" minimum:"0" maximum:"10000000"`
	BufferCount   *float64 `json:"buffer_count,omitempty" minimum:"0" maximum:"10000000"`
	BufferSeconds *float64 `json:"buffer_s,omitempty" minimum:"0" maximum:"10000000"`
}

// Prediction is the score of a view that has not happened.
type Prediction struct {
	Video           string  `json:"video"`
	Interest        float64 `json:"interest" minimum:"1" maximum:"10"`
	Predicted       float64 `json:"predicted" minimum:"0" maximum:"1.2" doc:"The expected watch ratio, given the candidate's QoS."`
	PredictedLow    float64 `json:"predicted_low" minimum:"0" maximum:"1.2" doc:"The low end of the 80% interval."`
	PredictedHigh   float64 `json:"predicted_high" minimum:"0" maximum:"1.2" doc:"The high end of the 80% interval."`
	PredictedSmooth float64 `json:"predicted_smooth" minimum:"0" maximum:"1.2" doc:"The expected watch ratio with perfect QoS."`
}

// Score predicts a user's engagement with each candidate, in their order. It learns nothing.
func (p *Processor) Score(user string, candidates []Candidate) ([]Prediction, error) {
	if len(candidates) > MaxCandidates {
		return nil, fmt.Errorf("%w: there are %d candidates; the limit is %d", ErrInvalid, len(candidates), MaxCandidates)
	}
	row, err := p.user(user)
	if err != nil {
		return nil, err
	}
	w := p.borrow()
	defer p.giveBack(w)
	for i := range candidates {
		w.want(strings.TrimSpace(candidates[i].Video))
	}
	w.interest.Videos.Fetch()
	predictions := make([]Prediction, len(candidates))
	var f forecast
	for i := range candidates {
		view := candidates[i].view(user)
		length := view.Length
		// Validate wants a finished view.
		view.Length, view.Played = cmp.Or(length, schemas.Known(1)), schemas.Known(0)
		if err := view.Validate(); err != nil {
			return nil, fmt.Errorf("%w: candidate %d: %w", ErrInvalid, i+1, err)
		}
		view.Length = length
		predictions[i] = w.predict(&f, row, w.videos[i].Row, &view)
	}
	return predictions, nil
}

// predict scores a view that has no played_s. Rates of stalling are taken over the time that
// the user would watch with perfect QoS.
func (w *workspace) predict(f *forecast, user, video interest.Row, view *schemas.Session) Prediction {
	length := video.Latest
	if view.Length.Known {
		length = storedLength(view.Length.Value)
	}
	w.predictSmooth(f, user, video, w.levels(length, view.Context))
	w.applyQoS(f, &view.QoS, f.smooth*cmp.Or(float64(length), w.regression.fit.MeanLength))
	w.chargeWaiting(f, &view.QoS)
	low, high := f.interval()
	return Prediction{
		Video: view.Video, Interest: f.interest,
		Predicted: f.predicted, PredictedLow: low, PredictedHigh: high, PredictedSmooth: f.smooth,
	}
}

func (p *Processor) user(id string) (interest.Row, error) {
	if id = strings.TrimSpace(id); id == "" || len(id) > schemas.MaxIDBytes {
		return interest.Row{}, fmt.Errorf("%w: user must be 1 to %d bytes long", ErrInvalid, schemas.MaxIDBytes)
	}
	s := p.shard(schemas.PartitionOf(id, len(p.shards)))
	if s == nil {
		return interest.Row{}, ErrNotReady
	}
	return s.users.get(id)
}

func (c *Candidate) view(user string) schemas.Session {
	return schemas.Session{
		User: user, Video: c.Video, Context: c.Context, Length: measure(c.Length),
		QoS: schemas.QoS{StartupDelay: measure(c.StartupDelay), BufferCount: measure(c.BufferCount), BufferSeconds: measure(c.BufferSeconds)},
	}
}

func measure(value *float64) schemas.Measure {
	if value == nil {
		return schemas.Measure{}
	}
	return schemas.Known(*value)
}
