package vti

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/learner"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/rewrite"
	"github.com/crowdstream/crowdstream/processors/vti/internal/stream"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

// Processor is VTI for all the shards of one process, which step at the same time. Every shard
// must be opened or mirrored before any steps or is queried.
type Processor struct {
	*query.Reader
	config  Config
	kinds   model.Kinds
	learner *learner.Learner
	// Each shard is touched only by the calls for it.
	shards []shard
}

var (
	_ processors.Processor[schemas.Label] = (*Processor)(nil)
	_ processors.Keeper                   = (*Processor)(nil)
	_ processors.Rewriter                 = (*Processor)(nil)
)

type shard struct {
	// owned is nil unless the shard is open here.
	owned *stream.Shard
	// mirror is the archive that Mirror last gave. Other shards and queries read that one even
	// while this is owned, since its reads do not fail when the shard changes hands.
	mirror processors.Archive
	// memory stands in for a store, for a shard that was opened with no archive.
	memory *processors.Memory
}

// New returns a processor with no shards loaded.
func New(config Config) *Processor {
	config.Shards = max(config.Shards, 1)
	config.ResidentTasks = cmp.Or(max(config.ResidentTasks, 0), DefaultResidentTasks)
	p := &Processor{config: config, kinds: config.kinds(), shards: make([]shard, config.Shards)}
	p.learner = learner.New(p.kinds, config.Shards, config.ResidentTasks/2)
	p.Reader = query.NewReader(p.kinds, p.learner.Archives)
	return p
}

func (p *Processor) shard(number int) (*shard, error) {
	if number < 0 || number >= len(p.shards) {
		return nil, fmt.Errorf("shard %d is not one of the %d configured", number, len(p.shards))
	}
	return &p.shards[number], nil
}

func (p *Processor) owned(number int) (*stream.Shard, error) {
	s, err := p.shard(number)
	if err != nil || s.owned == nil {
		return nil, cmp.Or(err, fmt.Errorf("shard %d is not open", number))
	}
	return s.owned, nil
}

// Open implements processors.Processor. With a nil archive, the one shard is kept in memory.
func (p *Processor) Open(number int, archive processors.Archive) error {
	s, err := p.shard(number)
	if err != nil {
		return err
	}
	s.memory = nil
	if archive == nil {
		if len(p.shards) > 1 {
			return errors.New("a processor with no archive can have only one shard")
		}
		s.memory = &processors.Memory{}
		archive = s.memory
	}
	p.learner.Attach(number, cmp.Or(s.mirror, archive), true)
	s.owned, err = stream.Open(stream.Config{
		Number: number, Shards: len(p.shards), Archive: archive, Learner: p.learner, ResidentTasks: p.config.ResidentTasks,
	})
	return err
}

// Mirror implements processors.Processor.
func (p *Processor) Mirror(number int, archive processors.Archive) error {
	s, err := p.shard(number)
	if err == nil {
		*s = shard{mirror: archive}
		p.learner.Attach(number, archive, false)
	}
	return err
}

// Merge implements processors.Processor.
func (p *Processor) Merge(number int, entries []schemas.Entry) error {
	s, err := p.shard(number)
	if err != nil || s.owned != nil || s.mirror == nil {
		return cmp.Or(err, fmt.Errorf("shard %d is not mirrored", number))
	}
	return p.learner.Merge(number, stream.Clone(entries))
}

// Step implements processors.Processor.
func (p *Processor) Step(batch processors.Minibatch[schemas.Label], out *processors.Effects) error {
	owned, err := p.owned(batch.Shard)
	if err != nil {
		return err
	}
	s := &p.shards[batch.Shard]
	if err := owned.Step(batch, out); err != nil {
		s.owned = nil
		return err
	}
	if s.memory != nil {
		s.memory.Apply(out.Entries)
		s.memory.Apply(out.Shared)
	}
	return nil
}

// Pending implements processors.Processor.
func (p *Processor) Pending(number int) bool {
	owned, err := p.owned(number)
	return err == nil && owned.Pending()
}

// Rewrite implements processors.Rewriter.
func (p *Processor) Rewrite(job processors.Rewrite) error { return rewrite.Run(job, p.kinds) }

// Audit checks the archives of all shards, in order, while nothing writes to them. Each
// shard's stored sums, for every project and worker, must be exactly the sums over its tasks.
// It passes each stored result to onTask or onWorker, either of which may be nil.
func Audit(archives []processors.Archive, onTask func(schemas.TaskResult), onWorker func(schemas.WorkerResult)) error {
	return rewrite.Audit{Kinds: Config{}.kinds(), Archives: archives, OnTask: onTask, OnWorker: onWorker}.Run()
}
