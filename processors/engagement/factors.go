package engagement

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/interest"
)

// Factors are what the model knows of a user or a video. A user likes a video by its bias plus
// the product of their factors: as a watch ratio, or from 1 to 10 in the paper's model.
type Factors struct {
	ID      string    `json:"id"`
	Views   uint64    `json:"views" doc:"The views learned from. For a video, those that instances learned at the same moment count once."`
	Length  float32   `json:"video_length_s,omitempty"`
	Bias    float32   `json:"bias"`
	Factors []float32 `json:"factors"`
}

// Rank returns the number of factors of each user and video.
func (p *Processor) Rank() int { return p.formula.params.Rank }

func factorsOf(id string, row interest.Row) Factors {
	return Factors{ID: id, Views: row.Clock, Bias: row.Values[interest.Rating], Factors: slices.Clone(row.Values[interest.Targets:])}
}

// Videos yields each known video once, in no set order.
func (p *Processor) Videos() iter.Seq[Factors] {
	return func(yield func(Factors) bool) {
		// The caller may be slow, so it is given copies while no lock is held.
		var ids []string
		for id := range p.interest.Videos.All() {
			ids = append(ids, id)
		}
		draft := p.interest.Videos.NewDraft()
		for _, id := range ids {
			draft.Reset()
			video := draft.Want(id)
			draft.Fetch()
			factors := factorsOf(id, video.Row)
			factors.Length = video.Latest
			if !video.Blank() && !yield(factors) {
				return
			}
		}
	}
}

var errStopped = errors.New("the caller stopped")

// Users yields each committed user once, in no set order. An error is the last thing it yields.
func (p *Processor) Users() iter.Seq2[Factors, error] {
	return func(yield func(Factors, error) bool) {
		visit := func(factors Factors) error {
			if !yield(factors, nil) {
				return errStopped
			}
			return nil
		}
		for number := range p.shards {
			err := ErrNotReady
			if s := p.shard(number); s != nil {
				err = s.users.each(visit)
			}
			if err != nil {
				if !errors.Is(err, errStopped) {
					yield(Factors{}, err)
				}
				return
			}
		}
	}
}

func (u *users) each(visit func(Factors) error) error {
	if u.archive == nil {
		return u.eachResident(visit)
	}
	row, visited := interest.NewRow(u.rows.Width), map[string]bool{}
	return processors.ScanAll(u.archive, usersTable, func(id string, value []byte) error {
		if visited[id] {
			return nil
		}
		id = strings.Clone(id)
		visited[id] = true
		if err := decodeUser(row, id, value); err != nil {
			return err
		}
		return visit(factorsOf(id, row))
	})
}

func (u *users) eachResident(visit func(Factors) error) error {
	var all []Factors
	u.mu.Lock()
	for slot := range int32(u.rows.Len()) {
		if row := u.rows.At(slot); !row.Blank() {
			all = append(all, factorsOf(u.ids[slot], row))
		}
	}
	u.mu.Unlock()
	for _, factors := range all {
		if err := visit(factors); err != nil {
			return err
		}
	}
	return nil
}
