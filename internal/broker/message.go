package broker

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxRequestBytes is Kafka's default.
	maxRequestBytes = 100 << 20
	sizeBytes       = 4
)

var errNotKafka = errors.New("not a Kafka request")

// readFrame returns a message with the size before it, in the buffer if that is large enough.
func readFrame(from io.Reader, buffer []byte, limit uint32) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], sizeBytes)[:sizeBytes]
	if _, err := io.ReadFull(from, buffer); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buffer)
	if size > limit {
		return nil, errNotKafka
	}
	buffer = slices.Grow(buffer, int(size))[:sizeBytes+int(size)]
	_, err := io.ReadFull(from, buffer[sizeBytes:])
	return buffer, err
}

// message is a request and its encoding.
type message struct {
	request kmsg.Request
	// body is the part of the frame after the header.
	frame, body []byte
}

func parseMessage(frame []byte) (message, error) {
	header := kbin.Reader{Src: frame[sizeBytes:]}
	request := kmsg.RequestForKey(header.Int16())
	if request == nil {
		return message{}, errNotKafka
	}
	request.SetVersion(header.Int16())
	header.Int32()                // the correlation id
	header.UnsafeNullableString() // the client id
	if request.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	if !header.Ok() {
		return message{}, errNotKafka
	}
	return message{request, frame, header.Src}, request.ReadFrom(header.Src)
}

// encode takes a change to the request's fields of fixed size into the frame.
func (m message) encode() { copy(m.body, m.request.AppendTo(nil)) }
