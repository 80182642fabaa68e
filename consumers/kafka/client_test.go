package kafka

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

const password = "s3cret-word"

var mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512"}

func checkSecured(t *testing.T, config Config) {
	b := connect(t, config)
	topic := b.topic(1, nil)
	require.NoError(t, b.publisher(unique()).Publish(t.Context(), batchOf(topic, 0, "a")))
	b.expect(topic, 0, "a")
	b.join(unique(), topic).await(t, 1)

	wrong, untrusting := config, config
	wrong.Password, untrusting.TLS = password+"-wrong", &tls.Config{}
	for cause, config := range map[string]Config{"SASL": wrong, "certificate": untrusting} {
		_, err := Connect(t.Context(), config)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), config.Brokers[0]) || strings.Contains(err.Error(), password) {
			t.Errorf("with the wrong %s: %v", cause, err)
		}
		if mayPass(err) && !errors.Is(err, errHungUp) { // as kfake does, where Kafka gives its reason
			t.Errorf("the wrong %s would be tried for ever: %v", cause, err)
		}
	}
}

func TestTLSAndSASL(t *testing.T) {
	certificate := testkit.NewCertificate(t)
	for _, mechanism := range mechanisms {
		t.Run(mechanism, func(t *testing.T) {
			cluster := fakeCluster(t, kfake.TLS(certificate.Server), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "user", password))
			checkSecured(t, Config{
				Brokers: cluster.ListenAddrs(), TLS: &tls.Config{RootCAs: certificate.Roots}, Mechanism: mechanism, User: "user", Password: password,
			})
		})
	}
}

func TestConnectNamesTheCause(t *testing.T) {
	cluster := fakeCluster(t, kfake.NumBrokers(1))
	stopped := cluster.ListenAddrs()
	cluster.Close()
	for want, config := range map[string]Config{
		stopped[0]:  {Brokers: stopped},
		"not plain": {Brokers: stopped, Mechanism: "gssapi"},
		"forbids":   {Brokers: stopped, Mechanism: "scram-sha-256", User: "user", Password: password + "\x00"},
	} {
		if _, err := Connect(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
