// Package export writes the models' current results and factors as a file.
package export

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/internal/output"
	"github.com/crowdstream/crowdstream/internal/service"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

// Request says what to export.
type Request struct {
	What    string       `arg:"" optional:"" enum:"tasks,workers,users,videos" default:"tasks" help:"The results of tasks or workers, or the factors of users or videos."`
	Project string       `placeholder:"NAME" help:"Only this project's tasks or workers."`
	Output  output.Flags `embed:""`
}

// Write exports from models that own or mirror every shard.
func (r Request) Write(to io.Writer, models service.Models) error {
	if r.Project != "" && !r.factors() {
		if _, err := models.Crowd.Project(r.Project); err != nil {
			return err
		}
	}
	switch r.What {
	case "tasks":
		return writeAll(output.Tasks(to, r.Output), models.Crowd.TaskResults(r.Project))
	case "workers":
		return writeAll(output.Workers(to, r.Output), models.Crowd.WorkerResults(r.Project))
	case "users":
		return writeAll(output.Factors(to, r.Output, models.Engagement.Rank()), models.Engagement.Users())
	case "videos":
		return writeAll(output.Factors(to, r.Output, models.Engagement.Rank()), infallible(models.Engagement.Videos()))
	}
	return fmt.Errorf("%q is not tasks, workers, users or videos", r.What)
}

func (r Request) factors() bool { return r.What == "users" || r.What == "videos" }

// Load mirrors from a store the one model that the request needs.
func (r Request) Load(ctx context.Context, store state.Store, name string, model engagement.Model) (models service.Models, err error) {
	pipeline := schemas.TopicLabels
	if r.factors() {
		pipeline = schemas.TopicSessions
	}
	shards, err := storedShards(ctx, store, pipeline)
	if err != nil {
		return models, err
	}
	deployment := consumers.Deployment{Name: name, Shards: shards}
	if !r.factors() {
		models.Crowd = vti.New(vti.Config{Shards: shards})
		return models, deployment.MirrorStored(ctx, store, consumers.NewPipeline(pipeline, models.Crowd))
	}
	if models.Engagement, err = engagement.New(engagement.Config{Shards: shards, Model: model}); err != nil {
		return models, err
	}
	return models, deployment.MirrorStored(ctx, store, consumers.NewPipeline(pipeline, models.Engagement))
}

// storedShards asks the first shard that has ever committed.
func storedShards(ctx context.Context, store state.Store, pipeline schemas.Topic) (int, error) {
	for shard := range service.MaxShards {
		if head, err := store.Shard(pipeline, shard).Head(ctx); err != nil || head.Checkpoint.Shards > 0 {
			return head.Checkpoint.Shards, err
		}
	}
	return 0, fmt.Errorf("no %s have been processed under this name: check --name", pipeline)
}

func writeAll[R any](w *output.Writer[R], results iter.Seq2[R, error]) error {
	for result, err := range results {
		if err == nil {
			err = w.Write(&result)
		}
		if err != nil {
			return err
		}
	}
	return w.Flush()
}

func infallible[R any](results iter.Seq[R]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		results(func(result R) bool { return yield(result, nil) })
	}
}
