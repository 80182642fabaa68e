// Package query answers questions about crowd projects from their stored state. It reads only
// what has been committed, so any process can answer for any shard, and never waits for a step.
//
// A Reader comes from package vti: a Processor and a Stream each are one, and a Job gives one.
package query

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/records"
	"github.com/crowdstream/crowdstream/schemas"
)

// The errors of queries.
var (
	ErrUnknownProject = errors.New("no such project")
	ErrUnknownTask    = errors.New("no such task")
	ErrUnknownWorker  = errors.New("no such worker")
	ErrBadCursor      = errors.New("the cursor is not one that a page gave")
	// ErrNotReady means that a shard has been neither opened nor mirrored yet.
	ErrNotReady = learner.ErrNotReady
)

// Reader is safe for concurrent use.
type Reader struct {
	kinds    model.Kinds
	archives func() ([]processors.Archive, error)
}

// NewReader is for package vti.
func NewReader(kinds model.Kinds, archives func() ([]processors.Archive, error)) *Reader {
	return &Reader{kinds: kinds, archives: archives}
}

// Projects returns the projects' names in order.
func (r *Reader) Projects() ([]string, error) {
	archives, err := r.archives()
	if err != nil {
		return nil, err
	}
	each := make([][]string, len(archives))
	err = onEveryShard(len(archives), func(shard int) (err error) {
		each[shard], err = records.ReadProjects(archives[shard])
		return err
	})
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(each...)))), err
}

// onEveryShard overlaps the waits for the store.
func onEveryShard(shards int, read func(shard int) error) error {
	const atOnce = 8
	var group errgroup.Group
	group.SetLimit(atOnce)
	for shard := range shards {
		group.Go(func() error { return read(shard) })
	}
	return group.Wait()
}

// project is a project as it was stored at about one moment.
type project struct {
	name string
	// parts are by shard. A shard that has none has an empty one.
	parts []*part
	*model.Snapshot
}

func (r *Reader) project(name string) (*project, error) {
	archives, err := r.archives()
	if err != nil {
		return nil, err
	}
	p := &project{name: name, parts: make([]*part, len(archives))}
	err = onEveryShard(len(archives), func(shard int) error {
		p.parts[shard] = r.newPart(archives[shard], name)
		return p.parts[shard].refresh()
	})
	if err != nil {
		return nil, err
	}
	var stored []model.Part
	for _, part := range p.parts {
		if part.EncodedHeader != nil {
			stored = append(stored, part.ForModel())
		}
	}
	if len(stored) == 0 {
		return nil, fmt.Errorf("%w: %q", ErrUnknownProject, name)
	}
	p.Snapshot = model.NewSnapshot(r.kinds, stored, nil, nil)
	return p, nil
}

// home returns the part that holds a task, or a worker's result.
func (p *project) home(name string) *part { return p.parts[schemas.PartitionOf(name, len(p.parts))] }

// eachProject visits the named project, or for no name all of them in order, while visit returns true.
func (r *Reader) eachProject(name string, visit func(*project) (bool, error)) (err error) {
	names := []string{name}
	if name == "" {
		names, err = r.Projects()
	}
	for i, more := 0, true; i < len(names) && more && err == nil; i++ {
		var p *project
		if p, err = r.project(names[i]); err == nil {
			more, err = visit(p)
		} else if name == "" && errors.Is(err, ErrUnknownProject) {
			err = nil // it has been deleted since it was listed
		}
	}
	return err
}
