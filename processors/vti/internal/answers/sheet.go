package answers

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Gold stands in for the worker of a gold answer, and of a task's deletion.
const Gold = 0

// Form is the shape of an answer.
type Form uint8

// The forms. Their numbers are stored.
const (
	Single     Form = iota // one class
	List                   // the classes that apply
	Retraction             // withdraws the worker's earlier answers
	Deletion               // removes all that reached the task before it
	Payload                // bytes that only the project's kind of answer can read
	Forms
)

// Standing says what an answer counts for.
type Standing uint8

// The standings. Only a worker's latest answer can be Counted or Banned.
const (
	Void    Standing = iota // replaced, repeated, withdrawn or of an undeclared class
	Counted                 // a vote, or the task's gold
	Banned                  // evidence about its worker, but no vote
)

// Answer is one worker's event on one task. Void ones stay, to tell repeats and late arrivals from news.
type Answer struct {
	Origin
	// Worker is a number in the project's Roster.
	Worker uint32
	// Group is a hash of the declared group, or zero.
	Group uint32
	// A Single names Class. A List is Size of the sheet's Choices, in ascending order, and a
	// Payload that many of its Payloads; Class is then where they start.
	Class    Class
	Size     uint32
	Form     Form
	Standing Standing
	// Grade and Terms are the model's notes, which a change of standing clears.
	Grade uint8
	Terms [Terms]int16
}

// Terms is how many numbers the model may note on an answer.
const Terms = 5

// Votes reports whether the answer is a worker's, and counts.
func (a *Answer) Votes() bool { return a.Standing == Counted && a.Worker != Gold }

// Evidence reports whether the answer says something about a worker.
func (a *Answer) Evidence() bool { return a.Standing != Void && a.Worker != Gold }

// Sheet holds a task's answers. Each worker's are together, and gold comes first.
type Sheet struct {
	// Task is the Hash of the task's name.
	Task     uint64
	Answers  []Answer
	Choices  []Class
	Payloads []byte
}

// Reset empties the sheet and keeps its memory.
func (s *Sheet) Reset() {
	s.Answers = s.Answers[:0]
	s.Choices = s.Choices[:0]
	s.Payloads = s.Payloads[:0]
}

// Named returns the classes that an answer names.
func (s *Sheet) Named(a *Answer) []Class {
	switch a.Form {
	case Single:
		return unsafe.Slice(&a.Class, 1)
	case List:
		return s.Choices[a.Class:][:a.Size]
	default:
		return nil
	}
}

// Payload returns an answer's bytes, if it has that form.
func (s *Sheet) Payload(a *Answer) []byte {
	if a.Form != Payload {
		return nil
	}
	return s.Payloads[a.Class:][:a.Size]
}

func (s *Sheet) sameContent(a, b Answer) bool {
	return a.Form == b.Form && slices.Equal(s.Named(&a), s.Named(&b)) && bytes.Equal(s.Payload(&a), s.Payload(&b))
}

// Append copies an answer from another sheet. Group must follow.
func (s *Sheet) Append(from *Sheet, a *Answer) {
	s.Answers = append(s.Answers, *a)
	switch added := &s.Answers[len(s.Answers)-1]; a.Form {
	case List:
		added.Class = Class(len(s.Choices))
		s.Choices = append(s.Choices, from.Named(a)...)
	case Payload:
		added.Class = Class(len(s.Payloads))
		s.Payloads = append(s.Payloads, from.Payload(a)...)
	}
}

// Group brings each worker's answers together, and gold to the front.
func (s *Sheet) Group() {
	// Most sheets are short, and have no gold and no worker twice.
	var seen [4]uint64
	for i := range s.Answers {
		worker := s.Answers[i].Worker
		word, bit := &seen[worker/64%4], uint64(1)<<(worker%64)
		if worker == Gold || *word&bit != 0 {
			slices.SortStableFunc(s.Answers, func(a, b Answer) int { return cmp.Compare(a.Worker, b.Worker) })
			return
		}
		*word |= bit
	}
}

// History returns the answers of the worker whose first is at that index.
func (s *Sheet) History(first int) []Answer {
	end := first + 1
	for end < len(s.Answers) && s.Answers[end].Worker == s.Answers[first].Worker {
		end++
	}
	return s.Answers[first:end:end]
}

// Gold returns the gold answer that counts, or nil.
func (s *Sheet) Gold() *Answer {
	for i := 0; i < len(s.Answers) && s.Answers[i].Worker == Gold; i++ {
		if s.Answers[i].Standing == Counted {
			return &s.Answers[i]
		}
	}
	return nil
}

// Deletions returns those of the task.
func (s *Sheet) Deletions() (deletions Register) {
	for i := 0; i < len(s.Answers) && s.Answers[i].Worker == Gold; i++ {
		if s.Answers[i].Form == Deletion {
			deletions = append(deletions, Claim{Origin: s.Answers[i].Origin})
		}
	}
	return deletions
}

// Fingerprint returns a hash of the task and what the answer says. It is the same on every shard.
func (s *Sheet) Fingerprint(a *Answer, catalog *Catalog, salt uint64) uint64 {
	hash := s.Task + salt
	for _, class := range s.Named(a) {
		hash += catalog.Classes[class].Hash
	}
	if a.Form == Payload {
		hash += xxhash.Sum64(s.Payload(a))
	}
	return Mix(hash, 0)
}
