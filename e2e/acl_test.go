//go:build integration

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crowdstream/crowdstream/internal/testkit"
)

// The plain listener's anonymous user is the operator. The user "app" has only what is granted.
const authorizerSettings = `listeners=PLAINTEXT://127.0.0.1:%[1]d,CONTROLLER://127.0.0.1:%[2]d,SASL_PLAINTEXT://127.0.0.1:%[3]d
advertised.listeners=PLAINTEXT://127.0.0.1:%[1]d,SASL_PLAINTEXT://127.0.0.1:%[3]d
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS`

// guarded is a deployment on a broker that enforces ACLs.
type guarded struct {
	*deployment
	operator *kadm.Client
	login    []string
}

// startGuardedBroker starts the default version, since KRaft had no authorizer in 3.0.
func startGuardedBroker(t *testing.T) (operators, users string) {
	port, dir := 14000+rand.IntN(500)*8, t.TempDir()
	services := func(args ...string) {
		cmd := exec.Command("../scripts/services.sh", args...)
		cmd.Env = append(os.Environ(), "KAFKA_BROKERS=1", "KAFKA_VERSION=", "KAFKA_OPTS=-Xmx384m -XX:TieredStopAtLevel=1",
			"SERVICES_DIR="+dir, fmt.Sprint("KAFKA_PORT=", port), "KAFKA_SETTINGS="+fmt.Sprintf(authorizerSettings, port, port+1, port+2))
		said, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", said)
	}
	t.Cleanup(func() { services("down") })
	services("start", "kafka")
	return fmt.Sprint("127.0.0.1:", port), fmt.Sprint("127.0.0.1:", port+2)
}

func newGuarded(t *testing.T, operators, users string) *guarded {
	t.Parallel()
	g := &guarded{deployment: newDeployment(t, 2)}
	g.brokers = operators
	g.login = []string{"--brokers", users, "--kafka-sasl", "plain", "--kafka-user", "app", "--kafka-password", "secret"}
	g.flags = append([]string{"--redis", g.redisURL}, g.login...)
	var err error
	g.operator, err = kadm.NewOptClient(kgo.SeedBrokers(operators))
	must(t, err)
	t.Cleanup(g.operator.Close)
	return g
}

func (g *guarded) grant(acls *kadm.ACLBuilder, pattern kadm.ACLPattern, operations ...kadm.ACLOperation) {
	acls.Allow("User:app").AllowHosts("*").ResourcePatternType(pattern).Operations(operations...)
	created, err := g.operator.CreateACLs(g.t.Context(), acls)
	must(g.t, err)
	testkit.Until(g.t, patience, "the broker has the ACLs", func() bool {
		found, err := g.operator.DescribeACLs(g.t.Context(), acls)
		return err == nil && len(found) == len(created) && len(found[len(found)-1].Described) > 0
	})
}

func (g *guarded) grantOnTopics(operations ...kadm.ACLOperation) {
	g.grant(kadm.NewACLs().Topics(g.name+"."), kadm.ACLPatternPrefixed, operations...)
}

func (g *guarded) grantOnGroup(operations ...kadm.ACLOperation) {
	g.grant(kadm.NewACLs().Groups(g.name), kadm.ACLPatternLiteral, operations...)
}

func (g *guarded) grantTransactions() {
	g.grant(kadm.NewACLs().TransactionalIDs(g.name+"."), kadm.ACLPatternPrefixed, kadm.OpWrite)
}

// grantTheLeast allows what serve cannot do without.
func (g *guarded) grantTheLeast() {
	g.grantOnTopics(kadm.OpRead, kadm.OpWrite, kadm.OpCreate)
	g.grantOnGroup(kadm.OpRead)
	g.grantTransactions()
}

func (g *guarded) command(input string, args ...string) (string, error) {
	cmd := exec.CommandContext(g.t.Context(), g.binary, append(append(args, "--name", g.name), g.login...)...)
	cmd.Stdin = strings.NewReader(input)
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (g *guarded) succeed(input string, args ...string) string {
	said, err := g.command(input, args...)
	require.NoError(g.t, err, said)
	return said
}

// serve runs an instance until a new label is applied, and returns its log.
func (g *guarded) serve() string {
	log := &strings.Builder{}
	g.log = log
	g.startAll(1)
	g.succeed("task,worker,label\nt,w,cat\n", "send", "labels", "-")
	must(g.t, g.awaitIdle())
	g.stop(g.instances[0])
	return log.String()
}

func (g *guarded) createAsEarlierReleasesDid() {
	_, err := g.operator.CreateTopic(g.t.Context(), 2, 1, nil, g.name+".labels")
	must(g.t, err)
	_, err = g.operator.CreateTopic(g.t.Context(), 2, 1, map[string]*string{"cleanup.policy": new("compact")}, g.name+".worker-results")
	must(g.t, err)
}

func TestTheDocumentedACLs(t *testing.T) {
	operators, users := startGuardedBroker(t)
	t.Run("reset checks first", func(t *testing.T) {
		g := newGuarded(t, operators, users)
		g.grantTheLeast()
		log := g.serve()

		said, err := g.command("", "reset", "--yes", "--redis", g.redisURL)
		require.Error(t, err)
		require.Contains(t, said, "lacks Delete on the topics "+g.name+".labels-forwards")
		require.Contains(t, said, "lacks Delete on the group "+g.name)
		require.Equal(t, 2, strings.Count(said, "lacks"), said)

		g.grantOnGroup(kadm.OpDelete)
		_, err = g.command("", "reset", "--yes", "--redis", g.redisURL)
		require.Error(t, err)
		tasks, err := exec.Command(g.binary, "export", "tasks", "--name", g.name, "--brokers", operators, "--redis", g.redisURL).CombinedOutput()
		must(t, err)
		require.Contains(t, string(tasks), "cat")

		g.grantOnTopics(kadm.OpDelete)
		g.succeed("", "reset", "--yes", "--redis", g.redisURL)
		g.succeed("", "reset", "--yes", "--topics", "--redis", g.redisURL)
		require.Regexp(t, "WARN.*DescribeConfigs", log)
	})
	t.Run("reshard checks first, and adds partitions if it may", func(t *testing.T) {
		g := newGuarded(t, operators, users)
		g.grantTheLeast()
		g.serve()
		reshard := []string{"reshard", "--shards", "3", "--redis", g.redisURL}
		said, err := g.command("", reshard...)
		require.Error(t, err)
		require.Regexp(t, "(?s)nothing was changed.*lacks Delete on the topics.*lacks Delete on the group", said)

		g.grantOnGroup(kadm.OpDelete)
		g.grantOnTopics(kadm.OpDelete)
		require.Regexp(t, "lacks the Alter ACL.*--partitions 3", g.succeed("", reshard...))
		g.grantOnTopics(kadm.OpAlter)
		require.Contains(t, g.succeed("", reshard...), "added partitions")
	})
	t.Run("reset names every missing right", func(t *testing.T) {
		g := newGuarded(t, operators, users)
		_, err := g.operator.CreateTopic(t.Context(), 2, 1, nil, g.name+".labels-markers")
		must(t, err)
		g.grantOnTopics(kadm.OpDescribe)
		said, err := g.command("", "reset", "--yes", "--redis", g.redisURL)
		require.Error(t, err)
		for _, right := range []string{
			"Read on the topics", "Write on the topics", "Delete on the topics", "Create on the topics",
			"Write on the transactional ids", "Delete on the group",
		} {
			require.Contains(t, said, "lacks "+right+" "+g.name)
		}
	})
	t.Run("serve mends earlier topics if it may", func(t *testing.T) {
		g := newGuarded(t, operators, users)
		g.createAsEarlierReleasesDid()
		g.grantTheLeast()
		g.grantOnTopics(kadm.OpDescribeConfigs)
		g.expectRefusal("AlterConfigs", "--entity-name "+g.name+".labels --add-config message.timestamp.type=LogAppendTime")

		g.grantOnTopics(kadm.OpAlterConfigs)
		log := g.serve()
		require.Contains(t, log, "to=LogAppendTime")
		require.Contains(t, log, "setting=max.compaction.lag.ms")
		require.NotContains(t, log, "WARN")
		g.succeed("", "status")
		g.succeed("", "dead-letters", "replay")
	})
}
