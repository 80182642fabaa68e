package records

import (
	"encoding/binary"
	"slices"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// An answer's flags start with two bits for its standing and three for its grade. The rare ones
// come last, so that most answers need one byte. formShift starts three bits for the form.
const (
	gradeShift = 2
	formShift  = 10

	someTermsFlag = 1 << (3 + iota)
	idFlag
	timedFlag
	groupFlag
	allTermsFlag
	answerFlags = 1 << (formShift + 3)

	// commonTerms is how many of an answer's terms are seldom zero.
	commonTerms = 3
)

// appendAnswers names each worker in full, so that a record needs no table of workers and an
// erasure leaves nothing to clear up. Stamps and clocks are differences from the one before.
func appendAnswers(buf []byte, sheet *answers.Sheet, roster *answers.Roster) []byte {
	buf = wire.AppendUint(buf, len(sheet.Answers))
	var previous answers.Origin
	for i := range sheet.Answers {
		a := &sheet.Answers[i]
		flags := uint64(a.Standing) | uint64(a.Grade)<<gradeShift | uint64(a.Form)<<formShift |
			wire.Flag(a.Terms != [answers.Terms]int16{}, someTermsFlag) |
			wire.Flag(a.Terms[commonTerms]|a.Terms[commonTerms+1] != 0, allTermsFlag) |
			wire.Flag(a.ID != 0, idFlag) | wire.Flag(a.Clock != 0, timedFlag) | wire.Flag(a.Group != 0, groupFlag)
		buf = wire.AppendText(wire.AppendUint(buf, flags), roster.Name(a.Worker))
		buf = appendStampAfter(buf, a.Stamp, previous.Stamp)
		buf = appendContent(buf, sheet, a)
		if a.ID != 0 {
			buf = wire.AppendHash(buf, a.ID)
		}
		if a.Clock != 0 {
			buf = wire.AppendInt(buf, a.Clock-previous.Clock)
		}
		if a.Group != 0 {
			buf = wire.AppendUint(buf, a.Group)
		}
		for _, term := range a.Terms[:termsWritten(flags)] {
			buf = binary.LittleEndian.AppendUint16(buf, uint16(term))
		}
		previous = a.Origin
	}
	return buf
}

// appendStampAfter writes the milliseconds, the offset and, only if they differ too, the
// microseconds and the partition. Kafka's stamps have whole milliseconds.
func appendStampAfter(buf []byte, stamp, previous schemas.Stamp) []byte {
	partition, offset := stamp.Place()
	previousPartition, previousOffset := previous.Place()
	micros := stamp.Micros - previous.Micros
	more := micros%1000 != 0 || partition != previousPartition
	buf = wire.AppendInt(wire.AppendInt(buf, micros/1000<<1|int64(wire.Flag(more, 1))), offset-previousOffset)
	if more {
		buf = wire.AppendUint(wire.AppendInt(buf, micros%1000), partition)
	}
	return buf
}

func (r *reader) stampAfter(previous schemas.Stamp) schemas.Stamp {
	partition, offset := previous.Place()
	millis := r.Int()
	micros := previous.Micros + millis>>1*1000
	offset += r.Int()
	if millis&1 != 0 {
		micros += r.Int()
		partition = int32(r.Below(1 << 16))
	}
	if offset>>48 != 0 {
		r.Fail()
	}
	return schemas.Stamp{Micros: micros, Order: schemas.LogOrder(partition, offset)}
}

func appendContent(buf []byte, sheet *answers.Sheet, a *answers.Answer) []byte {
	switch a.Form {
	case answers.Single:
		return wire.AppendUint(buf, a.Class)
	case answers.List:
		buf = wire.AppendUint(buf, a.Size)
		for _, class := range sheet.Named(a) {
			buf = wire.AppendUint(buf, class)
		}
	case answers.Payload:
		return wire.AppendText(buf, sheet.Payload(a))
	}
	return buf
}

func termsWritten(flags uint64) int {
	if flags&allTermsFlag != 0 {
		return answers.Terms
	}
	return int(wire.Flag(flags&someTermsFlag != 0, commonTerms))
}

func (r *reader) answers(sheet *answers.Sheet, roster *answers.Roster) {
	count := r.Count()
	sheet.Answers = slices.Grow(sheet.Answers, count)[:count]
	var previous answers.Origin
	for i := range sheet.Answers {
		a, flags := &sheet.Answers[i], r.Below(answerFlags)
		*a = answers.Answer{}
		a.Standing, a.Grade, a.Form = answers.Standing(flags&3), uint8(flags>>gradeShift&7), answers.Form(flags>>formShift)
		a.Worker = roster.Number(r.BorrowedText())
		a.Stamp = r.stampAfter(previous.Stamp)
		r.content(sheet, a)
		if flags&idFlag != 0 {
			a.ID = r.Hash()
		}
		if flags&timedFlag != 0 {
			a.Clock = previous.Clock + r.Int()
		}
		if flags&groupFlag != 0 {
			a.Group = uint32(r.Uint())
		}
		terms := r.Fixed(2 * termsWritten(flags))
		for term := range len(terms) / 2 {
			a.Terms[term] = int16(binary.LittleEndian.Uint16(terms[2*term:]))
		}
		previous = a.Origin
	}
}

func (r *reader) content(sheet *answers.Sheet, a *answers.Answer) {
	switch a.Form {
	case answers.Single:
		a.Class = r.class()
	case answers.List:
		a.Class, a.Size = answers.Class(len(sheet.Choices)), uint32(r.Count())
		for range a.Size {
			sheet.Choices = append(sheet.Choices, r.class())
		}
	case answers.Payload:
		payload := r.Bytes()
		a.Class, a.Size = answers.Class(len(sheet.Payloads)), uint32(len(payload))
		sheet.Payloads = append(sheet.Payloads, payload...)
	}
	if a.Form >= answers.Forms || a.Standing > answers.Banned {
		r.Fail()
	}
}
