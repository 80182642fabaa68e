package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// dialTimeout covers TLS, versions and SASL too, since a frozen broker's kernel still accepts.
const dialTimeout = 5 * time.Second

// conn is a connection to one broker, for one request at a time.
type conn struct {
	socket net.Conn
	wire   *protocol.Conn
	// offered holds the versions that the broker takes.
	offered  map[kmsg.Key]versionRange
	lastUsed time.Time
	// retireAt is shortly before the SASL session ends, or zero if it never does. The broker hangs
	// up on a request that comes after the end.
	retireAt time.Time
}

func dial(ctx context.Context, address string, security *tls.Config, mechanism sasl.Mechanism) (*conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialTimeout, errSilent)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, broken(ctx, err)
	}
	c := &conn{socket: socket}
	if security != nil {
		security = security.Clone()
		if security.ServerName == "" {
			security.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
		}
		socket = tls.Client(socket, security)
	}
	c.wire = protocol.NewConn(socket, clientID)
	err = c.learnVersions(ctx)
	if err == nil && mechanism != nil {
		err = c.authenticate(ctx, mechanism)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) expired(now time.Time) bool {
	return now.Sub(c.lastUsed) > idleTimeout || !c.retireAt.IsZero() && now.After(c.retireAt)
}

func (c *conn) learnVersions(ctx context.Context) error {
	reply, err := c.roundTrip(ctx, &apiversions.Request{})
	if err != nil {
		return err
	}
	response := reply.(*apiversions.Response)
	c.offered = map[kmsg.Key]versionRange{}
	for _, key := range response.ApiKeys {
		c.offered[kmsg.Key(key.ApiKey)] = versionRange{key.MinVersion, key.MaxVersion}
	}
	return errorOf(response.ErrorCode)
}

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	reply, err := c.exchange(ctx, &kmsg.SASLHandshakeRequest{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	handshake := reply.(*kmsg.SASLHandshakeResponse)
	if err := errorOf(handshake.ErrorCode); err != nil {
		return fmt.Errorf("asked for SASL %s, it offers %q: %w", mechanism.Name(), handshake.SupportedMechanisms, err)
	}
	began := time.Now()
	session, answer, err := mechanism.Start(ctx)
	for done := false; !done && err == nil; {
		if reply, err = c.exchange(ctx, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: answer}); err != nil {
			break
		}
		challenge := reply.(*kmsg.SASLAuthenticateResponse)
		if challenge.SessionLifetimeMillis > 0 {
			const longest = 24 * time.Hour // a credential's lifetime can overflow a Duration
			lifetime := time.Duration(min(challenge.SessionLifetimeMillis, longest.Milliseconds())) * time.Millisecond
			c.retireAt = began.Add(lifetime * 4 / 5)
		}
		if err = explained(challenge.ErrorCode, challenge.ErrorMessage); err == nil {
			done, answer, err = session.Next(ctx, challenge.SASLAuthBytes)
		}
	}
	if err != nil {
		return fmt.Errorf("signing in with SASL: %w", err)
	}
	return nil
}

// roundTrip closes the connection if the context ends, which is the only way to stop kafka-go's I/O.
func (c *conn) roundTrip(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	stop := context.AfterFunc(ctx, c.close)
	reply, err := c.wire.RoundTrip(request)
	if !stop() || err != nil {
		return nil, broken(ctx, err)
	}
	return reply, nil
}

// broken explains a failure of the connection. Only a refused certificate is permanent.
func broken(ctx context.Context, err error) error {
	var unverified *tls.CertificateVerificationError
	var alert *net.OpError
	switch {
	case isAny(context.Cause(ctx), errSilent, errReplaced):
		err = context.Cause(ctx)
	case ctx.Err() != nil:
		err = ctx.Err() // the caller's cause may be another request's error
	case errors.As(err, &unverified):
		return err
	case errors.As(err, &alert) && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate"):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("%w: %w", errHungUp, err)
	}
	return passing{err}
}
