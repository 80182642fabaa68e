package vti

import (
	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/rewrite"
	"github.com/crowdstream/crowdstream/schemas"
)

// WithKind returns the configuration with another kind of answer plugged in.
func (c Config) WithKind(kind model.Kind) Config {
	c.kind = kind
	return c
}

// Audit is the package's, for the configuration's kind of answer.
func (c Config) Audit(archives []processors.Archive, onTask func(schemas.TaskResult), onWorker func(schemas.WorkerResult)) error {
	return rewrite.Audit{Kinds: c.kinds(), Archives: archives, OnTask: onTask, OnWorker: onWorker}.Run()
}
