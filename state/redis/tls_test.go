package redis

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	miniserver "github.com/alicebob/miniredis/v2/server"
	"github.com/stretchr/testify/require"
)

func portOf(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }

// startNamed starts a server whose certificate is for one name, and adds that to the roots.
func startNamed(t *testing.T, name string, roots *x509.CertPool) *miniredis.Miniredis {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(encoded)
	require.NoError(t, err)
	roots.AddCert(certificate)
	server := miniredis.NewMiniRedis()
	require.NoError(t, server.StartTLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}}}))
	t.Cleanup(server.Close)
	return server
}

// announce makes a server say, as a sentinel or a cluster's node would, where the keys are.
func announce(server *miniredis.Miniredis, host, port string) {
	server.Server().SetPreHook(func(peer *miniserver.Peer, command string, args ...string) bool {
		switch request := strings.ToLower(command + " " + strings.Join(args, " ")); {
		case request == "cluster slots":
			peer.WriteRaw(fmt.Sprintf("*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n$%d\r\n%s\r\n:%s\r\n", len(host), host, port))
		case request == "cluster shards":
			peer.WriteError("ERR unknown subcommand")
		case strings.HasPrefix(request, "sentinel get-master-addr-by-name"):
			peer.WriteStrings([]string{host, port})
		default:
			return false
		}
		return true
	})
}

func TestEachNodeIsCheckedByName(t *testing.T) {
	for name, c := range map[string]struct {
		seed, announced, certified string
		untrusted                  bool
		refusal                    string
	}{
		"its own name":                {seed: "127.0.0.1", announced: "localhost", certified: "localhost"},
		"its own address":             {seed: "localhost", announced: "127.0.0.1", certified: "127.0.0.1"},
		"an address, the seed's name": {seed: "localhost", announced: "127.0.0.1", certified: "localhost"},
		"another name":                {seed: "127.0.0.1", announced: "localhost", certified: "other.test", refusal: "other.test"},
		"an unknown authority":        {seed: "127.0.0.1", announced: "localhost", certified: "localhost", untrusted: true, refusal: "unknown authority"},
	} {
		for _, url := range []string{"rediss+cluster://%s:%s", "rediss+sentinel://%s:%s?master_name=main"} {
			t.Run(name+" "+strings.Split(url, ":")[0], func(t *testing.T) {
				roots := x509.NewCertPool()
				seed := startNamed(t, c.seed, roots)
				nodeRoots := roots
				if c.untrusted {
					nodeRoots = x509.NewCertPool()
				}
				node := startNamed(t, c.certified, nodeRoots)
				announce(seed, c.announced, node.Port())
				announce(node, c.announced, node.Port())
				store, err := Open(t.Context(), Config{URL: fmt.Sprintf(url, c.seed, portOf(seed.Addr())), RootCAs: roots}, "test")
				if c.refusal != "" {
					expectError(t, err, c.refusal)
					return
				}
				require.NoError(t, err)
				require.NoError(t, store.Close())
				require.Positive(t, node.CommandCount())
			})
		}
	}
}
