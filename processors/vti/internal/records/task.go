package records

import (
	"math"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
)

// MaxAnswers is how many answers a task's record takes before further workers go to its overflow.
const MaxAnswers = 1000

// A task's record is its flags, result, belief, overflow and answers. These flags are above two
// bits for the status.
const (
	multiFlag = 1 << (2 + iota)
	goldFlag
	disputedFlag
	overflowFlag
	payloadFlag
	taskFlags
)

// AppendTask appends a task's record, or nothing if the task is empty.
func AppendTask(buf []byte, t *model.Task, roster *answers.Roster) []byte {
	if t.Empty() {
		return buf
	}
	result := &t.Result
	buf = wire.AppendUint(buf, uint64(result.Status)|wire.Flag(result.Multi, multiFlag)|wire.Flag(result.Gold, goldFlag)|
		wire.Flag(result.Disputed, disputedFlag)|wire.Flag(len(result.Payload) > 0, payloadFlag)|
		wire.Flag(t.Overflow.Records > 0, overflowFlag))
	if result.Status != model.NoResult {
		buf = appendResult(buf, result)
	}
	buf = appendList(appendShares(append(buf, t.Belief.Flags), t.Belief.Shares), t.Belief.Terms)
	if o := &t.Overflow; o.Records > 0 {
		buf = wire.AppendFields(buf, &o.Records, &o.Answers, &o.Lists, &o.Weight)
		buf = appendList(appendShares(buf, o.Classes), o.Weights)
	}
	return appendAnswers(buf, &t.Sheet, roster)
}

// DecodeTask replaces a task with the record under a key. No bytes are a new task. Its classes
// must be in the catalog, and its workers join the roster.
func DecodeTask(t *model.Task, key string, record []byte, catalog *answers.Catalog, roster *answers.Roster) error {
	t.Reset()
	name, worker := SplitTaskKey(key)
	t.Task, t.Overflowing = answers.Hash(name), worker != ""
	if len(record) == 0 {
		return nil
	}
	r := reader{wire.NewReader(record), catalog}
	flags := r.result(&t.Result)
	t.Belief = model.Belief{Flags: r.Fixed(1)[0], Shares: r.shares(t.Belief.Shares), Terms: r.list(t.Belief.Terms)}
	if o := &t.Overflow; flags&overflowFlag != 0 {
		r.AddFields(1, &o.Records, &o.Answers, &o.Lists, &o.Weight)
		o.Classes, o.Weights = r.shares(o.Classes), r.list(o.Weights)
		if len(o.Classes) != len(o.Weights) {
			r.Fail()
		}
	}
	r.answers(&t.Sheet, roster)
	if err := r.End(); err != nil {
		return err
	}
	t.CountVotes()
	return nil
}

// DecodeResult is DecodeTask for the result alone.
func DecodeResult(result *model.Result, record []byte, catalog *answers.Catalog) error {
	r := reader{wire.NewReader(record), catalog}
	r.result(result)
	return r.Err()
}

// HasResult reports whether a task's record, which may be absent, holds a result.
func HasResult(record []byte) bool {
	return len(record) > 0 && model.Status(record[0]&3) != model.NoResult
}

// reader checks classes against a catalog.
type reader struct {
	wire.Reader
	catalog *answers.Catalog
}

func (r *reader) class() answers.Class {
	class := r.Uint()
	if class >= uint64(len(r.catalog.Classes)) || r.catalog.Classes[class].Key == "" {
		return answers.Class(r.Fail())
	}
	return answers.Class(class)
}

// appendResult leaves out what a single class implies.
func appendResult(buf []byte, result *model.Result) []byte {
	buf = appendShares(wire.AppendUint(wire.AppendUint(buf, result.Version), result.Labels), result.Probabilities)
	if len(result.Payload) > 0 {
		buf = wire.AppendText(buf, result.Payload)
	}
	if result.Multi || len(result.Payload) > 0 {
		buf = wire.AppendUint(wire.AppendUint(buf, result.Chosen), result.Confidence)
	}
	return wire.AppendUint(wire.AppendUint(buf, result.Difficulty), result.Target)
}

// result returns the record's flags.
func (r *reader) result(result *model.Result) uint64 {
	flags := r.Below(taskFlags)
	result.Reset()
	result.Status = model.Status(flags & 3)
	if result.Status == model.NoResult {
		return flags
	}
	result.Multi, result.Gold, result.Disputed = flags&multiFlag != 0, flags&goldFlag != 0, flags&disputedFlag != 0
	result.Version, result.Labels = r.Uint(), int(r.Below(math.MaxInt32))
	result.Probabilities = r.shares(result.Probabilities)
	if flags&payloadFlag != 0 {
		result.Payload = append(result.Payload, r.Bytes()...)
	}
	switch {
	case flags&(multiFlag|payloadFlag) != 0:
		result.Chosen, result.Confidence = int(r.Below(uint64(len(result.Probabilities)+1))), r.probability()
	case len(result.Probabilities) == 0 || result.Probabilities[0].Amount > model.Million:
		r.Fail()
	default:
		result.Chosen, result.Confidence = 1, result.Probabilities[0].Amount
	}
	result.Difficulty, result.Target = r.probability(), r.probability()
	return flags
}

func (r *reader) probability() int32 { return int32(r.Below(model.Million + 1)) }

func appendShares(buf []byte, shares []model.Share) []byte {
	buf = wire.AppendUint(buf, len(shares))
	for _, share := range shares {
		buf = wire.AppendUint(wire.AppendUint(buf, share.Class), share.Amount)
	}
	return buf
}

func (r *reader) shares(shares []model.Share) []model.Share {
	for range r.Count() {
		shares = append(shares, model.Share{Class: r.class(), Amount: int32(r.Below(math.MaxInt32))})
	}
	return shares
}

func appendList(buf []byte, values []int64) []byte {
	buf = wire.AppendUint(buf, len(values))
	for _, value := range values {
		buf = wire.AppendInt(buf, value)
	}
	return buf
}

func (r *reader) list(values []int64) []int64 {
	for range r.Count() {
		values = append(values, r.Int())
	}
	return values
}
