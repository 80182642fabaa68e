package consumers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/crowdstream/crowdstream/schemas"
)

// reshard stops the instances wherever they are, and kills the reshard at random requests, after
// they took effect or before, until one run is let through.
func (s *simulation) reshard(shards int) error {
	ctx := context.Background()
	r := Reshard{
		Deployment: Deployment{Name: s.config.Name, Shards: shards}, Store: s.store, Logger: s.config.Logger,
		Pipelines: func(shards int) ([]Pipeline, error) {
			return []Pipeline{NewPipeline(schemas.TopicLabels, newTally(shards))}, nil
		},
	}
	s.faulty = false
	for life := 1; ; life += 1 + s.random.IntN(life) {
		s.requestsLeft = life
		err := r.move(ctx, s.log)
		killed := s.requestsLeft < 0
		s.requestsLeft = 0
		if errors.Is(err, errForked) {
			s.emptyForked(err)
			continue
		}
		if err == nil {
			break
		}
		if !killed {
			return err
		}
		left, err := r.readBequest(ctx, s.log)
		if err != nil {
			return err
		}
		if left.Resharding == nil {
			continue
		}
		if left.Resharding.Staged {
			life = 1 + s.random.IntN(200) // or few kills would fall in what remains
		}
		if _, err := s.newActor(0).takeOver(ctx); err == nil {
			return errors.New("an instance started in the middle of a reshard")
		}
	}
	s.faulty = true
	s.config.Shards = shards
	for _, shard := range s.store.shards {
		shard.history = shard.history[max(len(shard.history)-1, 0):] // a state from before would be refused
	}
	s.startActors()
	return nil
}

// emptyForked does as the message tells the operator to.
func (s *simulation) emptyForked(err error) {
	for number, shard := range s.store.shards {
		if strings.Contains(err.Error(), s.config.keysOf(schemas.TopicLabels, number)) {
			shard.history = nil
		}
	}
}

func TestEveryEventCountsOnceThroughReshardsAndTheirRebuilds(t *testing.T) {
	simulate(t, *seeds/5, func(s *simulation) error {
		for range 2 {
			for range 400 {
				s.tick()
			}
			shards := 1 + (s.config.Shards+s.random.IntN(4))%5
			if err := s.reshard(shards); err != nil {
				return fmt.Errorf("resharding to %d: %w", shards, err)
			}
		}
		return s.run()
	})
}
