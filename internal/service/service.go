// Package service puts together the stream processor: both models, their shards, and senders.
package service

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

// Flags are the settings of one instance.
type Flags struct {
	Shards         int           `placeholder:"N" help:"The number of shards, which is the most instances that can share the work. Once the deployment is created, only reshard changes it. Default: 4."`
	Model          string        `enum:"default,paper,qos-only" default:"default" placeholder:"NAME" help:"The engagement model: default, paper or qos-only. It is fixed by the first view."`
	CommitInterval time.Duration `default:"100ms" placeholder:"DURATION" help:"The longest an event waits for its minibatch to fill, unless a backlog is filling it."`
	SessionTimeout time.Duration `default:"6s" placeholder:"DURATION" help:"How long a silent instance keeps its shards. Brokers accept 6s and more by default."`
	ResidentTasks  int           `default:"300000" placeholder:"N" help:"The most tasks to keep in memory, which also bounds the workers and projects there. Idle ones return from the store when needed."`
	ResidentUsers  int           `default:"1000000" placeholder:"N" help:"The most users to keep in memory."`
	AcceptLoss     bool          `help:"Go on, with a warning, when input has expired or state cannot be rebuilt."`
}

// MaxShards is the most shards a deployment can have.
const MaxShards = 1024

// Check reports a setting that is out of range.
func (f *Flags) Check() error {
	switch {
	case f.Shards < 0 || f.Shards > MaxShards:
		return errors.New("--shards must be between 1 and 1024")
	case f.CommitInterval < 0 || f.CommitInterval > time.Minute:
		return errors.New("--commit-interval must be between 0 and 1m")
	case f.SessionTimeout < 2*time.Second:
		return errors.New("--session-timeout must be at least 2s")
	case f.ResidentTasks < 1 || f.ResidentUsers < 1:
		return errors.New("--resident-tasks and --resident-users must be at least 1")
	}
	return nil
}

// Service is one instance of the stream processor.
type Service struct {
	*consumers.Instance
	Models
	Deployment consumers.Deployment
	Kafka      *kafka.Client
	Labels     *consumers.Sender[schemas.Label, *schemas.Label]
	Sessions   *consumers.Sender[schemas.Session, *schemas.Session]
	// CommitSeconds is not registered.
	CommitSeconds *prometheus.HistogramVec
}

// Models answer queries about any shard.
type Models struct {
	Crowd      *vti.Processor
	Engagement *engagement.Processor
}

func newModels(shards int, flags Flags) (m Models, err error) {
	m.Crowd = vti.New(vti.Config{Shards: shards, ResidentTasks: flags.ResidentTasks})
	m.Engagement, err = engagement.New(engagement.Config{Shards: shards, Model: engagement.Model(flags.Model), ResidentUsers: flags.ResidentUsers})
	return m, err
}

func (m Models) pipelines() []consumers.Pipeline {
	return []consumers.Pipeline{consumers.NewPipeline(schemas.TopicLabels, m.Crowd), consumers.NewPipeline(schemas.TopicSessions, m.Engagement)}
}

// New creates the topics that are missing, and checks the others. Nothing is processed until Run.
func New(ctx context.Context, b *backend.Backend, flags Flags, logger *slog.Logger) (*Service, error) {
	b.Kafka.LogTo(logger)
	deployment := consumers.Deployment{Name: b.Name, Shards: flags.Shards}
	if err := deployment.RefuseResharding(ctx, b.Kafka); err != nil {
		return nil, err
	}
	deployment, err := deployment.Prepare(ctx, b.Kafka, b.TopicSettings)
	if err != nil {
		return nil, err
	}
	if err := deployment.CheckTopics(ctx, b.Kafka, logger); err != nil {
		return nil, err
	}
	s := &Service{
		Deployment: deployment, Kafka: b.Kafka,
		Labels:   consumers.NewSender[schemas.Label](b.Kafka, schemas.TopicLabels.In(b.Name), b.Compress),
		Sessions: consumers.NewSender[schemas.Session](b.Kafka, schemas.TopicSessions.In(b.Name), b.Compress),
		CommitSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "crowdstream_commit_seconds", Help: "Time to decode, step and store one minibatch.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
		}, []string{"pipeline"}),
	}
	if s.Models, err = newModels(deployment.Shards, flags); err != nil {
		return nil, err
	}
	s.Instance = consumers.NewInstance(consumers.Config{
		Deployment: deployment, CommitInterval: flags.CommitInterval, SessionTimeout: flags.SessionTimeout,
		Compress: b.Compress, AcceptLoss: flags.AcceptLoss, Logger: logger,
		Committed: func(pipeline schemas.Topic, took time.Duration) {
			s.CommitSeconds.WithLabelValues(string(pipeline)).Observe(took.Seconds())
		},
	}, b.Kafka, b.Store, s.pipelines()...)
	return s, s.Begin(ctx)
}
