package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const dialTimeout = 5 * time.Second

// nodeDialer reaches the nodes that a cluster or a sentinel names, which go-redis would all check
// against the URL's host. A node passes with a certificate for its own name, or for the URL's
// host: nodes often announce IP addresses and share one certificate, and whoever holds its key
// decides which nodes we talk to anyway.
func nodeDialer(seed *tls.Config, timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	if seed == nil || seed.InsecureSkipVerify {
		return nil
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		config := seed.Clone()
		if net.ParseIP(host) == nil {
			config.ServerName = host
		}
		config.InsecureSkipVerify = true //nolint:gosec // crypto/tls can check only one name, so VerifyConnection does it
		config.VerifyConnection = func(connection tls.ConnectionState) error {
			return verifyNode(connection.PeerCertificates, seed, host)
		}
		options := &goredis.Options{TLSConfig: config, DialTimeout: cmp.Or(timeout, dialTimeout)}
		return goredis.NewDialer(options)(ctx, network, address)
	}
}

func verifyNode(chain []*x509.Certificate, seed *tls.Config, host string) error {
	leaf := chain[0]
	options := x509.VerifyOptions{Roots: seed.RootCAs, Intermediates: x509.NewCertPool(), DNSName: cmp.Or(host, seed.ServerName)}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if leaf.VerifyHostname(seed.ServerName) == nil {
		options.DNSName = seed.ServerName
	}
	if _, err := leaf.Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
