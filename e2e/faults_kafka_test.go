//go:build chaos

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

// node is a broker. The test reaches it at its address, and the instances through its proxy.
type node struct {
	id      int32
	address string
	proxy   *proxy
}

func (n node) name() string { return fmt.Sprint("kafka", n.id) }

var (
	rollKafka  = fault{"restart each broker in turn", (*storm).rollKafka}
	crashKafka = fault{"kill -9 all brokers", (*storm).crashKafka}
)

// harm takes a broker out of the cluster, and returns what brings it back.
type harm struct {
	name    string
	inflict func(*storm, node) (undo func())
}

var (
	stopped = harm{"stop", endedBy("stop")}
	killed  = harm{"kill -9", endedBy("kill")}
	wiped   = harm{"lose the disk of", endedBy("wipe")}
	frozen  = harm{"freeze", (*storm).freeze}
)

func endedBy(verb string) func(*storm, node) func() {
	return func(s *storm, n node) func() {
		s.services(verb, n.name())
		return func() { s.services("start", n.name()) }
	}
}

func (s *storm) freeze(n node) (undo func()) {
	pid, err := strconv.Atoi(s.services("pid", n.name()))
	must(s.t, err)
	must(s.t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { must(s.t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// role finds the id of the broker that does something for the deployment.
type role struct {
	name string
	find func(context.Context, *storm, *kadm.Client) (int32, error)
}

var (
	leader = role{"a partition's leader", func(ctx context.Context, s *storm, admin *kadm.Client) (int32, error) {
		input := schemas.TopicLabels.In(s.name)
		topics, err := admin.ListTopics(ctx, input)
		return topics[input].Partitions[0].Leader, errors.Join(err, topics.Error())
	}}
	groupCoordinator = role{"the group's coordinator", func(ctx context.Context, s *storm, admin *kadm.Client) (int32, error) {
		found := admin.FindGroupCoordinators(ctx, s.name)[s.name]
		return found.NodeID, found.Err
	}}
	transactionCoordinator = role{"a transaction coordinator", func(ctx context.Context, s *storm, admin *kadm.Client) (int32, error) {
		id := schemas.TopicLabels.In(s.name) + ".0"
		found := admin.FindTxnCoordinators(ctx, id)[id]
		return found.NodeID, found.Err
	}}
	// bootstrap first replaces the instances with ones that are told of this broker alone.
	bootstrap = role{"the only broker in --brokers", func(_ context.Context, s *storm, _ *kadm.Client) (int32, error) {
		s.bootstrapFrom(s.nodes[0])
		defer s.bootstrapFrom(s.nodes...)
		for _, old := range slices.Clone(s.instances) {
			s.stop(old)
			s.start()
		}
		return s.nodes[0].id, s.awaitOwners()
	}}
)

// outages does each harm to the broker in each role.
func outages(harms []harm, roles ...role) (faults []fault) {
	for _, h := range harms {
		for _, r := range roles {
			faults = append(faults, fault{h.name + " " + r.name, func(s *storm) error {
				admin := s.admin()
				defer admin.Close()
				id, err := r.find(s.t.Context(), s, admin)
				if err != nil {
					return err
				}
				return s.outage(h, s.nodes[id-1])
			}})
		}
	}
	return faults
}

func (s *storm) admin() *kadm.Client {
	admin, err := kadm.NewOptClient(harness.Seeds(s.brokers))
	must(s.t, err)
	return admin
}

// outage keeps a broker away until every shard works without it.
func (s *storm) outage(h harm, victim node) error {
	var others []string
	for _, n := range s.nodes {
		if n != victim {
			others = append(others, n.address)
		}
	}
	all := s.brokers
	s.brokers = strings.Join(others, ",")
	defer func() { s.brokers = all }()

	harmed := time.Now()
	undo := h.inflict(s, victim)
	err := s.awaitCluster(others[0], len(others))
	if err == nil {
		s.t.Logf("%26sKafka dropped %s after %.1f s", "", victim.name(), time.Since(harmed).Seconds())
		err = s.awaitRecovery(harmed)
	}
	// An instance must also be able to start, and to take shards over, without the broker.
	if err == nil && s.random.IntN(2) == 0 {
		err = errors.Join(s.kill(), s.awaitOwners())
	}
	undo()
	if err != nil {
		return err
	}
	return s.heal(others[0])
}

// heal waits until another broker may be lost, and hands each its partitions back.
func (s *storm) heal(witness string) error {
	if err := s.awaitCluster(witness, len(s.nodes)); err != nil {
		return err
	}
	admin := s.admin()
	defer admin.Close()
	_, err := admin.ElectLeaders(s.t.Context(), kadm.ElectPreferredReplica, nil)
	return err
}

// awaitCluster waits until so many brokers are up, and in sync for every partition. It asks one
// broker, because another that has just woken would describe the past.
func (s *storm) awaitCluster(witness string, brokers int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(witness))
	if err != nil {
		return err
	}
	defer client.Close()
	return s.await(func(ctx context.Context) error {
		cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		if len(cluster.Brokers) != brokers {
			return fmt.Errorf("%d brokers are up, not %d", len(cluster.Brokers), brokers)
		}
		for _, topic := range cluster.Topics {
			for _, partition := range topic.Partitions {
				if partition.Leader < 0 || len(partition.ISR) != brokers {
					return fmt.Errorf("%s partition %d has the leader %d, and of the replicas %v, %v are in sync",
						*topic.Topic, partition.Partition, partition.Leader, partition.Replicas, partition.ISR)
				}
			}
		}
		return nil
	})
}

// createTopicsShortHanded has the topics created while a broker is down. They must get a replica on it too.
func (s *storm) createTopicsShortHanded() error {
	absent, witness := s.nodes[len(s.nodes)-1], s.nodes[0].address
	undo := stopped.inflict(s, absent)
	client, err := kafka.Connect(s.t.Context(), kafka.Config{Brokers: []string{witness}})
	must(s.t, err)
	defer client.Close()
	_, err = consumers.Deployment{Name: s.name, Shards: s.shards}.Prepare(s.t.Context(), client, nil)
	must(s.t, err)
	undo()
	return s.heal(witness)
}

func (s *storm) rollKafka() error {
	for _, n := range s.nodes {
		if err := s.outage(stopped, n); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) crashKafka() error {
	s.services("kill", "kafka")
	s.services("start", "kafka")
	restarted := time.Now()
	if err := s.heal(s.nodes[0].address); err != nil {
		return err
	}
	return s.awaitRecovery(restarted)
}
