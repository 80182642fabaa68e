package service

import (
	"context"
	"log/slog"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/backend"
)

// Reshard moves a stopped deployment to another number of shards.
func Reshard(ctx context.Context, b *backend.Backend, shards int, model string, logger *slog.Logger) error {
	// Only what is on its way between shards is applied, so little need stay in memory.
	const residents = 200_000
	flags := Flags{Model: model, ResidentTasks: residents, ResidentUsers: residents}
	b.Kafka.LogTo(logger)
	return consumers.Reshard{
		Deployment: consumers.Deployment{Name: b.Name, Shards: shards},
		Store:      b.Store, TopicSettings: b.TopicSettings, Compress: b.Compress, Logger: logger,
		Pipelines: func(shards int) ([]consumers.Pipeline, error) {
			models, err := newModels(shards, flags)
			return models.pipelines(), err
		},
	}.Run(ctx, b.Kafka)
}
