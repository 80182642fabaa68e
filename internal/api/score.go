package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-faster/jx"

	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/schemas"
)

// scoreRequest is decoded without reflection, which would cost more than the model.
type scoreRequest struct {
	// shared holds the user, and the fields beside it, which apply to candidates that leave them out.
	shared     givenView
	candidates []engagement.Candidate
	hasVideos  bool
}

var scoreRequests = sync.Pool{New: func() any { return new(scoreRequest) }}

func (r *routes) score(w http.ResponseWriter, body []byte) error {
	request := scoreRequests.Get().(*scoreRequest)
	defer scoreRequests.Put(request)
	if err := request.decode(body); err != nil {
		return huma.Error422UnprocessableEntity(err.Error())
	}
	if err := r.loaded(); err != nil {
		return err
	}
	predictions, err := r.Engagement.Score(request.shared.User, request.candidates)
	if err != nil {
		return err
	}
	Predictions{User: request.shared.User, Videos: predictions}.write(w)
	return nil
}

func (s *scoreRequest) decode(body []byte) error {
	*s = scoreRequest{candidates: s.candidates[:0]}
	d := jx.DecodeBytes(body)
	if !utf8.Valid(body) || d.Next() != jx.Object {
		return errors.New(`the body must be a JSON object, like {"user":"u1","videos":[{"video":"v9"}]}`)
	}
	switch err := eachField(d, s.decodeField); {
	case err != nil:
		return err
	case d.Skip() != io.EOF: //nolint:errorlint // jx wraps the EOF that cuts a value short
		return errors.New("more follows the JSON object")
	case !s.hasVideos:
		return errors.New("videos is missing")
	}
	shared, err := s.shared.candidate()
	if err != nil {
		return err
	}
	for i := range s.candidates {
		c := &s.candidates[i]
		c.Context, c.Length, c.StartupDelay = cmp.Or(c.Context, shared.Context), cmp.Or(c.Length, shared.Length), cmp.Or(c.StartupDelay, shared.StartupDelay)
		c.BufferCount, c.BufferSeconds = cmp.Or(c.BufferCount, shared.BufferCount), cmp.Or(c.BufferSeconds, shared.BufferSeconds)
	}
	return nil
}

func (s *scoreRequest) decodeField(d *jx.Decoder, name []byte) (err error) {
	switch string(name) {
	case "user":
		s.shared.User, err = schemas.DecodeText(d, "user")
		return err
	case "videos":
		return s.decodeCandidates(d)
	}
	return s.shared.decodeField(d, name)
}

func (s *scoreRequest) decodeCandidates(d *jx.Decoder) error {
	s.candidates, s.hasVideos = s.candidates[:0], true
	items, err := d.ArrIter()
	if err != nil {
		return errors.New("videos must be an array")
	}
	for items.Next() {
		if len(s.candidates) == engagement.MaxCandidates {
			return fmt.Errorf("videos lists more than the limit of %d candidates", engagement.MaxCandidates)
		}
		s.candidates = append(s.candidates, engagement.Candidate{})
		c := &s.candidates[len(s.candidates)-1]
		if d.Next() == jx.Object {
			*c, err = decodeCandidate(d)
		} else {
			c.Video, err = schemas.DecodeText(d, "video")
		}
		if err != nil {
			return fmt.Errorf("candidate %d: %w", len(s.candidates), err)
		}
	}
	return malformed(items.Err())
}

func decodeCandidate(d *jx.Decoder) (engagement.Candidate, error) {
	var view givenView
	if err := eachField(d, view.decodeField); err != nil {
		return engagement.Candidate{}, err
	}
	return view.candidate()
}

// givenView reads a candidate's fields as those of a view are read.
type givenView struct {
	schemas.Session
	aliased schemas.AliasedFields
}

func (v *givenView) decodeField(d *jx.Decoder, key []byte) error {
	for _, name := range [...]string{"video", "context", "video_length_s", "startup_delay_s", "buffer_count", "buffer_s"} {
		if name == string(key) {
			text, err := schemas.DecodeText(d, name)
			return cmp.Or(err, v.Set(name, text))
		}
	}
	return v.aliased.Decode(d, key)
}

func (v *givenView) candidate() (engagement.Candidate, error) {
	err := v.aliased.Fill(&v.Session)
	return engagement.Candidate{
		Video: v.Video, Context: v.Context, Length: ifKnown(v.Length),
		StartupDelay: ifKnown(v.StartupDelay), BufferCount: ifKnown(v.BufferCount), BufferSeconds: ifKnown(v.BufferSeconds),
	}, err
}

func ifKnown(measure schemas.Measure) *float64 {
	if !measure.Known {
		return nil
	}
	return new(measure.Value)
}

func eachField(d *jx.Decoder, decode func(d *jx.Decoder, name []byte) error) error {
	var fieldErr error
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		fieldErr = decode(d, name)
		return fieldErr
	})
	if fieldErr != nil {
		return fieldErr
	}
	return malformed(err)
}
