// Package interest is E-I: it infers how much a user wants to see a video, by online biased
// matrix factorisation.
//
//	rating = level(setting) + b_user + b_video + p_user · q_video
//
// The caller extracts ratings from views, and keeps the users' rows.
package interest

// A row's values are one for each of these targets, and then its factors. The rating's is a bias.
// The others are habits: how far the row's own mean lies above that of all views.
const (
	Rating     = iota
	LogSeconds // ln(1 + seconds played), which tells a glance from a short look as a ratio cannot
	Unplayed   // 1 for a view that played nothing
	Targets
)

// Outcome holds a value for each target.
type Outcome [Targets]float32

func (o *Outcome) add(sign float32, other *Outcome) {
	o[Rating] += sign * other[Rating]
	o[LogSeconds] += sign * other[LogSeconds]
	o[Unplayed] += sign * other[Unplayed]
}

// Params set up a model.
type Params struct {
	Rank          int
	Users, Videos *Memory
	// First is the outcome to expect before any view.
	First Outcome
	// Spread is the standard deviation of a new row's factors.
	Spread float32
	// Regularisation pulls factors towards zero, and BiasRegularisation biases.
	Regularisation, BiasRegularisation float32
	// Gain, if not zero, suits factors to the data: they learn at the rate Gain / (noise · weight^¾),
	// and their regularisation is multiplied by the noise. Otherwise they learn as biases do, at 1/weight.
	Gain float32
}

// Model is the part of E-I that all shards share.
type Model struct {
	Videos, Levels *Table
	params         Params
}

// New returns a model that has seen nothing.
func New(params Params, shards int) *Model {
	return &Model{
		Videos: NewTable("videos", shards, Targets+params.Rank, params.Videos),
		Levels: NewTable("levels", shards, Targets, NewMemory(1, levelMemory)),
		params: params,
	}
}

// Width returns the number of values in a user's or a video's row.
func (m *Model) Width() int { return m.Videos.width }

// Learner predicts and learns on drafts of a model's tables, for one goroutine.
type Learner struct {
	Videos   *Draft
	params   Params
	levels   *Draft
	cells    map[cell]*Copy
	settings map[uint32]*Levels
	// forUser and forVideo are room for proposals.
	forUser, forVideo []float32
}

// NewLearner returns a learner with empty drafts.
func (m *Model) NewLearner() *Learner {
	return &Learner{
		Videos: m.Videos.NewDraft(), params: m.params,
		levels: m.Levels.NewDraft(), cells: map[cell]*Copy{}, settings: map[uint32]*Levels{},
		forUser: make([]float32, m.Width()), forVideo: make([]float32, m.Width()),
	}
}

// Merge adds what was learned to the model, as a shard's.
func (l *Learner) Merge(shard int) {
	l.Videos.Merge(shard)
	l.levels.Merge(shard)
}

// Reset empties the drafts.
func (l *Learner) Reset() {
	l.Videos.Reset()
	l.levels.Reset()
	clear(l.cells)
	clear(l.settings)
}

// Estimate is a prediction, term by term.
type Estimate struct {
	Level, User, Video Outcome
	// Taste is p_user · q_video.
	Taste float32
	// Recent is how far the user's last few ratings were above their estimates.
	Recent float32
	// NewUser and NewVideo are 1 for one never seen, and fall towards 0.
	NewUser, NewVideo float32
}

// Rating adds up the terms.
func (e *Estimate) Rating() float32 {
	return e.Level[Rating] + e.User[Rating] + e.Video[Rating] + e.Taste
}

// Estimate predicts a view. Either row may be blank.
func (l *Learner) Estimate(e *Estimate, user, video Row, levels *Levels) {
	l.expect(levels, &e.Level)
	e.User, e.Video = Outcome(user.Values), Outcome(video.Values)
	e.Taste, e.Recent = Taste(user, video), user.Latest
	e.NewUser, e.NewVideo = Novelty(user), Novelty(video)
}

// Novelty is 1 for a row with no views, and a half for one with three.
func Novelty(row Row) float32 { return 3 / (3 + float32(int64(row.Clock))) }

// Taste returns the product of two rows' factors. gonum's Sdot would round differently as a row's
// alignment changes, and so a restored model would drift from the one that was saved.
func Taste(a, b Row) float32 {
	x, y := a.Values[Targets:], b.Values[Targets:]
	var even, odd float32
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		even += x[0]*y[0] + x[2]*y[2]
		odd += x[1]*y[1] + x[3]*y[3]
	}
	for i, factor := range x {
		even += factor * y[i]
	}
	return even + odd
}
