package interest

import (
	"math"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
)

// View is one user's meeting with one video.
type View struct {
	UserID string
	User   Row
	Video  *Copy
	Length float32
	Levels *Levels
}

// Meet makes sure that a video is known, with its length, even if no view of it is learned.
func (l *Learner) Meet(view *View) {
	if video := view.Video; video.Blank() {
		l.start(video.Row, l.params.Videos, ^xxhash.Sum64String(video.key))
		video.Latest = view.Length
		video.start(video.Weight)
	}
}

// recentRate is the share of a user's recent surprise that comes from their last view.
const recentRate = 0.3

// Learn takes one step from a view's estimate towards its outcome. Noise is the usual error of a rating.
func (l *Learner) Learn(view *View, estimate *Estimate, outcome Outcome, noise float32) {
	l.Meet(view)
	user, video := view.User, view.Video.Row
	if user.Blank() {
		l.start(user, l.params.Users, xxhash.Sum64String(view.UserID))
	}
	surprise, habits := outcome[Rating]-estimate.Rating(), outcome
	habits.add(-1, l.mean(view.Levels))
	*(*Outcome)(l.forUser), *(*Outcome)(l.forVideo) = habits, habits
	l.propose(l.forUser, user, video, surprise, noise)
	l.propose(l.forVideo, video, user, surprise, noise)

	user.blend(l.forUser, l.params.Users)
	user.Latest += recentRate * (surprise - user.Latest)
	video.Latest = view.Length
	l.Videos.Learn(view.Video, l.forVideo)
	l.learnLevels(view.Levels, outcome)
}

// propose writes a bias, and factors of own + gain · (surprise · other − regularisation · own).
func (l *Learner) propose(proposal []float32, own, other Row, surprise, noise float32) {
	proposal[Rating] = (1-l.params.BiasRegularisation)*own.Values[Rating] + surprise
	gain, regularisation := float32(1), l.params.Regularisation
	if l.params.Gain != 0 {
		gain = l.params.Gain * float32(math.Sqrt(math.Sqrt(float64(own.Weight)))) / noise
		regularisation *= noise
	}
	// No step may correct more than half of the error, or large factors would feed each other.
	if size := 2 * Taste(other, other); gain*size > own.Weight {
		gain = own.Weight / size
	}
	keep, pull := 1-gain*regularisation, gain*surprise
	owns, others := own.Values[:len(proposal)], other.Values[:len(proposal)]
	for i := Targets; i < len(proposal); i++ {
		proposal[i] = keep*owns[i] + pull*others[i]
	}
}

// start draws a row's factors from a seed, so that every shard and every replay draws the same.
func (l *Learner) start(row Row, memory *Memory, seed uint64) {
	row.Clear()
	row.Weight = memory.Prior
	var random rand.PCG
	random.Seed(seed, seed)
	for i := Targets; i < len(row.Values); i++ {
		const unitVariance = 1.7320508 / (1 << 31)
		row.Values[i] = l.params.Spread * unitVariance * float32(int32(random.Uint64()))
	}
}
