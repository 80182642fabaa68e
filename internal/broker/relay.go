package broker

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxRequestBytes is Kafka's default.
	maxRequestBytes = 100 << 20
	sizeBytes       = 4
)

var errNotKafka = errors.New("not a Kafka request")

// server is one run of kfake, and the listener through which only this process reaches it.
type server struct {
	cluster *kfake.Cluster
	address net.Addr
	pipes   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (s *server) dial() net.Conn {
	near, far := net.Pipe()
	s.pipes <- far
	return near
}

func (s *server) Accept() (net.Conn, error) {
	select {
	case pipe := <-s.pipes:
		return pipe, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *server) Addr() net.Addr { return s.address }

func (s *server) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}

func (b *Broker) accept(ctx context.Context) {
	for ctx.Err() == nil {
		client, err := b.listener.Accept()
		if err != nil { // closed, or out of files for now
			select {
			case <-ctx.Done():
			case <-time.After(100 * time.Millisecond):
			}
			continue
		}
		b.running.Go(func() {
			defer client.Close()
			defer context.AfterFunc(ctx, func() { _ = client.Close() })()
			r := relay{broker: b}
			defer r.hangUp()
			_ = r.serve(client) // as Kafka does, it only drops the connection
		})
	}
}

// relay passes one client's requests, one at a time, to whichever server is running.
type relay struct {
	broker *Broker
	server *server
	pipe   net.Conn
	reply  []byte
}

func (r *relay) serve(client net.Conn) (err error) {
	requests := bufio.NewReader(client)
	var frame []byte
	for {
		if frame, err = readFrame(requests, frame, maxRequestBytes); err != nil {
			return err
		}
		request, body, err := parseRequest(frame)
		if err != nil {
			return err
		}
		wantsReply := true
		switch request := request.(type) {
		case *kmsg.FetchRequest:
			// kfake leaves the aborted transactions out of a reply that reaches this limit. Each
			// partition's own limit still holds.
			request.MaxBytes = math.MaxInt32
			copy(body, request.AppendTo(nil))
		case *kmsg.ProduceRequest:
			if request.Acks == 0 { // only a reply tells that the server is done with it
				wantsReply = false
				request.Acks = 1
				copy(body, request.AppendTo(nil))
			}
		}
		if err := r.exchange(request, frame); err != nil {
			return err
		}
		if !wantsReply {
			continue
		}
		if _, err := client.Write(r.reply); err != nil {
			return err
		}
	}
}

func (r *relay) exchange(request kmsg.Request, frame []byte) error {
	switch kmsg.Key(request.Key()) {
	case kmsg.Fetch, kmsg.ShareFetch, kmsg.JoinGroup, kmsg.SyncGroup:
		return r.exchangeSlow(frame)
	default:
	}
	r.broker.mutex.RLock()
	defer r.broker.mutex.RUnlock()
	if err := r.connect(); err != nil {
		return err
	}
	if err := r.roundTrip(frame); err != nil {
		return err
	}
	if err := r.broker.writes.note(r.server.cluster, request); err != nil {
		halt(err)
	}
	return nil
}

// exchangeSlow is for requests that may wait long and can be repeated. They do not hold up the
// cleaner, but go again to the next server.
func (r *relay) exchangeSlow(frame []byte) (err error) {
	for asked := (*server)(nil); ; asked = r.server {
		r.broker.mutex.RLock()
		closed := r.connect()
		r.broker.mutex.RUnlock()
		if closed != nil {
			return closed
		}
		if r.server == asked {
			return err
		}
		err = r.roundTrip(frame)
	}
}

// connect needs the broker's mutex.
func (r *relay) connect() error {
	if r.broker.server == nil {
		return net.ErrClosed
	}
	if r.server != r.broker.server {
		r.hangUp()
		r.server = r.broker.server
		r.pipe = r.server.dial()
	}
	return nil
}

func (r *relay) hangUp() {
	if r.pipe != nil {
		_ = r.pipe.Close()
	}
}

func (r *relay) roundTrip(frame []byte) (err error) {
	if _, err = r.pipe.Write(frame); err == nil {
		r.reply, err = readFrame(r.pipe, r.reply, math.MaxInt32)
	}
	return err
}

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

// parseRequest also returns the part of the frame after the header.
func parseRequest(frame []byte) (request kmsg.Request, body []byte, err error) {
	header := kbin.Reader{Src: frame[sizeBytes:]}
	if request = kmsg.RequestForKey(header.Int16()); request == nil {
		return nil, nil, errNotKafka
	}
	request.SetVersion(header.Int16())
	header.Int32()                // the correlation id
	header.UnsafeNullableString() // the client id
	if request.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	if !header.Ok() {
		return nil, nil, errNotKafka
	}
	return request, header.Src, request.ReadFrom(header.Src)
}
