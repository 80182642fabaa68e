package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxResponseBytes matches the largest request a broker takes by default.
const maxResponseBytes = 100 << 20

// exchange sends a request in the version agreed with the broker, which it sets in the request.
func (c *conn) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	version, err := negotiate(kmsg.Key(request.Key()), c.offered)
	if err != nil {
		return nil, err
	}
	request.SetVersion(version)
	message := &rawMessage{request: request, response: request.ResponseKind()}
	if _, err := c.roundTrip(ctx, message); err != nil {
		return nil, err
	}
	return message.response, nil
}

// rawMessage lets a connection of kafka-go carry a request and a reply that kmsg encodes.
type rawMessage struct {
	request  kmsg.Request
	response kmsg.Response
}

var (
	formatter      = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	requestBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

func (m *rawMessage) ApiKey() protocol.ApiKey { return protocol.ApiKey(m.request.Key()) } //nolint:revive // kafka-go's name

func (m *rawMessage) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange reads into a new buffer each time, because fetched records point into it.
func (m *rawMessage) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	const correlationID = 0 // kafka-go counts from 1
	buffer := requestBuffers.Get().(*[]byte)
	*buffer = formatter.AppendRequest((*buffer)[:0], m.request, correlationID)
	_, err := conn.Write(*buffer)
	requestBuffers.Put(buffer)
	if err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxResponseBytes {
		return nil, fmt.Errorf("the broker's reply is %d bytes long; the limit is %d", size, maxResponseBytes)
	}
	body := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(conn, body.Src); err != nil {
		return nil, err
	}
	if body.Int32() != correlationID {
		return nil, errors.New("the broker answered another request")
	}
	if m.response.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return m, m.response.ReadFrom(body.Src)
}
