package redis

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/state"
	"github.com/crowdstream/crowdstream/state/storetest"
)

const password = "s3cret"

// proxy stands between a client and Redis.
type proxy struct {
	net.Listener
	// loseReply cuts the connection once Redis has answered the next EXEC.
	loseReply atomic.Bool
	// silent swallows requests.
	silent atomic.Bool
	execs  atomic.Int32
	// server is where new connections go.
	server atomic.Value
}

func startProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{Listener: listener}
	p.server.Store(server)
	go func() {
		for client, err := p.Accept(); err == nil; client, err = p.Accept() {
			if upstream, err := net.Dial("tcp", p.server.Load().(string)); err == nil {
				p.relay(client, upstream)
			}
		}
	}()
	return p
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (p *proxy) relay(client, upstream net.Conn) {
	var losing atomic.Bool
	pump := func(from net.Conn, to writerFunc) {
		_, _ = io.Copy(to, from)
		_, _ = client.Close(), upstream.Close()
	}
	go pump(client, func(request []byte) (int, error) {
		if p.silent.Load() {
			return len(request), nil
		}
		if bytes.Contains(request, []byte("\r\nexec\r\n")) {
			p.execs.Add(1)
			losing.Store(p.loseReply.Swap(false))
		}
		return upstream.Write(request)
	})
	go pump(upstream, func(reply []byte) (int, error) {
		if losing.Load() && bytes.Contains(reply, []byte("*")) { // EXEC's reply is the only array
			return 0, io.ErrClosedPipe
		}
		return client.Write(reply)
	})
}

func TestALostReplyIsNotAppliedTwice(t *testing.T) {
	p := startProxy(t, anyServer(t))
	s, owner := written(t, p.Addr().String())
	for _, call := range []func() error{
		func() error { return owner.Try(storetest.Write("second")) },
		func() error { _, err := s.Claim(t.Context(), "next"); return err },
	} {
		p.execs.Store(0)
		p.loseReply.Store(true)
		if err := call(); !errors.Is(err, state.ErrUnavailable) || p.execs.Load() != 1 {
			t.Fatalf("after %d EXECs: %v", p.execs.Load(), err)
		}
		owner.Expect(2, "second")
	}
}

func TestDeadlinesEndCalls(t *testing.T) {
	p := startProxy(t, anyServer(t))
	s, _ := written(t, p.Addr().String())
	p.silent.Store(true)
	for name, call := range map[string]func(context.Context) error{
		"Head":   func(ctx context.Context) error { _, err := s.Head(ctx); return err },
		"Follow": func(ctx context.Context) error { _, _, err := s.Follow(ctx, state.Head{}); return err },
		"Commit": func(ctx context.Context) error { return s.Commit(ctx, &state.Commit{}) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		// A call that ignored its deadline would end with the cut instead.
		cut := time.AfterFunc(callTimeout/2, func() { _ = s.Close() })
		err := call(ctx)
		cut.Stop()
		cancel()
		if !errors.Is(err, state.ErrUnavailable) || !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func checkSecured(t *testing.T, address string, certificate testkit.Certificate) {
	for _, config := range []Config{
		{URL: "rediss://:" + password + "@" + address, RootCAs: certificate.Roots},
		{URL: "rediss://:replaced@" + address, Password: password, RootCAs: certificate.Roots},
	} {
		storetest.Claim(t, newShard(t, config)).Must(storetest.Write("first"))
	}
	for cause, config := range map[string]Config{
		"WRONGPASS":   {URL: "rediss://:" + password + "x@" + address, RootCAs: certificate.Roots},
		"NOAUTH":      {URL: "rediss://" + address, RootCAs: certificate.Roots},
		"certificate": {URL: "rediss://:" + password + "@" + address},
		"rediss":      {URL: "redis://:" + password + "@" + address, RootCAs: certificate.Roots},
	} {
		_, err := Open(t.Context(), config, "test")
		if expectError(t, err, cause); strings.Contains(err.Error(), password) {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestTLSAndPasswords(t *testing.T) {
	certificate, server := testkit.NewCertificate(t), miniredis.NewMiniRedis()
	server.RequireAuth(password)
	require.NoError(t, server.StartTLS(certificate.Server))
	defer server.Close()
	checkSecured(t, server.Addr(), certificate)
}

func TestBadURLsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, url := range []string{
		"redis://:PW/x@host", "redis://:1/PW@host", "redis://:1?PW@host", "redis://:1#PW@host", "redis://:PW%zz@host", "redis://:PW",
		"redis://:a@PW?b@host", "redis://:a@PW/b@host", "redis://:PW@host/db", "redis://:PW@host?unknown=1", "http://:PW@host",
		"redis+ring://:PW@host", "redis+sentinel://:PW@host?password=PW", "redis+cluster://:PW@host?addr=nonsense",
	} {
		// connect dials nothing.
		if _, _, err := connect(Config{URL: strings.ReplaceAll(url, "PW", password)}); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestAStoppedRedisIsNamed(t *testing.T) {
	server := miniredis.RunT(t)
	address := server.Addr()
	s, owner := written(t, address)
	server.Close()
	_, openErr := Open(t.Context(), Config{URL: address}, "test")
	_, _, followErr := s.Follow(t.Context(), state.Head{})
	for _, err := range []error{openErr, followErr, owner.Try(storetest.Write("second"))} {
		expectError(t, err, address)
	}
}
