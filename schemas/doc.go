// Package schemas defines the events crowdstream reads and the results it publishes.
//
// Decoded events share memory with the bytes they came from. Code that keeps one of
// their strings after those bytes change must clone it.
package schemas

// Event is what a stream needs of an input event, whichever pipeline it belongs to.
type Event[E any] interface {
	*E
	// DecodeJSON replaces the event with the validated object in data.
	DecodeJSON(data []byte) error
	// AppendJSON appends the event as DecodeJSON reads it.
	AppendJSON(buf []byte) []byte
	// Route returns the key that picks the event's shard, or everyShard if all need it.
	Route() (key string, everyShard bool)
	// When returns the event's stamp and time.
	When() *Timing
	// Person returns whom the event is about, if anyone, and whether it erases them.
	Person() (who Person, erases bool)
	// Deletes reports whether the event removes what arrived before it, in its Person's project.
	Deletes() bool
	// SetErasure replaces the event with an erasure.
	SetErasure(who Person, when Timing)
}
