package schemas

import (
	"crypto/sha256"
	"encoding/binary"
)

// Person is someone who can be erased: a worker in a project, or a user, who has no project.
type Person struct{ Project, ID string }

// Digest stands for the person where the id may not be kept. It can confirm a guess at the id,
// which is what knowing their events again takes, and nothing more.
func (p Person) Digest() uint64 {
	text := append(make([]byte, 0, 128), "crowdstream erasure"...)
	sum := sha256.Sum256(append(AppendFrame(text, p.Project), p.ID...))
	return binary.LittleEndian.Uint64(sum[:])
}

// Person implements Event.
func (l *Label) Person() (who Person, erases bool) {
	return Person{Project: l.Project, ID: l.Worker}, l.Kind == KindErase
}

// SetErasure implements Event.
func (l *Label) SetErasure(who Person, when Timing) {
	*l = Label{Kind: KindErase, Project: who.Project, Worker: who.ID, Timing: when}
}

// Person implements Event.
func (s *Session) Person() (who Person, erases bool) { return Person{ID: s.User}, s.Erase }

// SetErasure implements Event.
func (s *Session) SetErasure(who Person, when Timing) {
	*s = Session{Erase: true, User: who.ID, Timing: when}
}
