package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/internal/harness"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	candidates    = 1000
	topVideos     = 10
	ingestBatch   = 5000
	ingestClients = 4
)

// queries times the two recommender routes, one request at a time, on a full catalogue.
func (b *bench) queries(ctx context.Context) error {
	file, users, videos, err := b.catalogueFile()
	if err != nil {
		return err
	}
	if err := b.send(ctx, b.name, schemas.TopicSessions, file); err != nil {
		return err
	}
	s, err := b.profiled(ctx)
	if err != nil {
		return err
	}
	if err := drain(ctx, b.followMarkers(ctx, s, schemas.TopicSessions).progress, 0, catalogueViews*len(videos)); err != nil {
		return err
	}
	// Video factors reach the other shards a little after the views are counted.
	if err := harness.Sleep(ctx, 2*time.Second); err != nil {
		return err
	}

	type candidate struct {
		Video string `json:"video"`
	}
	err = b.timeRequests(ctx, s, http.MethodPost, candidates, scoreP50, scoreP99, func(i int) (string, any) {
		list := make([]candidate, candidates)
		for j := range list {
			list[j].Video = videos[(i*candidates+j)*7919%len(videos)]
		}
		return "/v1/score", map[string]any{"user": users[i%len(users)], "videos": list}
	})
	if err != nil {
		return err
	}
	return b.timeRequests(ctx, s, http.MethodGet, topVideos, topP50, topP99, func(i int) (string, any) {
		return fmt.Sprintf("/v1/users/%s/top?n=%d", users[i%len(users)], topVideos), nil
	})
}

// timeRequests makes a tenth more requests than it times, and drops the first as a warm-up.
// Each answer must hold that many videos.
func (b *bench) timeRequests(ctx context.Context, s *server, method string, videos int, p50, p99 figure, request func(i int) (path string, body any)) error {
	var waits []float64
	for i := range b.Requests + b.Requests/10 {
		var encoded []byte
		path, body := request(i)
		if body != nil {
			encoded = encode(body)
		}
		began := time.Now()
		answer, err := s.Call(ctx, method, path, encoded)
		if err != nil {
			return err
		}
		waits = append(waits, millis(time.Since(began)))
		if got := bytes.Count(answer, []byte(`"video":`)); got != videos {
			return fmt.Errorf("%s answered with %d videos, not %d", path, got, videos)
		}
	}
	b.figures.add(p50, quantile(waits[b.Requests/10:], 0.5))
	b.figures.add(p99, quantile(waits[b.Requests/10:], 0.99))
	return nil
}

// ingest posts labels in batches to an instance that is processing them at the same time.
func (b *bench) ingest(ctx context.Context) error {
	var bodies [][]byte
	for batch := range slices.Chunk(b.simulatedLabels(b.FileRows), ingestBatch) {
		bodies = append(bodies, encode(batch))
	}
	s, err := b.profiled(ctx)
	if err != nil {
		return err
	}

	published := b.followMarkers(ctx, s, schemas.TopicLabels)
	var clients errgroup.Group
	clients.SetLimit(ingestClients)
	began := time.Now()
	for _, body := range bodies {
		clients.Go(func() error {
			_, err := s.Call(ctx, http.MethodPost, "/v1/labels", body)
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	accepted := time.Since(began)
	if err := drain(ctx, published.progress, 0, b.FileRows); err != nil {
		return err
	}
	b.figures.add(ingestRate, float64(b.FileRows)/accepted.Seconds())
	b.figures.add(ingestResultsRate, float64(b.FileRows)/time.Since(began).Seconds())
	return nil
}

// encode is for the benchmark's own structs of strings, which cannot fail to encode.
func encode(v any) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}
