package kafka

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

// loneBroker is a cluster of one, to which the client signs in.
func loneBroker(t *testing.T, options ...kfake.Opt) (b broker, address string) {
	cluster := fakeCluster(t, append(options, kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", password))...)
	b = connect(t, Config{Brokers: cluster.ListenAddrs(), Mechanism: "plain", User: "user", Password: password})
	b.fake = cluster
	return b, cluster.ListenAddrs()[0]
}

func (b broker) refuseOneSignIn() {
	b.fake.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return reply, nil, true
	})
}

func (b broker) throttleOneFetch(throttle time.Duration) {
	b.fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		reply.ThrottleMillis = int32(throttle.Milliseconds())
		return reply, nil, true
	})
}

func TestOneRefusedSignInStopsOnlyANewClient(t *testing.T) {
	b, address := loneBroker(t)
	topic := b.topic(1, nil)
	b.pool.drop(address)
	b.refuseOneSignIn()
	b.expect(topic, 0)

	b.refuseOneSignIn()
	_, err := Connect(t.Context(), Config{Brokers: []string{address}, Mechanism: "plain", User: "user", Password: password})
	require.ErrorIs(t, err, kerr.SaslAuthenticationFailed)
}

func TestAThrottledFetchIsNeitherAFailureNorTheEnd(t *testing.T) {
	b, _ := loneBroker(t)
	topic := b.topic(1, nil)
	require.NoError(t, b.publisher("").Publish(t.Context(), batchOf(topic, 0, "a")))
	lookups := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1})
	b.throttleOneFetch(10 * time.Millisecond)
	fetched, err := b.Fetch(t.Context(), FetchRequest{Topic: topic, MaxBytes: 1, Wait: longestUnwatched})
	require.NoError(t, err)
	require.Len(t, fetched.Records, 1)
	require.Zero(t, lookups.Hits(), "the leader was doubted")
}

func TestAThrottledConnectionIsKeptFromOtherRequests(t *testing.T) {
	b, address := loneBroker(t)
	b.throttleOneFetch(time.Hour)
	_, err := b.pool.send(t.Context(), address, kmsg.NewPtrFetchRequest())
	require.NoError(t, err)
	require.Nil(t, b.pool.take(address))
}

func TestAConnectionRetiresWithItsSession(t *testing.T) {
	b, address := loneBroker(t, kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "200"}))
	testkit.Until(t, patience, "a connection in constant use is retired", func() bool {
		c := b.pool.take(address)
		if c != nil {
			b.pool.giveBack(address, c)
		}
		return c == nil
	})
	b.topic(1, nil)
}

func TestIdleConnectionsToAnUnusedAddressAreClosed(t *testing.T) {
	socket, peer := net.Pipe()
	defer peer.Close()
	p := pool{idle: map[string][]*conn{"gone": {{socket: socket, lastUsed: time.Now().Add(-2 * idleTimeout)}}}}
	p.take("another")
	require.Empty(t, p.idle)
	require.Error(t, socket.SetDeadline(time.Time{}), "it is still open")
}
