package engagement

import (
	"errors"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement/repeats"
	"github.com/crowdstream/crowdstream/schemas"
)

// Why a view gets no score. The first two are ignored, and the last is rejected.
var (
	ErrRepeat          = errors.New("repeats an earlier view")
	ErrErased          = errors.New("is dated before its user's erasure")
	ErrDifferentRepeat = errors.New("an earlier view has this session, user and video, but other values: " +
		"the first one counts, so send a view once it has ended, and give each view of a video its own session")
)

// admit leaves in s.events the views to score and the erasures to apply, in their order.
func (s *shard) admit(events []schemas.Session, out *processors.Effects) (err error) {
	if s.novelties, err = s.repeats.Admit(s.novelties[:0], events, out); err != nil {
		return err
	}
	s.events = s.events[:0]
	for i, novelty := range s.novelties {
		event := &events[i]
		if novelty != repeats.FirstSeen && !event.Erase && s.erasures.overtook(event) {
			// The copy that counted may be a retry from after the erasure, and cannot be taken out alone.
			s.events = append(s.events, &schemas.Session{User: event.User, Erase: true})
		}
		switch {
		case event.Erase:
			if novelty == repeats.FirstSeen && s.erasures.add(event) {
				s.events, out.Erased = append(s.events, event), append(out.Erased, i)
			}
		case novelty == repeats.Repeated:
			out.Ignored = append(out.Ignored, processors.Rejection{Event: i, Reason: ErrRepeat})
		case novelty == repeats.Contradicted:
			out.Rejected = append(out.Rejected, processors.Rejection{Event: i, Reason: ErrDifferentRepeat})
		case s.erasures.reaches(event):
			out.Ignored = append(out.Ignored, processors.Rejection{Event: i, Reason: ErrErased})
		default:
			s.events = append(s.events, event)
		}
	}
	return nil
}
