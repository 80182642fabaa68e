package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/crowdstream/crowdstream/internal/backend"
	"github.com/crowdstream/crowdstream/internal/export"
	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/state/local"
)

type exportCommand struct {
	Request export.Request `embed:""`
	Model   string         `enum:"default,paper,qos-only" default:"default" placeholder:"NAME" help:"The engagement model that serve runs."`
	Listen  string         `default:"127.0.0.1:8080" placeholder:"HOST:PORT" group:"Local mode" help:"The HTTP address of serve, which is asked while it holds the folder."`
	Token   string         `secret:"" placeholder:"TOKEN" group:"Local mode" help:"The token of serve, if it has one."`
	Backend backend.Flags  `embed:""`
}

func (*exportCommand) Help() string {
	return `Reads Redis, or local mode's folder, while the stream goes on.

Examples:

	crowdstream export > tasks.csv
	crowdstream export workers --project birds
	crowdstream export videos --redis redis://redis:6379 --output-format jsonl`
}

func (c *exportCommand) Run(ctx context.Context, streams *Streams) (err error) {
	if err := c.Backend.RequireState(); err != nil {
		return err
	}
	store, err := c.Backend.OpenStore(ctx)
	if errors.Is(err, local.ErrLocked) {
		return c.askServe(ctx, streams.Out, err)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	models, err := c.Request.Load(ctx, store, c.Backend.Name, engagement.Model(c.Model))
	if err != nil {
		return err
	}
	return c.Request.Write(streams.Out, models)
}

func (c *exportCommand) askServe(ctx context.Context, to io.Writer, locked error) error {
	query := url.Values{"format": {c.Request.Output.OutputFormat}, "project": {c.Request.Project}}
	address := url.URL{Scheme: "http", Host: c.Listen, Path: "/v1/export/" + c.Request.What, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w, and asking serve at --listen %s failed: %w", locked, c.Listen, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		var problem struct{ Detail string }
		_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&problem) // the status serves without it
		return fmt.Errorf("serve at --listen %s answered: %s", c.Listen, cmp.Or(problem.Detail, response.Status))
	}
	_, err = io.Copy(to, response.Body)
	return err
}
