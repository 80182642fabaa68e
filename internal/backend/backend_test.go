package backend

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state/storetest"
)

func localFlags(t *testing.T) Flags {
	return Flags{KafkaFlags: KafkaFlags{Name: "test", KafkaListen: "127.0.0.1:0"}, DataDir: filepath.Join(t.TempDir(), "my data")}
}

func TestLocalModeKeepsStateAndRefusesASecondProcess(t *testing.T) {
	flags := localFlags(t)
	if flags.RequireState() == nil {
		t.Fatal("a new folder has state")
	}
	b, err := flags.Open(t.Context())
	require.NoError(t, err)
	storetest.Claim(t, b.Store.Shard(schemas.TopicLabels, 0)).Must(storetest.Write("value"))
	if _, err := flags.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "another crowdstream process") {
		t.Fatalf("opening twice: %v", err)
	}
	require.NoError(t, b.Close())
	require.NoError(t, flags.RequireState())
	b, err = flags.Open(t.Context())
	require.NoError(t, err)
	storetest.Claim(t, b.Store.Shard(schemas.TopicLabels, 0)).Expect(1, "value")
	require.NoError(t, b.Close())
}

func TestSecurityFlagsReachBothServers(t *testing.T) {
	certificate := testkit.NewCertificate(t)
	cluster, err := kfake.NewCluster(kfake.TLS(certificate.Server), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "kafka word"))
	require.NoError(t, err)
	defer cluster.Close()
	server := miniredis.NewMiniRedis()
	server.RequireAuth("redis word")
	require.NoError(t, server.StartTLS(certificate.Server))
	defer server.Close()
	flags := Flags{Redis: "rediss://" + server.Addr(), RedisPassword: "redis word", RedisCA: certificate.File, KafkaFlags: KafkaFlags{
		Name: "test", Brokers: cluster.ListenAddrs(), KafkaCA: certificate.File, KafkaCert: certificate.File, KafkaKey: certificate.File,
		KafkaSASL: "plain", KafkaUser: "user", KafkaPassword: "kafka word",
	}}
	b, err := flags.Open(t.Context())
	require.NoError(t, err)
	require.NoError(t, b.Close())
}

func TestFlagsThatCannotWorkAreNamed(t *testing.T) {
	for want, edit := range map[string]func(*Flags){
		"--name":                  func(f *Flags) { f.Name = "*" },
		"--brokers needs --redis": func(f *Flags) { f.Brokers = []string{f.KafkaListen} },
		"--redis needs --brokers": func(f *Flags) { f.Redis = f.KafkaListen },
		"need --kafka-sasl":       func(f *Flags) { f.KafkaUser = "user" },
		"--kafka-sasl needs":      func(f *Flags) { f.KafkaSASL = "plain" },
		"--retention":             func(f *Flags) { f.Retention = -1 },
		"--kafka-key":             func(f *Flags) { f.KafkaCert = "backend.go" },
		"no PEM certificate":      func(f *Flags) { f.KafkaCA = "backend.go" },
	} {
		flags := localFlags(t)
		edit(&flags)
		if _, err := flags.Open(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
