package repeats

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/crowdstream/crowdstream/schemas"
)

// seenView is all that is remembered of a view: hashes of its name and of what it said.
type seenView struct {
	// name is zero for a view that has none, and so is never a repeat.
	name    uint64
	content uint32
	// user is what finds the view a shard when their number changes.
	user schemas.KeyHash
}

const seenViewBytes = 16

func seenViewOf(event *schemas.Session) seenView {
	id := cmp.Or(event.ID, event.SendID)
	if id == "" {
		return seenView{}
	}
	var room [192]byte
	name := schemas.AppendFrame(schemas.AppendFrame(room[:0], id), event.User)
	view := seenView{name: max(xxhash.Sum64(append(name, event.Video...)), 1), user: schemas.HashOf(event.User)}

	content := room[:0]
	for _, measure := range [...]*schemas.Measure{
		&event.Length, &event.Played, &event.StartupDelay, &event.BufferCount, &event.BufferSeconds, &event.SeekCount,
	} {
		// Single precision, so that a change of unit on the way makes no difference.
		value := float32(measure.Value)
		if !measure.Known {
			value = -1
		}
		content = binary.LittleEndian.AppendUint32(content, math.Float32bits(value))
	}
	if event.HasTime {
		content = binary.LittleEndian.AppendUint64(content, uint64(event.OwnMicros()))
	}
	view.content = uint32(xxhash.Sum64(append(content, event.Context...)))
	return view
}

func (v seenView) appendTo(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint64(buf, v.name)
	return binary.LittleEndian.AppendUint64(buf, uint64(v.content)|uint64(v.user)<<32)
}

func decodeSeenView(data []byte) seenView {
	rest := binary.LittleEndian.Uint64(data[8:])
	return seenView{name: binary.LittleEndian.Uint64(data), content: uint32(rest), user: schemas.KeyHash(rest >> 32)}
}

// findSeenView looks for a name in a stored list of views.
func findSeenView(list []byte, name uint64) (view seenView, found bool) {
	for ; len(list) > 0; list = list[seenViewBytes:] {
		if view = decodeSeenView(list); view.name == name {
			return view, true
		}
	}
	return seenView{}, false
}
