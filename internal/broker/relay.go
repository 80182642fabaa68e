package broker

import (
	"bufio"
	"context"
	"math"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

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
		m, err := parseMessage(frame)
		if err != nil {
			return err
		}
		wantsReply := true
		switch request := m.request.(type) {
		case *kmsg.FetchRequest:
			// kfake leaves the aborted transactions out of a reply that reaches this limit. Each
			// partition's own limit still holds.
			request.MaxBytes = math.MaxInt32
			m.encode()
		case *kmsg.ProduceRequest:
			if request.Acks == 0 { // only a reply tells that the server is done with it
				wantsReply = false
				request.Acks = 1
				m.encode()
			}
		}
		if err := r.exchange(m); err != nil {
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

func (r *relay) exchange(m message) error {
	switch kmsg.Key(m.request.Key()) {
	case kmsg.Fetch, kmsg.ShareFetch, kmsg.JoinGroup, kmsg.SyncGroup:
		return r.exchangeSlow(m)
	default:
	}
	r.broker.mutex.RLock()
	defer r.broker.mutex.RUnlock()
	if err := r.connect(); err != nil {
		return err
	}
	if err := r.roundTrip(m.frame); err != nil {
		return err
	}
	if err := r.broker.writes.note(r.server, m.request); err != nil {
		halt(err)
	}
	return nil
}

// exchangeSlow is for requests that may wait long and can be repeated. They do not hold up the
// cleaner, but go again to the next server.
func (r *relay) exchangeSlow(m message) (err error) {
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
		if fetch, isFetch := m.request.(*kmsg.FetchRequest); isFetch && asked != nil {
			fetch.MaxWaitMillis = 0 // or the client might give up first
			m.encode()
		}
		err = r.roundTrip(m.frame)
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
