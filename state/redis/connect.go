package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// Config says how to reach Redis.
type Config struct {
	// URL has the scheme redis or rediss, with +cluster or +sentinel added as needed.
	URL string
	// Password, if set, replaces the one in the URL.
	Password string
	// RootCAs, if set, replaces the system's certificate authorities.
	RootCAs *x509.CertPool
}

const (
	callTimeout = 10 * time.Second
	// A command whose reply was lost may have been applied, so go-redis must not send it again.
	noRetries = -1
)

// Every failure comes back as an error, so go-redis's own lines on standard error only repeat it.
func init() { logging.Disable() }

// connect returns a client and its address, which holds no secret.
func connect(config Config) (goredis.UniversalClient, string, error) {
	if !strings.Contains(config.URL, "://") {
		config.URL = "redis://" + config.URL
	}
	parsed, err := url.Parse(config.URL)
	// The parsers' own errors quote the URL, password included. A password with an unescaped
	// slash or question mark parses, but as part of the host, path or query.
	if err != nil || (parsed.User == nil && strings.Contains(config.URL, "@")) || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, "", errors.New("the Redis URL is malformed: write redis://[user:password@]host:port[/db], and percent-escape the password")
	}
	scheme, topology, _ := strings.Cut(parsed.Scheme, "+")
	parsed.Scheme = scheme
	if config.RootCAs != nil && scheme != "rediss" {
		return nil, "", errors.New("certificate authorities are given for Redis, but its URL does not ask for TLS: begin it with rediss")
	}
	var client goredis.UniversalClient
	switch topology {
	case "":
		client, err = config.single(parsed.String())
	case "cluster":
		client, err = config.cluster(parsed.String())
	case "sentinel":
		client, err = config.sentinel(parsed.String())
	default:
		err = fmt.Errorf("+%s is neither +cluster nor +sentinel", topology)
	}
	if err != nil {
		return nil, "", fmt.Errorf("the Redis URL for %s: %w", parsed.Host, err)
	}
	return client, parsed.Host, nil
}

func (c Config) single(address string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseURL(address)
	if err != nil {
		return nil, err
	}
	o.MaxRetries, o.ContextTimeoutEnabled, o.ReadTimeout = noRetries, true, callTimeout
	c.secure(&o.Password, o.TLSConfig)
	return goredis.NewClient(o), nil
}

func (c Config) cluster(address string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseClusterURL(address)
	if err != nil {
		return nil, err
	}
	o.MaxRetries, o.ContextTimeoutEnabled, o.ReadTimeout = noRetries, true, callTimeout
	c.secure(&o.Password, o.TLSConfig)
	o.Dialer = nodeDialer(o.TLSConfig, o.DialTimeout)
	return goredis.NewClusterClient(o), nil
}

func (c Config) sentinel(address string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseFailoverURL(address)
	if err != nil {
		return nil, err
	}
	if o.MasterName == "" {
		return nil, errors.New("add ?master_name=NAME")
	}
	o.MaxRetries, o.ContextTimeoutEnabled, o.ReadTimeout = noRetries, true, callTimeout
	// go-redis gives the URL's user and password to the sentinels alone. One pair serves for
	// both unless the query has another for the master.
	o.Username, o.Password = cmp.Or(o.Username, o.SentinelUsername), cmp.Or(o.Password, o.SentinelPassword)
	c.secure(&o.Password, o.TLSConfig)
	o.SentinelPassword = cmp.Or(o.SentinelPassword, o.Password)
	o.Dialer = nodeDialer(o.TLSConfig, o.DialTimeout)
	return goredis.NewFailoverClient(o), nil
}

func (c Config) secure(password *string, tlsConfig *tls.Config) {
	*password = cmp.Or(c.Password, *password)
	if tlsConfig != nil {
		tlsConfig.RootCAs = c.RootCAs
	}
}
