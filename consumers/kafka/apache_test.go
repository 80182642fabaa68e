//go:build integration

package kafka

import (
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

func init() {
	anyBroker = func(t *testing.T) broker {
		brokers := os.Getenv("TEST_KAFKA_BROKERS")
		if brokers == "" {
			t.Fatal("TEST_KAFKA_BROKERS is not set: run make test-integration")
		}
		t.Parallel()
		return connect(t, Config{Brokers: strings.Split(brokers, ",")})
	}
}

const securedProperties = `process.roles=broker,controller
node.id=1
listeners=SASL_SSL://%[1]s,PLAINTEXT://%[2]s,CONTROLLER://%[3]s
advertised.listeners=SASL_SSL://%[1]s,PLAINTEXT://%[2]s
controller.listener.names=CONTROLLER
listener.security.protocol.map=SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
controller.quorum.voters=1@%[3]s
log.dirs=%[4]s
group.initial.rebalance.delay.ms=0
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_user="%[6]s";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

func TestTLSAndSASLOnApacheKafka(t *testing.T) {
	fetch := exec.Command("../../scripts/kafka-jars.sh")
	fetch.Env = append(os.Environ(), "KAFKA_VERSION=") // the default, since KRaft had no SCRAM before 3.5
	jars, err := fetch.Output()
	require.NoError(t, err)
	java := func(arguments ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "java", append([]string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", strings.TrimSpace(string(jars)) + "/*"}, arguments...)...)
	}
	certificate, address, properties := testkit.NewCertificate(t), testkit.FreeAddress(t), filepath.Join(t.TempDir(), "server.properties")
	require.NoError(t, os.WriteFile(properties, fmt.Appendf(nil, securedProperties, address, testkit.FreeAddress(t), testkit.FreeAddress(t), t.TempDir(), certificate.File, password), 0o600))
	user := "=[name=user,password=" + password + "]"
	format := java("kafka.tools.StorageTool", "format", "-c", properties, "-t", "crowdstream0000000000A", "-S", "SCRAM-SHA-256"+user, "-S", "SCRAM-SHA-512"+user)
	if output, err := format.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := java("kafka.Kafka", properties)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for _, mechanism := range mechanisms {
		config := Config{Brokers: []string{address}, TLS: &tls.Config{RootCAs: certificate.Roots}, Mechanism: mechanism, User: "user", Password: password}
		testkit.Until(t, patience, "Kafka takes "+mechanism, func() bool {
			client, err := Connect(t.Context(), config)
			if err == nil {
				client.Close()
			}
			return err == nil
		})
		t.Run(mechanism, func(t *testing.T) { checkSecured(t, config) })
	}
}
