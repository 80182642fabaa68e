package backend

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/state/redis"
)

// KafkaFlags say which deployment to talk to, and how to reach its Kafka.
type KafkaFlags struct {
	Name          string   `default:"crowdstream" placeholder:"NAME" help:"The deployment's name, which begins its topics and Redis keys."`
	Brokers       []string `placeholder:"HOST:PORT" group:"Kafka" help:"Kafka brokers. Without them, local mode's broker."`
	KafkaListen   string   `default:"127.0.0.1:9092" placeholder:"HOST:PORT" group:"Local mode" help:"Where the embedded broker listens."`
	KafkaTLS      bool     `name:"kafka-tls" group:"Kafka" help:"Use TLS. Implied by the certificate flags."`
	KafkaCA       string   `name:"kafka-ca" file:"in" placeholder:"FILE" group:"Kafka" help:"Certificate authorities to trust, as PEM, in place of the system's."`
	KafkaCert     string   `file:"in" placeholder:"FILE" group:"Kafka" help:"A client certificate, as PEM."`
	KafkaKey      string   `file:"in" placeholder:"FILE" group:"Kafka" help:"The client certificate's private key, as PEM."`
	KafkaSASL     string   `name:"kafka-sasl" placeholder:"MECHANISM" group:"Kafka" help:"plain, scram-sha-256 or scram-sha-512."`
	KafkaUser     string   `placeholder:"USER" group:"Kafka" help:"The SASL user."`
	KafkaPassword string   `secret:"" placeholder:"PASSWORD" group:"Kafka" help:"The SASL password. Prefer the environment or a config file."`
	Compression   string   `enum:"snappy,none" default:"snappy" placeholder:"CODEC" group:"Kafka" help:"How records that crowdstream writes are compressed: snappy or none."`
}

// Flags add where the state is.
type Flags struct {
	KafkaFlags
	Redis         string        `secret:"" placeholder:"URL" group:"Redis" help:"redis://[user:password@]host:port[/db]. The scheme may be rediss for TLS, and may end in +cluster or +sentinel."`
	RedisPassword string        `secret:"" placeholder:"PASSWORD" group:"Redis" help:"Replaces the password in the URL. Prefer the environment or a config file."`
	RedisCA       string        `name:"redis-ca" file:"in" placeholder:"FILE" group:"Redis" help:"Certificate authorities to trust, as PEM, in place of the system's."`
	DataDir       string        `default:"crowdstream-data" placeholder:"DIR" group:"Local mode" help:"Where local mode keeps its log and state."`
	Retention     time.Duration `default:"168h" placeholder:"DURATION" group:"Local mode" help:"How long serve keeps applied input, scores, dead letters and whatever was erased or replaced. 0 keeps them for ever."`
}

// Compress reports whether records are to be compressed.
func (f *KafkaFlags) Compress() bool { return f.Compression != "none" }

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$`)

func (f *KafkaFlags) checkName() error {
	if !validName.MatchString(f.Name) {
		return fmt.Errorf("--name %q cannot begin a topic's name: use letters, digits, dots, dashes and underscores", f.Name)
	}
	return nil
}

func (f *KafkaFlags) config(brokers []string) (config kafka.Config, err error) {
	config = kafka.Config{Brokers: brokers, Mechanism: f.KafkaSASL, User: f.KafkaUser, Password: f.KafkaPassword}
	switch {
	case f.checkName() != nil:
		return config, f.checkName()
	case f.KafkaSASL != "" && (f.KafkaUser == "" || f.KafkaPassword == ""):
		return config, errors.New("--kafka-sasl needs --kafka-user and --kafka-password")
	case f.KafkaSASL == "" && f.KafkaUser+f.KafkaPassword != "":
		return config, errors.New("--kafka-user and --kafka-password need --kafka-sasl")
	case !f.KafkaTLS && f.KafkaCA+f.KafkaCert+f.KafkaKey == "":
		return config, nil
	}
	config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if f.KafkaCert+f.KafkaKey != "" {
		certificate, err := tls.LoadX509KeyPair(f.KafkaCert, f.KafkaKey)
		if err != nil {
			return config, fmt.Errorf("--kafka-cert and --kafka-key: %w", err)
		}
		config.TLS.Certificates = []tls.Certificate{certificate}
	}
	config.TLS.RootCAs, err = readAuthorities(f.KafkaCA)
	return config, err
}

func (f *Flags) redisConfig() (redis.Config, error) {
	authorities, err := readAuthorities(f.RedisCA)
	return redis.Config{URL: f.Redis, Password: f.RedisPassword, RootCAs: authorities}, err
}

// readAuthorities returns nil, meaning the system's, for no path.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
